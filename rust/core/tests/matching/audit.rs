//! Invariants that need no second book: a ledger kept from events alone, and recounts.

use std::collections::BTreeMap;

use crossbook_core::matching::{
    Book, CloseReason, Cost, DepthLevel, Event, OpenOrder, Order, QueuePlace, Side, State,
};

use crate::commands::{Command, Generator};

/// Each open order's terms, as a consumer of events would know them.
#[derive(Default)]
pub struct Ledger(BTreeMap<u64, Order>);

impl Ledger {
    /// Checks that every lot is accounted for, and that no fill breaks either order's limit.
    pub fn record(&mut self, command: Command, events: &[Event]) {
        if let Command::Submit(order) = command {
            assert_eq!(self.0.insert(order.id, order), None);
        }
        for &event in events {
            match event {
                Event::Fill(fill) => {
                    let sides = [fill.taker_side, fill.taker_side.opposite()];
                    for (id, side) in [fill.taker_id, fill.maker_id].into_iter().zip(sides) {
                        let order = self.0.get_mut(&id).unwrap();
                        let limit = order.price.or(order.options.worst_price).unwrap_or(fill.price);
                        assert!(order.side == side && fill.quantity > 0);
                        assert!(limit == fill.price || (limit > fill.price) == (side == Side::Buy));
                        order.quantity = order.quantity.strict_sub(fill.quantity);
                        let cost = u128::from(fill.price) * u128::from(fill.quantity);
                        order.options.spend_cap =
                            order.options.spend_cap.map(|it| it.strict_sub(cost));
                    }
                }
                Event::Amended { id, price, quantity, .. } => {
                    let order = self.0.get_mut(&id).unwrap();
                    (order.price, order.quantity) = (price, quantity);
                }
                Event::Triggered { id } => {
                    assert!(self.0.get_mut(&id).unwrap().options.stop_price.take().is_some());
                }
                Event::Closed { id, reason, left } => {
                    assert_eq!(self.0.remove(&id).unwrap().quantity, left);
                    assert_eq!(left == 0, reason == CloseReason::Filled);
                }
                Event::Rested { id, quantity, .. } => assert_eq!(self.0[&id].quantity, quantity),
                Event::Parked { id } | Event::Refilled { id, .. } => {
                    assert!(self.0.contains_key(&id))
                }
            }
        }
    }

    pub fn check(&self, book: &Book) {
        assert_eq!((book.len(), book.is_empty()), (self.0.len(), self.0.is_empty()));
        for (&id, &order) in &self.0 {
            assert_eq!(book.order(id).map(|open| open.order), Some(order));
        }
    }
}

pub fn check_not_crossed(book: &Book) {
    if let (State::Open, Some(bid), Some(ask)) =
        (book.state(), book.best(Side::Buy), book.best(Side::Sell))
    {
        assert!(bid.price < ask.price, "{bid:?} crosses {ask:?}");
    }
}

/// Checks every query against a recount of `orders`, which are in order of priority.
pub fn check_queries(book: &Book, orders: &[OpenOrder], generator: &mut Generator) {
    let expiries = orders.iter().filter_map(|open| open.order.options.expires_at);
    assert_eq!(book.next_expiry(), expiries.min());
    for &side in Side::ALL {
        let rests = |open: &&OpenOrder| open.order.side == side && open.visible > 0;
        let resting: Vec<_> = orders.iter().filter(rests).collect();
        let queues = || resting.chunk_by(|a, b| a.order.price == b.order.price);
        let shown = |queue: &[&OpenOrder]| queue.iter().map(|it| u128::from(it.visible)).sum();
        let level = |queue: &[&OpenOrder]| DepthLevel {
            price: queue[0].order.price.unwrap(),
            quantity: shown(queue),
            orders: queue.len() as u32,
        };
        let depth: Vec<_> = queues().map(level).collect();
        assert_eq!(book.depth(side).collect::<Vec<_>>(), depth);
        assert_eq!(book.best(side), depth.first().copied());

        for price in depth.iter().map(|it| it.price).chain([generator.price(side)]) {
            let found = depth.iter().find(|it| it.price == price);
            assert_eq!(book.visible_at(side, price), found.map_or(0, |it| it.quantity));
        }
        for queue in queues() {
            let (last, ahead) = queue.split_last().unwrap();
            let place =
                QueuePlace { orders_ahead: ahead.len() as u32, quantity_ahead: shown(ahead) };
            assert_eq!(book.queue_place(last.order.id), Some(place));
        }

        let (wanted, mut cost) = (generator.quantity(), Cost::default());
        for OpenOrder { order, .. } in resting.iter().copied() {
            let lots = order.quantity.min(wanted - cost.quantity);
            cost.quantity += lots;
            cost.cost += u128::from(lots) * u128::from(order.price.unwrap());
            cost.worst_price = if lots > 0 { order.price } else { cost.worst_price };
        }
        assert_eq!(book.cost_to_fill(side.opposite(), wanted), cost);
    }
}
