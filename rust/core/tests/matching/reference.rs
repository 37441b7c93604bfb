//! A slow, obvious book, written from `docs/matching-rules.md`.
//!
//! It is one list in order of arrival. It finds priority by searching, tests a fill-or-kill order by
//! trying it on a copy, and prices an auction by trying every price.

use std::collections::VecDeque;

use crossbook_core::matching::{
    AMOUNT_MAX, CloseReason, Event, Fill, OpenOrder, Order, Refusal, Rules, SelfTrade, Side, State,
    TimeInForce, Uncrossing,
};

use crate::commands::Command;

#[derive(Clone, Default)]
pub struct Reference {
    list: Vec<OpenOrder>,
    pub rules: Rules,
    pub state: State,
    pub last_price: Option<u64>,
    pub now: u64,
    line: VecDeque<Order>,
    events: Vec<Event>,
}

fn is_parked(open: &OpenOrder) -> bool {
    open.order.options.stop_price.is_some()
}

fn rests(order: &Order) -> bool {
    order.price.is_some() && order.time_in_force == TimeInForce::Gtc
}

/// Whether an order on `side` with this limit would trade at `price`.
fn accepts(side: Side, limit: u64, price: u64) -> bool {
    if side == Side::Buy { price <= limit } else { price >= limit }
}

fn triggers(order: &Order, trade: u64) -> bool {
    let reached = |stop| if order.side == Side::Buy { trade >= stop } else { trade <= stop };
    order.options.stop_price.is_some_and(reached)
}

/// Bids, asks, buy stops, then sell stops, with the best of each first.
fn priority(open: &OpenOrder) -> (u8, i128) {
    let price = i128::from(open.order.options.stop_price.or(open.order.price).unwrap());
    match (is_parked(open), open.order.side) {
        (false, Side::Buy) => (0, -price),
        (false, Side::Sell) => (1, price),
        (true, Side::Buy) => (2, price),
        (true, Side::Sell) => (3, -price),
    }
}

fn first_broken(rules: &[(bool, Refusal)]) -> Result<(), Refusal> {
    rules.iter().find(|rule| rule.0).map_or(Ok(()), |rule| Err(rule.1))
}

fn check_form(order: &Order) -> Result<(), Refusal> {
    use Refusal::*;
    let bad = |amount: Option<u64>| amount.is_some_and(|it| it == 0 || it > AMOUNT_MAX);
    let it = order.options;
    let (is_limit, is_stop) = (order.price.is_some(), it.stop_price.is_some());
    let too_thin = |display| u128::from(display) * 10_000 < u128::from(order.quantity);
    first_broken(&[
        (bad(Some(order.quantity)), InvalidQuantity),
        (bad(order.price), InvalidPrice),
        (bad(it.stop_price), InvalidStopPrice),
        (bad(it.worst_price) || (it.worst_price.is_some() && is_limit), InvalidWorstPrice),
        (it.spend_cap == Some(0), InvalidSpendCap),
        (it.spend_cap.is_some() && (is_limit || order.side == Side::Sell), InvalidSpendCap),
        (it.post_only && (is_stop || !rests(order)), InvalidPostOnly),
        (it.expires_at.is_some() && !is_stop && !rests(order), InvalidExpiry),
        (bad(it.display) || (it.display.is_some() && !rests(order)), InvalidDisplay),
        (it.display.is_some_and(too_thin), TooManySlices),
        (it.self_trade != SelfTrade::Allow && it.owner.is_none(), OwnerRequired),
    ])
}

impl Reference {
    pub fn apply(&mut self, command: Command) -> Result<Vec<Event>, Refusal> {
        let halted = (self.state == State::Halted, Refusal::Halted);
        let cancel_only = (self.state == State::CancelOnly, Refusal::CancelOnly);
        match command {
            Command::Submit(order) => {
                first_broken(&[halted, cancel_only])?;
                check_form(&order)?;
                self.check_size(order.quantity)?;
                first_broken(&[(self.position(order.id).is_ok(), Refusal::DuplicateId)])?;
                self.check_market(&order)?;
                self.arrive(order);
            }
            Command::Amend { id, price, quantity } => {
                first_broken(&[halted, cancel_only])?;
                self.amend(id, price, quantity)?;
            }
            Command::Cancel(id) => {
                first_broken(&[halted])?;
                self.position(id)?;
                self.close(id, CloseReason::Cancelled);
            }
            Command::CancelAll(filter) => {
                first_broken(&[halted])?;
                for open in self.orders().iter().filter(|open| filter.picks(open)) {
                    self.close(open.order.id, CloseReason::Cancelled);
                }
            }
            Command::Expire(now) => self.expire(now),
            Command::SetRules(rules @ Rules { min_quantity: min, max_quantity: max, .. }) => {
                let bad = min == 0 || min > max || max > AMOUNT_MAX;
                first_broken(&[(bad || rules.price_band_bps == Some(0), Refusal::InvalidRules)])?;
                self.rules = rules;
            }
            Command::SetState(state) => {
                self.state = state;
                if state == State::Open {
                    self.uncross();
                }
            }
        }
        self.run_stops();
        Ok(std::mem::take(&mut self.events))
    }

    pub fn orders(&self) -> Vec<OpenOrder> {
        let mut orders = self.list.clone();
        orders.sort_by_key(priority);
        orders
    }

    pub fn in_band(&self, price: u64) -> bool {
        let (Some(bps), Some(last)) = (self.rules.price_band_bps, self.last_price) else {
            return true;
        };
        u128::from(price.abs_diff(last)) * 10_000 <= u128::from(last) * u128::from(bps)
    }

    pub fn indicative(&self) -> Option<Uncrossing> {
        let resting = || self.list.iter().filter(|open| !is_parked(open)).map(|open| open.order);
        let willing = |side, price| {
            let takes = |it: &Order| it.side == side && accepts(side, it.price.unwrap(), price);
            resting().filter(takes).map(|it| u128::from(it.quantity)).sum::<u128>()
        };
        self.best(Side::Buy).zip(self.best(Side::Sell)).filter(|(b, a)| b.1 >= a.1)?;
        let outcome = |order: Order| {
            let price = order.price.unwrap();
            let (buys, sells) = (willing(Side::Buy, price), willing(Side::Sell, price));
            let surplus_side = [Some(Side::Sell), None, Some(Side::Buy)];
            let surplus_side = surplus_side[(buys.cmp(&sells) as i8 + 1) as usize];
            let (quantity, surplus) = (buys.min(sells), buys.abs_diff(sells));
            Uncrossing { price, quantity, surplus, surplus_side }
        };
        let mut all: Vec<_> = resting().map(outcome).collect();
        all.sort_by_key(|it| it.price);
        let most = all.iter().map(|it| it.quantity).max()?;
        all.retain(|it| it.quantity == most);
        let least = all.iter().map(|it| it.surplus).min()?;
        all.retain(|it| it.surplus == least);
        let all_leave = |side| all.iter().all(|it| it.surplus_side == Some(side));
        match self.last_price {
            _ if all_leave(Side::Buy) => all.last().copied(),
            _ if all_leave(Side::Sell) => all.first().copied(),
            Some(last) => all.into_iter().min_by_key(|it| it.price.abs_diff(last)),
            None => all.first().copied(),
        }
    }

    fn position(&self, id: u64) -> Result<usize, Refusal> {
        self.list.iter().position(|open| open.order.id == id).ok_or(Refusal::UnknownOrder)
    }

    /// The resting order with the highest priority, and its price.
    fn best(&self, side: Side) -> Option<(OpenOrder, u64)> {
        let resting = self.list.iter().filter(|open| open.order.side == side && !is_parked(open));
        resting.min_by_key(|open| priority(open)).map(|&open| (open, open.order.price.unwrap()))
    }

    fn check_size(&self, quantity: u64) -> Result<(), Refusal> {
        first_broken(&[
            (quantity < self.rules.min_quantity, Refusal::BelowMinQuantity),
            (quantity > self.rules.max_quantity, Refusal::AboveMaxQuantity),
        ])
    }

    fn check_market(&self, order: &Order) -> Result<(), Refusal> {
        use Refusal::*;
        let it = order.options;
        let in_auction = it.stop_price.is_none() && self.state == State::Auction;
        let trading = it.stop_price.is_none() && self.state == State::Open;
        let opposite = self.best(order.side.opposite()).zip(order.price);
        let crosses = opposite.is_some_and(|((_, price), limit)| accepts(order.side, limit, price));
        first_broken(&[
            (it.expires_at.is_some_and(|time| time <= self.now), AlreadyExpired),
            (self.last_price.is_some_and(|last| triggers(order, last)), StopAlreadyReached),
            (in_auction && (it.post_only || !rests(order)), NotInAuction),
            (trading && order.price.is_some_and(|price| !self.in_band(price)), OutsidePriceBand),
            (trading && it.post_only && crosses, WouldTrade),
        ])
    }

    fn amend(&mut self, id: u64, price: Option<u64>, lots: Option<u64>) -> Result<(), Refusal> {
        let at = self.position(id)?;
        let OpenOrder { order: old, visible } = self.list[at];
        first_broken(&[(price.is_some() && old.price.is_none(), Refusal::NoPriceToAmend)])?;
        let (price, quantity) = (price.or(old.price), lots.unwrap_or(old.quantity));
        let order = Order { price, quantity, ..old };
        check_form(&order)?;
        if quantity != old.quantity {
            self.check_size(quantity)?;
        }
        let kept_place = price == old.price && quantity <= old.quantity;
        if kept_place {
            self.events.push(Event::Amended { id, price, quantity, kept_place });
            self.list[at] = OpenOrder { order, visible: visible.min(quantity) };
        } else {
            self.check_market(&order)?;
            self.events.push(Event::Amended { id, price, quantity, kept_place });
            self.list.remove(at);
            self.arrive(order);
        }
        Ok(())
    }

    fn expire(&mut self, now: u64) {
        self.now = self.now.max(now);
        let expiry = |open: &OpenOrder| Some((open.order.options.expires_at?, open.order.id));
        let mut due: Vec<_> =
            self.list.iter().filter_map(expiry).filter(|it| it.0 <= now).collect();
        due.sort();
        for (_, id) in due {
            self.close(id, CloseReason::Expired);
        }
    }

    fn close(&mut self, id: u64, reason: CloseReason) {
        let left = self.list.remove(self.position(id).unwrap()).order.quantity;
        self.events.push(Event::Closed { id, reason, left });
    }

    fn arrive(&mut self, order: Order) {
        if order.options.stop_price.is_some() {
            self.list.push(OpenOrder { order, visible: 0 });
            self.events.push(Event::Parked { id: order.id });
        } else if self.state == State::Auction {
            self.rest(order);
        } else {
            self.run(order);
        }
    }

    fn rest(&mut self, order: Order) {
        let Order { id, side, quantity, .. } = order;
        let visible = quantity.min(order.options.display.unwrap_or(u64::MAX));
        self.list.push(OpenOrder { order, visible });
        self.events.push(Event::Rested {
            id,
            side,
            price: order.price.unwrap(),
            quantity,
            visible,
        });
    }

    fn run(&mut self, mut order: Order) {
        let id = order.id;
        if order.time_in_force == TimeInForce::Fok
            && self.clone().trade(&mut { order }, &mut vec![]) != CloseReason::Filled
        {
            let (reason, left) = (CloseReason::Killed, order.quantity);
            return self.events.push(Event::Closed { id, reason, left });
        }
        let mut prices = Vec::new();
        let reason = self.trade(&mut order, &mut prices);
        if reason == CloseReason::Unfilled && rests(&order) {
            self.rest(order);
        } else {
            self.events.push(Event::Closed { id, reason, left: order.quantity });
        }
        self.last_price = prices.last().copied().or(self.last_price);
        self.line_up_stops(&prices);
    }

    /// Trades until something stops the order. `last_price`, and so the band, stay as they were.
    fn trade(&mut self, order: &mut Order, prices: &mut Vec<u64>) -> CloseReason {
        let (side, options) = (order.side, order.options);
        let mut budget = options.spend_cap.unwrap_or(u128::MAX);
        while order.quantity > 0 {
            let Some((maker, price)) = self.best(side.opposite()) else {
                return CloseReason::Unfilled;
            };
            if order.price.or(options.worst_price).is_some_and(|it| !accepts(side, it, price)) {
                return CloseReason::Unfilled;
            }
            if !self.in_band(price) && !accepts(side, self.last_price.unwrap(), price) {
                return CloseReason::PriceBand;
            }
            let affordable = u64::try_from(budget / u128::from(price)).unwrap_or(u64::MAX);
            if affordable == 0 {
                return CloseReason::SpendCap;
            }
            let (maker_id, taker_id) = (maker.order.id, order.id);
            let is_own = options.owner.is_some() && options.owner == maker.order.options.owner;
            match if is_own { options.self_trade } else { SelfTrade::Allow } {
                SelfTrade::CancelTaker => return CloseReason::SelfTrade,
                SelfTrade::CancelMaker => self.close(maker_id, CloseReason::SelfTrade),
                SelfTrade::CancelBoth => {
                    self.close(maker_id, CloseReason::SelfTrade);
                    return CloseReason::SelfTrade;
                }
                SelfTrade::Allow => {
                    let quantity = order.quantity.min(maker.visible).min(affordable);
                    let (taker_side, auction) = (side, false);
                    let fill = Fill { maker_id, taker_id, price, quantity, taker_side, auction };
                    self.events.push(Event::Fill(fill));
                    self.take_from(maker_id, quantity);
                    order.quantity -= quantity;
                    budget -= u128::from(price) * u128::from(quantity);
                    prices.push(price);
                }
            }
        }
        CloseReason::Filled
    }

    fn take_from(&mut self, id: u64, lots: u64) {
        let at = self.position(id).unwrap();
        let open = &mut self.list[at];
        open.order.quantity -= lots;
        open.visible -= lots;
        if open.order.quantity == 0 {
            self.close(id, CloseReason::Filled);
        } else if open.visible == 0 {
            let order = self.list.remove(at).order;
            let visible = order.quantity.min(order.options.display.unwrap());
            self.list.push(OpenOrder { order, visible });
            self.events.push(Event::Refilled { id, visible });
        }
    }

    fn line_up_stops(&mut self, prices: &[u64]) {
        let reached = |open: &mut OpenOrder| prices.iter().any(|&it| triggers(&open.order, it));
        let mut stops: Vec<_> = self.list.extract_if(.., reached).collect();
        stops.sort_by_key(priority);
        self.line.extend(stops.iter().map(|open| open.order));
    }

    fn run_stops(&mut self) {
        while let Some(mut order) = self.line.pop_front() {
            order.options.stop_price = None;
            let (id, left) = (order.id, order.quantity);
            self.events.push(Event::Triggered { id });
            if order.price.is_some_and(|price| !self.in_band(price)) {
                self.events.push(Event::Closed { id, reason: CloseReason::PriceBand, left });
            } else {
                self.run(order);
            }
        }
    }

    fn uncross(&mut self) {
        let Some(Uncrossing { price, quantity: mut due, .. }) = self.indicative() else { return };
        while due > 0 {
            let (buy, sell) = (self.best(Side::Buy).unwrap().0, self.best(Side::Sell).unwrap().0);
            let (maker_id, taker_id, taker_side) = (sell.order.id, buy.order.id, Side::Buy);
            let quantity = buy.visible.min(sell.visible);
            let fill = Fill { maker_id, taker_id, price, quantity, taker_side, auction: true };
            self.events.push(Event::Fill(fill));
            self.take_from(maker_id, quantity);
            self.take_from(taker_id, quantity);
            due -= u128::from(quantity);
        }
        self.last_price = Some(price);
        self.line_up_stops(&[price]);
    }
}
