//! The commands. Each checks everything before it changes anything.

use std::borrow::Borrow;
use std::collections::VecDeque;

use super::index::Slot;
use super::store::{Lane, Store};
use super::{
    CloseReason, Event, ORDERS_MAX, OpenOrder, Options, Order, Refusal, Rules, Sink, State,
};

/// An order book. Its memory follows the most orders that it has held, whatever their prices.
#[derive(Clone, Debug, Default)]
pub struct Book {
    pub(super) store: Store,
    pub(super) rules: Rules,
    pub(super) state: State,
    pub(super) last_price: Option<u64>,
    pub(super) now: u64,
    /// Stops that wait their turn to run. Empty between commands.
    pub(super) triggered: VecDeque<Order>,
}

impl Book {
    /// An empty, open book with no limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Places an order, and runs any stops that its trades trigger.
    #[inline(always)]
    pub fn submit<O: Borrow<Options> + Copy>(
        &mut self,
        order: &Order<O>,
        sink: &mut impl Sink,
    ) -> Result<(), Refusal> {
        self.check_accepting()?;
        order.validate()?;
        self.rules.check_quantity(order.quantity)?;
        Refusal::DuplicateId.unless(self.store.is_unused(order.id))?;
        Refusal::BookFull.unless(self.store.len() < ORDERS_MAX)?;
        self.check_arrival(order)?;
        self.arrive(order, sink);
        Ok(())
    }

    /// Cancels a resting order or a parked stop.
    #[inline(always)]
    pub fn cancel(&mut self, id: u64, sink: &mut impl Sink) -> Result<(), Refusal> {
        Refusal::Halted.unless(self.state != State::Halted)?;
        self.close(self.store.find(id).ok_or(Refusal::UnknownOrder)?, CloseReason::Cancelled, sink);
        Ok(())
    }

    /// Cancels the orders that `wanted` picks, in the order of [`Book::orders`], and counts them.
    pub fn cancel_all(
        &mut self,
        mut wanted: impl FnMut(&OpenOrder) -> bool,
        sink: &mut impl Sink,
    ) -> Result<usize, Refusal> {
        Refusal::Halted.unless(self.state != State::Halted)?;
        let ids: Vec<_> = self.orders().filter(&mut wanted).map(|open| open.order.id).collect();
        for &id in &ids {
            self.cancel(id, sink)?;
        }
        Ok(ids.len())
    }

    /// Sets an order's limit price, its open quantity, or both.
    ///
    /// With the same price and no more lots it keeps its place. Otherwise it arrives anew, and may
    /// trade.
    pub fn amend(
        &mut self,
        id: u64,
        price: Option<u64>,
        quantity: Option<u64>,
        sink: &mut impl Sink,
    ) -> Result<(), Refusal> {
        self.check_accepting()?;
        let slot = self.store.find(id).ok_or(Refusal::UnknownOrder)?;
        let old = self.store.order(slot).order;
        Refusal::NoPriceToAmend.unless(price.is_none() || old.price.is_some())?;
        let (price, quantity) = (price.or(old.price), quantity.unwrap_or(old.quantity));
        let new = Order { price, quantity, ..old };
        new.validate()?;
        if quantity != old.quantity {
            self.rules.check_quantity(quantity)?;
        }
        let kept_place = price == old.price && quantity <= old.quantity;
        if !kept_place {
            self.check_arrival(&new)?;
        }

        sink.emit(Event::Amended { id, price, quantity, kept_place });
        if kept_place {
            self.store.reduce(slot, old.quantity - quantity);
        } else {
            self.store.remove(slot);
            self.arrive(&new, sink);
        }
        Ok(())
    }

    /// Moves the clock forward to `now`, in any state, and closes the orders that are due, by
    /// expiry and then id. An earlier time changes nothing.
    #[inline]
    pub fn expire(&mut self, now: u64, sink: &mut impl Sink) {
        self.now = self.now.max(now);
        while let Some((time, id)) = self.store.first_expiry()
            && time <= self.now
        {
            let slot = self.store.find(id).expect("only open orders have an expiry");
            self.close(slot, CloseReason::Expired, sink);
        }
    }

    /// Replaces the limits on incoming orders.
    pub fn set_rules(&mut self, rules: Rules) -> Result<(), Refusal> {
        rules.validate()?;
        self.rules = rules;
        Ok(())
    }

    /// Changes the state. Opening uncrosses what an auction collected; no other change trades.
    pub fn set_state(&mut self, state: State, sink: &mut impl Sink) {
        self.state = state;
        if state == State::Open {
            self.uncross(sink);
        }
    }

    #[inline(always)]
    pub(super) fn close(&mut self, slot: Slot, reason: CloseReason, sink: &mut impl Sink) {
        let id = self.store.node(slot).id;
        sink.emit(Event::Closed { id, reason, left: self.store.remove(slot) });
    }

    #[inline(always)]
    fn check_accepting(&self) -> Result<(), Refusal> {
        Refusal::Halted.unless(self.state != State::Halted)?;
        Refusal::CancelOnly.unless(self.state != State::CancelOnly)
    }

    /// The checks against the market, for a new order or one that lost its place.
    #[inline(always)]
    fn check_arrival<O: Borrow<Options>>(&self, order: &Order<O>) -> Result<(), Refusal> {
        let options = order.options.borrow();
        Refusal::AlreadyExpired.unless(options.expires_at.is_none_or(|time| time > self.now))?;
        if let Some(stop_price) = options.stop_price {
            return Refusal::StopAlreadyReached.unless(!self.has_reached(order.side, stop_price));
        }
        if self.state == State::Auction {
            return Refusal::NotInAuction.unless(order.can_rest() && !options.post_only);
        }
        Refusal::OutsidePriceBand.unless(self.is_in_band(order.price))?;
        let makers = self.store.ladder(Lane::resting(order.side.opposite()));
        let would_trade = options.post_only && order.price.is_some_and(|it| makers.reaches(it));
        Refusal::WouldTrade.unless(!would_trade)
    }
}
