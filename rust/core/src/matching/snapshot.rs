//! A book as bytes. Equal books give equal bytes.
//!
//! Inside the envelope are a [`Header`] and one [`Record`] per order. Levels go from worst to best,
//! which is the quickest order to rebuild them in, and each queue from front to back.

use serde::{Deserialize, Serialize};

use super::store::Lane;
use super::{AMOUNT_MAX, Book, OpenOrder, Options, Order, Rules, SelfTrade, Side, State};
use crate::cache::prefetch;
use crate::stored::{Unreadable, put, seal, take, unseal};

const FORMAT_VERSION: u8 = 1;

/// How many queues are walked, or orders read, together, so that their cache misses overlap.
const BATCH: usize = 16;

/// Why bytes could not be restored as a book.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SnapshotError {
    /// A later release wrote it.
    #[error("the book snapshot has format {0}, which needs a newer release of crossbook")]
    Version(u8),
    /// It is cut short, altered, or describes no possible book.
    #[error("the book snapshot is damaged: {0}")]
    Damaged(&'static str),
}

impl From<Unreadable> for SnapshotError {
    fn from(fault: Unreadable) -> Self {
        match fault {
            Unreadable::Checksum => Self::Damaged("its checksum is wrong"),
            Unreadable::Format(version) => Self::Version(version),
            Unreadable::Contents => Self::Damaged("a record is unreadable"),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Header {
    rules: Rules,
    state: State,
    last_price: Option<u64>,
    now: u64,
    orders: usize,
}

#[derive(Serialize, Deserialize)]
enum Record {
    /// A resting order with no option but its owner's.
    Simple {
        id: u64,
        side: Side,
        price: u64,
        quantity: u64,
        owner: Option<u64>,
        mode: SelfTrade,
    },
    Full(OpenOrder),
}

impl From<OpenOrder> for Record {
    #[inline]
    fn from(open: OpenOrder) -> Self {
        let Order { id, side, quantity, options, .. } = open.order;
        let Options { owner, self_trade, .. } = options;
        match open.order.price {
            Some(price) if options == (Options { owner, self_trade, ..Options::NONE }) => {
                Self::Simple { id, side, price, quantity, owner, mode: self_trade }
            }
            _ => Self::Full(open),
        }
    }
}

impl From<Record> for OpenOrder {
    #[inline]
    fn from(record: Record) -> Self {
        match record {
            Record::Simple { id, side, price, quantity, owner, mode } => {
                let options = Options { owner, self_trade: mode, ..Options::NONE };
                let order = Order::limit(id, side, price, quantity).with(options);
                Self { order, visible: quantity }
            }
            Record::Full(open) => open,
        }
    }
}

impl Book {
    /// The whole state, for [`Book::restore`].
    pub fn snapshot(&self) -> Vec<u8> {
        let &Self { rules, state, last_price, now, .. } = self;
        let header = Header { rules, state, last_price, now, orders: self.len() };
        let levels = Lane::ALL.into_iter().flat_map(|lane| self.store.ladder(lane).iter().rev());
        let fill = |bytes: &mut Vec<u8>| {
            put(&header, bytes);
            for levels in levels.collect::<Vec<_>>().chunks(BATCH) {
                for slots in self.store.queues(levels).concat().chunks(BATCH) {
                    slots.iter().for_each(|&slot| prefetch(self.store.node(slot)));
                    slots
                        .iter()
                        .for_each(|&slot| put(&Record::from(self.store.order(slot)), bytes));
                }
            }
        };
        seal(FORMAT_VERSION, 16 * self.len(), fill).0
    }

    /// The book that wrote `bytes`. Bytes that no book could have written are an error.
    pub fn restore(bytes: &[u8]) -> Result<Self, SnapshotError> {
        let (header, mut rest) = take(unseal(FORMAT_VERSION, bytes)?.0)?;
        let Header { rules, state, last_price, now, orders } = header;
        let is_price = |price| (1..=AMOUNT_MAX).contains(&price);
        let is_possible = rules.validate().is_ok() && last_price.is_none_or(is_price);
        ensure(is_possible && orders <= rest.len(), "its header is impossible")?;

        let mut book = Self { rules, state, last_price, now, ..Self::default() };
        book.store.reserve(orders);
        let (mut batch, mut ids) = (Vec::<OpenOrder>::new(), [0; BATCH]);
        while book.len() < orders {
            batch.clear();
            for id in ids.iter_mut().take(orders - book.len()) {
                let record: Record;
                (record, rest) = take(rest)?;
                *id = batch.push_mut(record.into()).order.id;
            }
            book.store.prefetch(&ids);
            batch.iter().try_for_each(|open| book.restore_order(open))?;
        }
        ensure(rest.is_empty(), "bytes follow the last order")?;
        ensure(state != State::Open || book.indicative().is_none(), "it is open and crossed")?;
        Ok(book)
    }

    #[inline]
    fn restore_order(&mut self, open: &OpenOrder) -> Result<(), SnapshotError> {
        let &OpenOrder { ref order, visible } = open;
        let Options { stop_price, display, expires_at, .. } = order.options;
        let is_possible = order.validate().is_ok()
            && expires_at.is_none_or(|time| time > self.now)
            && match (stop_price, display) {
                (Some(stop_price), _) => visible == 0 && !self.has_reached(order.side, stop_price),
                (None, Some(display)) => (1..=display.min(order.quantity)).contains(&visible),
                (None, None) => order.can_rest() && visible == order.quantity,
            };
        ensure(is_possible, "an order is impossible")?;
        ensure(self.store.is_unused(order.id), "two orders share an id")?;
        let at_front = if stop_price.is_some() { order.quantity } else { visible };
        self.store.insert(order, at_front, order.quantity - at_front);
        Ok(())
    }
}

fn ensure(holds: bool, otherwise: &'static str) -> Result<(), SnapshotError> {
    if holds { Ok(()) } else { Err(SnapshotError::Damaged(otherwise)) }
}
