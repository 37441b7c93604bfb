//! The commands on orders. Each lets a book decide, then brings the ledger in line with it.

use std::sync::Arc;

use super::{
    Amend, Amount, Event, Exchange, Id, Market, Order, PairRef, Place, PlaceTerms, Reason, Request,
    Stage, Terms, Trade,
};
use crate::matching::{self, AMOUNT_MAX, Fill, Options, Refusal, Side, State};

impl Exchange {
    pub(super) fn place(&mut self, request: &Request, place: &Place) -> Result<(), Reason> {
        let pair = self.pair(&place.pair)?;
        let market = &pair.market;
        let user = request.user.as_ref().ok_or(Refusal::OwnerRequired)?;
        let known = self.ledger.account(user);
        let terms = place.terms.as_ref().map(|terms| count_terms(terms, market)).transpose()?;
        let mut order = Order {
            number: self.log.next_sequence,
            pair: market.index,
            user: known.map_or(user, |(shared, _)| shared).clone(),
            client_id: request.tag.clone(),
            time_ns: self.position.time_ns,
            side: place.side,
            time_in_force: place.time_in_force,
            self_trade: place.self_trade.unwrap_or(pair.self_trade),
            stage: Stage::Arriving,
            price: Amount::Price.count_some(place.price, market.tick)?,
            quantity: Amount::Quantity.count(place.quantity, market.lot)?,
            filled: 0,
            cost: 0,
            terms: terms.map(Arc::new),
        };
        if let Some(Terms { stop_price: Some(_), worst_price: None, spend_cap: None, .. }) = terms
            && (order.side, order.price) == (Side::Buy, None)
        {
            return Err(Reason::UnboundedStop);
        }
        let reserved = known.map_or(0, |(_, account)| account.reserved(order.pair, order.side));
        reserved.checked_add(order.reserved()).ok_or(Reason::SumTooLarge)?;
        let owner = known.map_or(order.number, |(_, account)| account.owner);

        let (index, book) = (order.pair, &mut self.pairs[order.pair as usize].book);
        book.expire(order.time_ns, &mut self.book_events);
        book.submit(&book_order(&order, owner), &mut self.book_events)?;
        order.stage = match self.book_events[0] {
            matching::Event::Rested { .. } => Stage::Resting,
            matching::Event::Parked { .. } => Stage::Untriggered,
            _ => Stage::Arriving,
        };
        self.log.emit(Event::Accepted(&order));
        if order.stage == Stage::Resting {
            // That is all that the book said, and it saves looking the order up again.
            self.book_events.clear();
            self.log.emit(Event::Rested { order: &order, again: false });
        }
        self.ledger.insert(order, owner);
        self.follow_book(index);
        Ok(())
    }

    pub(super) fn cancel(&mut self, request: &Request, id: Id) -> Result<(), Reason> {
        let order = self.own_order(request, id)?;
        self.close(order.pair, order.number)
    }

    pub(super) fn amend(&mut self, request: &Request, amend: &Amend) -> Result<(), Reason> {
        let order = self.own_order(request, amend.order)?;
        let (pair, number, market) = (order.pair, order.number, self.market(order));
        let price = Amount::Price.count_some(amend.price, market.tick)?;
        let total = Amount::Quantity.count_some(amend.quantity, market.lot)?;
        let quantity = total.unwrap_or(order.quantity);
        if !(1..=AMOUNT_MAX).contains(&quantity) {
            return Err(Refusal::InvalidQuantity.into());
        }
        if quantity <= order.filled {
            // The sender wants no more than it already has.
            return self.close(pair, number);
        }
        let wanted = Order { price: price.or(order.price), quantity, ..order.clone() };
        let (_, account) = self.ledger.account(&order.user).expect("the user has an open order");
        let others = account.reserved(pair, order.side) - order.reserved();
        others.checked_add(wanted.reserved()).ok_or(Reason::SumTooLarge)?;

        let book = &mut self.pairs[pair as usize].book;
        book.amend(number, price, Some(wanted.open()), &mut self.book_events)?;
        self.follow_book(pair);
        Ok(())
    }

    /// Passes over halted pairs, unless one is named: then it is refused.
    pub(super) fn cancel_all(
        &mut self,
        request: &Request,
        pair: Option<&PairRef>,
        side: Option<Side>,
    ) -> Result<(), Reason> {
        let pair = pair.map(|pair| self.pair(pair)).transpose()?;
        if pair.is_some_and(|pair| pair.book.state() == State::Halted) {
            return Err(Refusal::Halted.into());
        }
        let on_side = |it: Side| side.is_none_or(|side| side == it);
        let chosen: Vec<(u32, u64)> = match &request.user {
            Some(user) => (self.open_orders(user, pair.map(|it| it.market.index), 0, usize::MAX))
                .into_iter()
                .filter(|order| on_side(order.side))
                .map(|order| (order.pair, order.number))
                .collect(),
            None => (pair.map_or(&self.pairs[..], std::slice::from_ref).iter())
                .flat_map(|pair| pair.book.orders().map(|open| (pair.market.index, open.order)))
                .filter(|(_, order)| on_side(order.side))
                .map(|(pair, order)| (pair, order.id))
                .collect(),
        };
        let closed = chosen.into_iter().filter(|&(pair, number)| self.close(pair, number).is_ok());
        let count = closed.count() as u64;
        self.log.emit(Event::CancelledAll(count));
        Ok(())
    }

    pub(super) fn expire(&mut self) {
        while let Some(&(time_ns, pair)) = self.expiries.first()
            && time_ns <= self.position.time_ns
        {
            self.pairs[pair as usize].book.expire(self.position.time_ns, &mut self.book_events);
            self.follow_book(pair);
        }
    }

    /// Another user's order is as unknown as one that never was.
    fn own_order(&self, request: &Request, id: Id) -> Result<&Order, Refusal> {
        let is_own = |order: &&Order| request.user.as_ref().is_none_or(|it| *it == order.user);
        self.order(id).filter(is_own).ok_or(Refusal::UnknownOrder)
    }

    fn close(&mut self, pair: u32, number: u64) -> Result<(), Reason> {
        self.pairs[pair as usize].book.cancel(number, &mut self.book_events)?;
        self.follow_book(pair);
        Ok(())
    }

    /// Turns what the book of `pair` has said into the ledger's changes and our own events.
    pub(super) fn follow_book(&mut self, pair: u32) {
        let mut said = std::mem::take(&mut self.book_events);
        said.drain(..).for_each(|event| self.follow(event));
        self.book_events = said;
        self.schedule_expiry(pair);
    }

    pub(super) fn schedule_expiry(&mut self, index: u32) {
        let pair = &mut self.pairs[index as usize];
        let next = pair.book.next_expiry();
        if next != pair.expiry_ns {
            if let Some(time_ns) = std::mem::replace(&mut pair.expiry_ns, next) {
                self.expiries.remove(&(time_ns, index));
            }
            self.expiries.extend(next.map(|time_ns| (time_ns, index)));
        }
    }

    fn follow(&mut self, event: matching::Event) {
        use matching::Event::*;
        match event {
            Fill(fill) => self.trade(fill),
            Rested { id, .. } => {
                let mut again = false;
                let order = self.ledger.update(id, |order| {
                    again = std::mem::replace(&mut order.stage, Stage::Resting) == Stage::Moving;
                });
                self.log.emit(Event::Rested { order, again });
            }
            Triggered { id } => {
                let order = self.ledger.update(id, |order| order.stage = Stage::Arriving);
                self.log.emit(Event::Triggered(order));
            }
            Amended { id, price, quantity, kept_place } => {
                let before = &self.ledger.order(id).expect("the order is open").clone();
                let order = self.ledger.update(id, |order| {
                    (order.price, order.quantity) = (price, order.filled + quantity);
                    if !kept_place && order.stage == Stage::Resting {
                        order.stage = Stage::Moving;
                    }
                });
                self.log.emit(Event::Amended { order, before, kept_place });
            }
            Closed { id, reason, .. } => {
                self.log.emit(Event::Closed(&self.ledger.remove(id), reason))
            }
            Parked { .. } | Refilled { .. } => {}
        }
    }

    fn trade(&mut self, fill: Fill) {
        let Fill { maker_id, taker_id, price, quantity, taker_side, auction } = fill;
        let ids = if taker_side == Side::Buy { [taker_id, maker_id] } else { [maker_id, taker_id] };
        for number in ids {
            self.ledger.update(number, |order| {
                order.filled += quantity;
                order.cost += u128::from(price) * u128::from(quantity);
            });
        }
        let [buyer, seller] = ids.map(|number| self.ledger.order(number).expect("it was updated"));
        self.log.emit(Event::Trade(Trade { buyer, seller, price, quantity, taker_side, auction }));
    }
}

fn count_terms(terms: &PlaceTerms, market: &Market) -> Result<Terms, Reason> {
    Ok(Terms {
        post_only: terms.post_only,
        expires_at_ns: terms.expires_at_ns,
        display: Amount::Display.count_some(terms.display, market.lot)?,
        stop_price: Amount::StopPrice.count_some(terms.stop_price, market.tick)?,
        worst_price: Amount::WorstPrice.count_some(terms.worst_price, market.tick)?,
        spend_cap: Amount::SpendCap.count_some(terms.spend_cap, market.notional)?,
    })
}

#[inline]
fn book_order(order: &Order, owner: u64) -> matching::Order {
    let Terms { post_only, expires_at_ns, display, stop_price, worst_price, spend_cap } =
        order.terms.as_deref().copied().unwrap_or_default();
    let &Order { number, side, price, quantity, time_in_force, self_trade, .. } = order;
    let options = Options {
        owner: Some(owner),
        self_trade,
        post_only,
        expires_at: expires_at_ns,
        display,
        stop_price,
        worst_price,
        spend_cap,
    };
    matching::Order { id: number, side, price, quantity, time_in_force, options }
}
