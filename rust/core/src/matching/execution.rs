//! What happens to an accepted order: it parks, trades, rests or closes, and may trigger stops.

use std::borrow::Borrow;

use super::index::Slot;
use super::store::Lane;
use super::{
    AMOUNT_MAX, Book, CloseReason, Event, Fill, Options, Order, SelfTrade, Side, Sink, State,
    TimeInForce,
};

impl Book {
    #[inline(always)]
    pub(super) fn arrive<O: Borrow<Options> + Copy>(
        &mut self,
        order: &Order<O>,
        sink: &mut impl Sink,
    ) {
        let makers = self.store.ladder(Lane::resting(order.side.opposite()));
        let is_passive = order.can_rest() && order.price.is_some_and(|it| !makers.reaches(it));
        if order.options.borrow().stop_price.is_some() {
            self.store.insert(order, order.quantity, 0);
            sink.emit(Event::Parked { id: order.id });
        } else if is_passive || self.state == State::Auction {
            self.rest(order, order.quantity, sink);
        } else {
            self.execute(*order, sink);
            if !self.triggered.is_empty() {
                self.run_triggered(sink);
            }
        }
    }

    #[inline(always)]
    fn rest<O: Borrow<Options>>(&mut self, order: &Order<O>, quantity: u64, sink: &mut impl Sink) {
        let visible = order.options.borrow().display.map_or(quantity, |it| it.min(quantity));
        self.store.insert(order, visible, quantity - visible);
        let price = order.price.expect("only limit orders rest");
        sink.emit(Event::Rested { id: order.id, side: order.side, price, quantity, visible });
    }

    /// Trades an order as far as it goes, then rests or closes it.
    #[inline(never)]
    fn execute<O: Borrow<Options>>(&mut self, order: Order<O>, sink: &mut impl Sink) {
        let (id, side) = (order.id, order.side);
        let own_limit = order.price.or(order.options.borrow().worst_price);
        let own_limit = own_limit.unwrap_or([AMOUNT_MAX, 1][side as usize]);
        let limit = match (self.price_band(), side) {
            (None, _) => own_limit,
            (Some(band), Side::Buy) => own_limit.min(*band.end()),
            (Some(band), Side::Sell) => own_limit.max(*band.start()),
        };
        if order.time_in_force == TimeInForce::Fok && !self.can_fill(&order, limit) {
            let (reason, left) = (CloseReason::Killed, order.quantity);
            return sink.emit(Event::Closed { id, reason, left });
        }

        let (left, ended) = self.sweep(&order, limit, sink);
        let reason = match ended {
            Some(reason) => reason,
            None if order.can_rest() => return self.rest(&order, left, sink),
            None if self.store.ladder(Lane::resting(side.opposite())).reaches(own_limit) => {
                CloseReason::PriceBand
            }
            None => CloseReason::Unfilled,
        };
        sink.emit(Event::Closed { id, reason, left });
    }

    /// Trades with the makers up to `limit`. Returns the lots left and, unless the makers ran out,
    /// why the order must close.
    #[inline(always)]
    fn sweep<O: Borrow<Options>>(
        &mut self,
        order: &Order<O>,
        limit: u64,
        sink: &mut impl Sink,
    ) -> (u64, Option<CloseReason>) {
        let options = order.options.borrow();
        let lane = Lane::resting(order.side.opposite());
        let (mut left, mut budget) = (order.quantity, options.spend_cap);
        let (mut low, mut high) = (AMOUNT_MAX, 0);
        let ended = loop {
            let makers = self.store.ladder(lane);
            let Some(level) = makers.best().filter(|_| makers.reaches(limit)) else { break None };
            let (slot, price) = (level.head, level.price);
            let maker = self.store.node(slot);
            let (maker_id, mut quantity) = (maker.id, maker.visible.min(left));

            if let Some(budget) = budget {
                quantity = (budget / u128::from(price)).min(quantity.into()) as u64;
                if quantity == 0 {
                    break Some(CloseReason::SpendCap);
                }
            }
            if self.is_self_trade(options, slot) {
                if options.self_trade != SelfTrade::CancelTaker {
                    self.close(slot, CloseReason::SelfTrade, sink);
                }
                if options.self_trade != SelfTrade::CancelMaker {
                    break Some(CloseReason::SelfTrade);
                }
                continue;
            }

            let (taker_id, taker_side) = (order.id, order.side);
            let fill = Fill { maker_id, taker_id, price, quantity, taker_side, auction: false };
            sink.emit(Event::Fill(fill));
            self.consume(slot, quantity, sink);
            self.last_price = Some(price);
            (low, high) = (low.min(price), high.max(price));
            budget = budget.map(|it| it - u128::from(price) * u128::from(quantity));
            left -= quantity;
            if left == 0 {
                break Some(CloseReason::Filled);
            }
        };
        if left < order.quantity {
            self.trigger_stops(low, high);
        }
        (left, ended)
    }

    /// Takes traded lots from a resting order, which then stays, refills or closes.
    #[inline(always)]
    pub(super) fn consume(&mut self, slot: Slot, quantity: u64, sink: &mut impl Sink) {
        self.store.reduce_visible(slot, quantity);
        let maker = self.store.node(slot);
        let id = maker.id;
        if maker.visible > 0 {
            return;
        }
        if self.store.hidden(slot) == 0 {
            self.close(slot, CloseReason::Filled, sink);
        } else {
            sink.emit(Event::Refilled { id, visible: self.store.refill(slot) });
        }
    }

    #[inline(always)]
    fn is_self_trade(&self, taker: &Options, maker: Slot) -> bool {
        taker.self_trade != SelfTrade::Allow && self.store.owner(maker) == taker.owner
    }

    /// Whether a sweep up to `limit` would trade the whole order.
    fn can_fill<O: Borrow<Options>>(&self, order: &Order<O>, limit: u64) -> bool {
        let options = order.options.borrow();
        let makers = self.store.ladder(Lane::resting(order.side.opposite()));
        let (mut left, mut cost) = (u128::from(order.quantity), 0);
        for level in makers.iter().take_while(|level| makers.within(level.price, limit)) {
            let (mut lots, mut blocked) = (level.visible + level.hidden, false);
            if options.self_trade != SelfTrade::Allow {
                (lots, blocked) = self.lots_of_others(options, self.store.queue(level), left);
            }
            let taken = lots.min(left);
            cost += taken * u128::from(level.price);
            left -= taken;
            if left == 0 || blocked {
                break;
            }
        }
        left == 0 && options.spend_cap.is_none_or(|cap| cost <= cap)
    }

    /// What a taker can get from one queue, counted until it has `enough`, and whether an order of
    /// its own then ends the sweep.
    fn lots_of_others(
        &self,
        taker: &Options,
        queue: impl Iterator<Item = Slot>,
        enough: u128,
    ) -> (u128, bool) {
        let (mut visible, mut hidden) = (0, 0);
        for slot in queue {
            if visible >= enough {
                break;
            }
            if !self.is_self_trade(taker, slot) {
                visible += u128::from(self.store.node(slot).visible);
                hidden += u128::from(self.store.hidden(slot));
            } else if taker.self_trade != SelfTrade::CancelMaker {
                // Refills go to the back, behind the order that blocks the way.
                return (visible, true);
            }
        }
        (visible + hidden, false)
    }

    /// Whether the last trade would trigger this stop.
    pub(super) fn has_reached(&self, side: Side, stop_price: u64) -> bool {
        let stops = self.store.ladder(Lane::stops(side));
        self.last_price.is_some_and(|last| stops.within(stop_price, last))
    }

    #[inline(always)]
    pub(super) fn is_in_band(&self, price: Option<u64>) -> bool {
        self.price_band().zip(price).is_none_or(|(band, price)| band.contains(&price))
    }

    /// Lines up the stops that trades from `low` to `high` reached: buys, then sells.
    #[inline(always)]
    pub(super) fn trigger_stops(&mut self, low: u64, high: u64) {
        for (lane, price) in [(Lane::BuyStops, high), (Lane::SellStops, low)] {
            while self.store.ladder(lane).reaches(price) {
                self.trigger_first(lane);
            }
        }
    }

    #[cold]
    fn trigger_first(&mut self, lane: Lane) {
        let slot = self.store.ladder(lane).best().expect("a stop was reached").head;
        let mut order = self.store.order(slot).order;
        self.store.remove(slot);
        order.options.stop_price = None;
        self.triggered.push_back(order);
    }

    /// Runs triggered stops in turn. Those that they trigger join the back of the line.
    #[cold]
    pub(super) fn run_triggered(&mut self, sink: &mut impl Sink) {
        while let Some(order) = self.triggered.pop_front() {
            let (id, left) = (order.id, order.quantity);
            sink.emit(Event::Triggered { id });
            if self.is_in_band(order.price) {
                self.execute(order, sink);
            } else {
                sink.emit(Event::Closed { id, reason: CloseReason::PriceBand, left });
            }
        }
    }
}
