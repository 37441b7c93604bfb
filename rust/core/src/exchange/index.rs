//! What lets a look-up go straight to its place in the history.
//!
//! A row for each order would cost more than matching it. So sequences collect here by key, and
//! go to storage many to a row. A replay makes the same rows again, so a crash loses none.

use hashbrown::HashMap;

use super::receipts::Receipts;
use super::{Event, Name, Order, Trade};

/// Orders whose numbers are this close share a key.
const CLOSING_SPAN: u64 = 1024;
/// Even, so that a row never parts an order's number from its closing.
const ROW_VALUES_MAX: usize = 512;

// These bound the memory held, and the pause while it is written.
const KEYS_MAX: usize = 4096;
const VALUES_MAX: usize = 1 << 18;
const RECEIPTS_MAX: usize = 16_384;

/// Receipts have random keys, so those stored together share pages only if they are many. They
/// wait for this many batches like the latest, which keeps the pause in proportion to a batch.
const RECEIPT_BATCHES: usize = 16;
const RECEIPTS_MIN: usize = 1024;

/// A key, the sequence or time that orders the row, and its value.
pub type IndexRow = (Vec<u8>, u64, Vec<u8>);

/// What can be looked up. The values under a key are little-endian `u64`s, oldest first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    /// For a span of orders: each one's number, then the sequence that closed it.
    Closings(u64),
    /// The sequences of a user's trades.
    Fills(Name),
    /// The sequences of a pair's trades.
    Trades(u32),
}

impl Key {
    /// The key under which an order's closing is posted.
    pub fn closing(number: u64) -> Self {
        Self::Closings(number / CLOSING_SPAN)
    }

    /// The key as it is stored.
    pub fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Closings(span) => [b"c", &span.to_be_bytes()[..]].concat(),
            Self::Fills(user) => [b"f", user.as_bytes()].concat(),
            Self::Trades(pair) => [b"t", &pair.to_be_bytes()[..]].concat(),
        }
    }

    /// The reverse of [`Key::bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Some(match bytes.split_first()? {
            (b'c', span) => Self::Closings(u64::from_be_bytes(span.try_into().ok()?)),
            (b'f', user) => Self::Fills(str::from_utf8(user).ok()?.into()),
            (b't', pair) => Self::Trades(u32::from_be_bytes(pair.try_into().ok()?)),
            _ => return None,
        })
    }
}

/// The postings and receipts that are not yet in storage.
#[derive(Debug, Default)]
pub struct Index {
    // A map for each kind of key, since small keys of one type are the quickest to find.
    closings: HashMap<u64, Vec<u64>>,
    fills: HashMap<Name, Vec<u64>>,
    trades: HashMap<u32, Vec<u64>>,
    value_count: usize,
    pub(super) receipts: Receipts,
    /// How many receipts the latest batch left.
    pub(super) batch_receipts: usize,
}

impl Index {
    /// Whether it is time to [`Index::take`].
    pub fn is_full(&self) -> bool {
        self.closings.len() + self.fills.len() + self.trades.len() >= KEYS_MAX
            || self.value_count >= VALUES_MAX
            || self.receipts.len()
                >= (RECEIPT_BATCHES * self.batch_receipts).clamp(RECEIPTS_MIN, RECEIPTS_MAX)
    }

    /// The values under `key`.
    pub fn postings(&self, key: &Key) -> Vec<u8> {
        let values = match key {
            Key::Closings(span) => self.closings.get(span),
            Key::Fills(user) => self.fills.get(user),
            Key::Trades(pair) => self.trades.get(pair),
        };
        values.map_or_default(|values| pack(values))
    }

    /// Hands over the postings, each row with its last sequence, and the receipts with their times.
    pub fn take(&mut self) -> (Vec<IndexRow>, Vec<IndexRow>) {
        self.value_count = 0;
        let mut postings = Vec::new();
        let closings = self.closings.drain().map(|(span, values)| (Key::Closings(span), values));
        let fills = self.fills.drain().map(|(user, values)| (Key::Fills(user), values));
        let trades = self.trades.drain().map(|(pair, values)| (Key::Trades(pair), values));
        for (key, values) in closings.chain(fills).chain(trades) {
            let rows = values.chunks(ROW_VALUES_MAX);
            postings.extend(rows.map(|row| (key.bytes(), row[row.len() - 1], pack(row))));
        }
        let mut receipts = self.receipts.take();
        // Storage is ordered by key, and takes rows fastest in that order.
        postings.sort_unstable();
        receipts.sort_unstable();
        (postings, receipts)
    }

    #[inline(always)]
    pub(super) fn post(&mut self, sequence: u64, event: &Event<&Order>) {
        match event {
            Event::Closed(order, _) => {
                let closings = self.closings.entry(order.number / CLOSING_SPAN).or_default();
                closings.extend_from_slice(&[order.number, sequence]);
                self.value_count += 2;
            }
            Event::Trade(Trade { buyer, seller, .. }) => {
                self.trades.entry(buyer.pair).or_default().push(sequence);
                self.fills.entry_ref(&buyer.user).or_default().push(sequence);
                if seller.user != buyer.user {
                    self.fills.entry_ref(&seller.user).or_default().push(sequence);
                }
                self.value_count += 3;
            }
            _ => {}
        }
    }
}

fn pack(values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}
