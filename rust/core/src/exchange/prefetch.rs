//! Reading ahead of a batch.
//!
//! The bytes of one batch push the state out of the cache, and a request follows a chain of about
//! six pointers through it. Following many chains a link at a time lets their misses overlap.

use std::hint::black_box;

use super::{Command, Exchange, Request};

/// How many requests are read ahead together.
pub(super) const PREFETCH_REQUESTS: usize = 32;

impl Exchange {
    /// Brings what the first of `requests` will touch into the cache. It changes nothing.
    pub(super) fn prefetch(&self, requests: &[Request]) {
        let Some(requests) = requests.first_chunk::<PREFETCH_REQUESTS>() else { return };
        let orders = requests.each_ref().map(|request| match request.command {
            Command::Cancel(id) => self.order(id),
            _ => None,
        });
        let users: [_; PREFETCH_REQUESTS] = std::array::from_fn(|at| {
            let user = orders[at].map(|order| &order.user).or(requests[at].user.as_ref())?;
            black_box(orders[at].map(|order| order.cost));
            Some(user)
        });
        for order in orders.iter().flatten() {
            self.pairs[order.pair as usize].book.prefetch(&[order.number]);
        }
        let accounts = users.map(|user| Some(self.ledger.account(user?)?.1));
        let holdings = accounts.map(|account| account?.holdings.first());
        black_box(holdings.map(|holding| Some(holding?.reserved)));
        black_box(holdings.map(|holding| holding?.numbers.last().copied()));
    }
}
