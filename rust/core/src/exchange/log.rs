//! Where events go as they happen.

use super::record::Draft;
use super::{Event, Index, Order};

/// The record in hand, and the index.
#[derive(Debug)]
pub(super) struct Log {
    pub draft: Draft,
    pub index: Index,
    pub next_sequence: u64,
    /// Where in the draft the latest event starts.
    pub last_frame: usize,
}

impl Log {
    pub fn after(sequence: u64) -> Self {
        let next_sequence = sequence + 1;
        Self { draft: Draft::default(), index: Index::default(), next_sequence, last_frame: 0 }
    }

    pub fn emit(&mut self, event: Event<&Order>) {
        self.last_frame = self.draft.body.len();
        self.draft.add_event(&event);
        self.index.post(self.next_sequence, &event);
        self.next_sequence += 1;
    }
}
