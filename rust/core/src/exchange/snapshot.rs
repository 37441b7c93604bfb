//! The whole state as bytes, so that recovery need not replay the whole journal.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::frames::{Reader, put_order};
use super::log::Log;
use super::record::SEQUENCE_MAX;
use super::shelves::Borrowed;
use super::state::Position;
use super::{Damaged, Exchange, Market, Order, Pair};
use crate::matching::{Book, SelfTrade};
use crate::stored::{put, seal, take, unseal};

const FORMAT_VERSION: u8 = 1;

/// The state at one moment. Taking it copies the books and borrows the orders. The slow part,
/// [`Frozen::encode`], can then run on another thread while matching goes on.
#[derive(Debug)]
pub struct Frozen {
    position: Position,
    pairs: Vec<Pair>,
    shelves: Vec<Borrowed>,
}

/// A snapshot is a position, a list of these, and the open orders, oldest first.
#[derive(Serialize, Deserialize)]
struct StoredPair<'a> {
    market: Arc<Market>,
    self_trade: SelfTrade,
    #[serde(serialize_with = "as_bytes")]
    book: &'a [u8],
}

fn as_bytes<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

impl Frozen {
    /// The snapshot. Equal states give equal bytes.
    pub fn encode(&self) -> Vec<u8> {
        let books: Vec<_> = self.pairs.iter().map(|pair| pair.book.snapshot()).collect();
        let pairs: Vec<_> = (self.pairs.iter().zip(&books))
            .map(|(it, book)| StoredPair {
                market: it.market.clone(),
                self_trade: it.self_trade,
                book,
            })
            .collect();
        let shelved = self.shelves.iter().flat_map(|shelf| shelf.iter().flatten());
        let mut orders: Vec<_> = shelved.map(|order| (order.number, order)).collect();
        orders.sort_unstable_by_key(|&(number, _)| number);
        let fill = |data: &mut Vec<u8>| {
            put(&(self.position, pairs, orders.len()), data);
            orders.iter().for_each(|(_, order)| put_order(order, data));
        };
        seal(FORMAT_VERSION, 64 * orders.len(), fill).0
    }
}

impl Exchange {
    /// The state as it is now.
    pub fn freeze(&mut self) -> Frozen {
        let (pairs, shelves) = (self.pairs.clone(), self.ledger.shelves.lend());
        Frozen { position: self.position, pairs, shelves }
    }

    /// The state that a snapshot holds.
    pub fn restore(snapshot: &[u8]) -> Result<Self, Damaged> {
        let ((position, pairs, order_count), rest) =
            take::<(Position, Vec<StoredPair>, usize)>(unseal(FORMAT_VERSION, snapshot)?.0)?;
        let log = Log::after(position.sequence.min(SEQUENCE_MAX));
        let mut exchange = Self { position, log, ..Self::new(0) };
        for StoredPair { market, self_trade, book } in pairs {
            if market.index as usize != exchange.pairs.len() {
                return Err(Damaged::Contents);
            }
            exchange.list(Pair::new(market, Book::restore(book)?, self_trade));
        }
        let in_books: usize = exchange.pairs.iter().map(|pair| pair.book.len()).sum();
        exchange.ledger.reserve(in_books);
        let (mut rest, mut previous) = (Reader(rest), 0);
        for _ in 0..order_count {
            let order = rest.order().and_then(|it| it.to_order()).ok_or(Damaged::Contents)?;
            if std::mem::replace(&mut previous, order.number) >= order.number {
                return Err(Damaged::Contents);
            }
            exchange.restore_order(order).ok_or(Damaged::Contents)?;
        }
        let is_sound =
            rest.0.is_empty() && in_books == order_count && previous <= position.sequence;
        is_sound.then_some(exchange).ok_or(Damaged::Contents)
    }

    fn restore_order(&mut self, mut order: Order) -> Option<()> {
        let book = &self.pairs.get(order.pair as usize)?.book;
        let owner = match self.ledger.account(&order.user) {
            Some((shared, account)) => {
                account.reserved(order.pair, order.side).checked_add(order.reserved())?;
                order.user = shared.clone();
                account.owner
            }
            None => book.order(order.number)?.order.options.owner?,
        };
        self.ledger.insert(order, owner);
        Some(())
    }
}
