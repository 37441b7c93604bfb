//! Finding the one price at which a crossed book trades, and trading there.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::ladder::Level;
use super::store::Lane;
use super::{Book, Event, Fill, Side, Sink};

/// What opening the book would trade. Hidden lots count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uncrossing {
    /// The price of every fill.
    pub price: u64,
    /// The lots that trade.
    pub quantity: u128,
    /// The lots that would trade at this price but find no partner.
    pub surplus: u128,
    /// Whose lots those are, if there are any.
    pub surplus_side: Option<Side>,
}

impl Book {
    /// The indicative auction price, or `None` if the book is not crossed.
    ///
    /// Of the orders' limit prices, it is the one that trades the most, then leaves the least
    /// surplus. Of several such, it is the highest if all leave buyers over, and the lowest if all
    /// leave sellers over; otherwise the nearest to the last trade, then the lowest.
    pub fn indicative(&self) -> Option<Uncrossing> {
        let mut tied = self.candidates()?;
        let merit = |it: &Uncrossing| (it.quantity, Reverse(it.surplus));
        let best = tied.iter().map(merit).max()?;
        tied.retain(|it| merit(it) == best);

        let all_leave = |side| tied.iter().all(|it| it.surplus_side == Some(side));
        let target = match self.last_price {
            _ if all_leave(Side::Buy) => u64::MAX,
            Some(last) if !all_leave(Side::Sell) => last,
            _ => 0,
        };
        tied.into_iter().min_by_key(|it| (it.price.abs_diff(target), it.price))
    }

    /// The outcome at each limit price from the best ask up to the best bid.
    fn candidates(&self) -> Option<Vec<Uncrossing>> {
        let (bids, asks) = (self.store.ladder(Lane::Bids), self.store.ladder(Lane::Asks));
        let (low, high) = (asks.best()?.price, bids.best()?.price);
        let lots = |level: &Level| level.visible + level.hidden;
        let bids = bids.iter().take_while(|level| level.price >= low);
        let asks = asks.iter().take_while(|level| level.price <= high);
        let mut steps: Vec<_> = (bids.map(|level| (level.price, lots(level), 0)))
            .chain(asks.map(|level| (level.price, 0, lots(level))))
            .collect();
        steps.sort();

        let (mut demand, mut supply) = (steps.iter().map(|step| step.1).sum::<u128>(), 0);
        let outcomes = steps.chunk_by(|a, b| a.0 == b.0).map(|steps| {
            supply += steps.iter().map(|step| step.2).sum::<u128>();
            let larger = if demand > supply { Side::Buy } else { Side::Sell };
            let outcome = Uncrossing {
                price: steps[0].0,
                quantity: demand.min(supply),
                surplus: demand.abs_diff(supply),
                surplus_side: (demand != supply).then_some(larger),
            };
            demand -= steps.iter().map(|step| step.1).sum::<u128>();
            outcome
        });
        Some(outcomes.collect())
    }

    pub(super) fn uncross(&mut self, sink: &mut impl Sink) {
        let Some(Uncrossing { price, .. }) = self.indicative() else { return };
        let first = |book: &Self, lane| {
            let ladder = book.store.ladder(lane);
            ladder.best().filter(|_| ladder.reaches(price)).map(|level| level.head)
        };
        while let (Some(bid), Some(ask)) = (first(self, Lane::Bids), first(self, Lane::Asks)) {
            let (buyer, seller) = (self.store.node(bid), self.store.node(ask));
            let quantity = buyer.visible.min(seller.visible);
            let (maker_id, taker_id, taker_side) = (seller.id, buyer.id, Side::Buy);
            let fill = Fill { maker_id, taker_id, price, quantity, taker_side, auction: true };
            sink.emit(Event::Fill(fill));
            self.consume(ask, quantity, sink);
            self.consume(bid, quantity, sink);
        }
        self.last_price = Some(price);
        self.trigger_stops(price, price);
        self.run_triggered(sink);
    }
}
