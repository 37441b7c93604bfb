//! Reading ahead of a batch.
//!
//! The bytes of one batch push the state out of the cache, and a request follows a chain of about
//! six pointers through it. Following many chains a link at a time lets their misses overlap.

use super::{Command, Exchange, Request};
use crate::cache::{prefetch, prefetch_values};

/// How many requests are read ahead together.
pub(super) const PREFETCH_REQUESTS: usize = 32;

impl Exchange {
    /// Brings what the first of `requests` will touch into the cache. It changes nothing.
    pub(super) fn prefetch(&self, requests: &[Request]) {
        let Some((requests, later)) = requests.split_first_chunk::<PREFETCH_REQUESTS>() else {
            return;
        };
        prefetch_values(&later[..later.len().min(PREFETCH_REQUESTS)]);
        let places = requests.each_ref().map(|request| {
            let Command::Cancel(id) = request.command else { return None };
            let place = self.ledger.place(id.order_number(self.origin())?)?;
            prefetch_values(std::slice::from_ref(place));
            Some(place)
        });
        let holdings: [_; PREFETCH_REQUESTS] = std::array::from_fn(|at| {
            let user = match places[at] {
                Some(Some(order)) => {
                    self.pairs[order.pair as usize].book.prefetch(&[order.number]);
                    &order.user
                }
                _ => requests[at].user.as_ref()?,
            };
            let (_, account) = self.ledger.account(user)?;
            account.holdings.first().inspect(|holding| prefetch(&holding.reserved))
        });
        holdings.into_iter().flatten().filter_map(|it| it.numbers.last()).for_each(prefetch);
    }
}
