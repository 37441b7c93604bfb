//! Where requests and events go as they happen.

use super::frames::{put_event, put_request};
use super::{Event, Index, Order, Request};

/// The record in hand, and the index.
#[derive(Debug, Default)]
pub(super) struct Log {
    /// The frames so far.
    pub body: Vec<u8>,
    /// Those that the events mention, with repeats.
    pub pairs: Vec<u32>,
    /// Where in the body the latest event starts.
    pub last_frame: usize,
    pub next_sequence: u64,
    /// How many of the requests left a receipt.
    pub receipt_count: usize,
    pub index: Index,
}

impl Log {
    pub fn after(sequence: u64) -> Self {
        Self { next_sequence: sequence + 1, ..Self::default() }
    }

    pub fn add_request(&mut self, request: &Request) {
        put_request(request, &mut self.body);
    }

    #[inline(always)]
    pub fn emit(&mut self, event: Event<&Order>) {
        self.last_frame = self.body.len();
        put_event(&event, &mut self.body);
        if let Some(pair) = event.pair().filter(|pair| self.pairs.last() != Some(pair)) {
            self.pairs.push(pair);
        }
        self.index.post(self.next_sequence, &event);
        self.next_sequence += 1;
    }

    /// Starts the next record.
    pub fn clear(&mut self) {
        self.body.clear();
        self.pairs.clear();
        self.index.batch_receipts = std::mem::take(&mut self.receipt_count);
    }
}
