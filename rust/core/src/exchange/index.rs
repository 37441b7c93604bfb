//! What lets a look-up go straight to its place in the history.
//!
//! A row for each order would cost more than matching it. So sequences collect here by key, and
//! go to storage many to a row. A replay makes the same rows again, so a crash loses none.

use std::sync::Arc;

use hashbrown::HashMap;

use super::receipts::Receipts;
use super::{Event, Order};

/// Orders whose numbers are this close share a key.
const CLOSING_SPAN: u64 = 1024;
/// Even, so that a row never parts an order's number from its closing.
const ROW_VALUES_MAX: usize = 512;

// These bound the memory held, and the pause while it is written.
const KEYS_MAX: usize = 4096;
const VALUES_MAX: usize = 1 << 18;
const RECEIPTS_MAX: usize = 1024;

/// A key, the sequence or time that orders the row, and its value.
pub type IndexRow = (Vec<u8>, u64, Vec<u8>);

/// What can be looked up. The values under a key are little-endian `u64`s, oldest first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    /// For a span of orders: each one's number, then the sequence that closed it.
    Closings(u64),
    /// The sequences of a user's trades.
    Fills(Arc<str>),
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
    postings: HashMap<Key, Vec<u64>>,
    value_count: usize,
    pub(super) receipts: Receipts,
}

impl Index {
    /// Whether it is time to [`Index::take`].
    pub fn is_full(&self) -> bool {
        self.postings.len() >= KEYS_MAX
            || self.value_count >= VALUES_MAX
            || self.receipts.len() >= RECEIPTS_MAX
    }

    /// The values under `key`.
    pub fn postings(&self, key: &Key) -> Vec<u8> {
        self.postings.get(key).map_or_default(|values| pack(values))
    }

    /// Hands over the postings, each row with its last sequence, and the receipts with their times.
    pub fn take(&mut self) -> (Vec<IndexRow>, Vec<IndexRow>) {
        self.value_count = 0;
        let mut postings = Vec::new();
        for (key, values) in self.postings.drain() {
            let rows = values.chunks(ROW_VALUES_MAX);
            postings.extend(rows.map(|row| (key.bytes(), row[row.len() - 1], pack(row))));
        }
        let mut receipts = self.receipts.take();
        // Storage is ordered by key, and takes rows fastest in that order.
        postings.sort_unstable();
        receipts.sort_unstable();
        (postings, receipts)
    }

    #[inline]
    pub(super) fn post(&mut self, sequence: u64, event: &Event<&Order>) {
        match event {
            Event::Closed(order, _) => {
                self.add(Key::closing(order.number), &[order.number, sequence])
            }
            Event::Trade(trade) => {
                self.add(Key::Trades(trade.buyer.pair), &[sequence]);
                self.add(Key::Fills(trade.buyer.user.clone()), &[sequence]);
                if trade.seller.user != trade.buyer.user {
                    self.add(Key::Fills(trade.seller.user.clone()), &[sequence]);
                }
            }
            _ => {}
        }
    }

    fn add(&mut self, key: Key, values: &[u64]) {
        self.postings.entry(key).or_default().extend(values);
        self.value_count += values.len();
    }
}

fn pack(values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}
