//! Pairs, orders and books as JSON.

use std::collections::BTreeSet;

use super::time;
use crate::exchange::{
    Event, Exchange, Id, Market, Order, OrderView, Pair, PairStatus, Record, Stage,
};
use crate::matching::{CloseReason, Side, State};
use crate::wire::json::{Members, Value, array, decimal, document, object, word};

/// A pair with its settings.
pub fn pair(exchange: &Exchange, pair: &Pair) -> Vec<u8> {
    document(object(|it| add_settings(it, exchange.origin(), &pair.market, &pair.status())))
}

/// An order that is open.
pub fn open_order(exchange: &Exchange, order: &Order) -> Vec<u8> {
    document(order_object(exchange.origin(), exchange.market(order), &order.view(), None))
}

/// The order that the event at `sequence` closed, if it closed one.
pub fn closed_order(record: &Record, sequence: u64) -> Option<Vec<u8>> {
    let Event::Closed(order, reason) = &record.entry(sequence)?.event else {
        return None;
    };
    Some(document(order_object(record.origin(), record.market(order.pair), order, Some(*reason))))
}

/// The best `levels` levels of each side.
pub fn depth(exchange: &Exchange, pair: &Pair, levels: usize) -> Vec<u8> {
    book(exchange, pair, |side| {
        pair.book.depth(side).take(levels).map(|level| (level.price, level.quantity))
    })
}

/// The levels that `record`, the newest one, touched, with the sizes that they now have.
pub fn level_changes(exchange: &Exchange, pair: &Pair, record: &Record) -> Option<Vec<u8>> {
    let events = record.entries(0).map(|entry| entry.event);
    let (mut touched, mut has_changed) = (<[BTreeSet<u64>; 2]>::default(), false);
    for event in events.filter(|event| event.pair() == Some(pair.market.index)) {
        has_changed |= matches!(event, Event::PairChanged(_));
        for (side, price) in event.levels() {
            touched[side as usize].insert(price);
            has_changed = true;
        }
    }
    has_changed.then(|| {
        book(exchange, pair, |side| {
            let mut prices: Vec<_> = touched[side as usize].iter().copied().collect();
            if side == Side::Buy {
                prices.reverse();
            }
            prices.into_iter().map(move |price| (price, pair.book.visible_at(side, price)))
        })
    })
}

fn book<Levels: Iterator<Item = (u64, u128)>>(
    exchange: &Exchange,
    Pair { market, book, .. }: &Pair,
    levels: impl Fn(Side) -> Levels,
) -> Vec<u8> {
    let side = |side| {
        array(levels(side).map(|(price, quantity)| {
            array([decimal(market.tick, u128::from(price)), decimal(market.lot, quantity)])
        }))
    };
    let indicative = (book.state() == State::Auction).then(|| book.indicative()).flatten();
    document(object(|it| {
        it.add("sequence", exchange.sequence())
            .add("pair", &*market.name)
            .add("state", word(book.state().code()))
            .add("last_price", book.last_price().map(|price| decimal(market.tick, price)))
            .add_some("indicative_price", indicative.map(|it| decimal(market.tick, it.price)))
            .add_some("indicative_quantity", indicative.map(|it| decimal(market.lot, it.quantity)))
            .add("bids", side(Side::Buy))
            .add("asks", side(Side::Sell));
    }))
}

pub(super) fn add_settings(it: &mut Members, origin: u64, market: &Market, status: &PairStatus) {
    it.add("pair", &*market.name)
        .add("pair_id", Id::pair(origin, market.index))
        .add("base", &*market.base)
        .add("quote", &*market.quote)
        .add("tick_size", decimal(market.tick, 1_u64))
        .add("lot_size", decimal(market.lot, 1_u64))
        .add("min_quantity", decimal(market.lot, status.rules.min_quantity))
        .add("max_quantity", decimal(market.lot, status.rules.max_quantity))
        .add("price_band_bps", status.rules.price_band_bps.map(u64::from))
        .add("self_trade", word(status.self_trade.code()))
        .add("state", word(status.state.code()));
}

pub(super) fn order_object(
    origin: u64,
    market: &Market,
    order: &OrderView,
    closed: Option<CloseReason>,
) -> impl Value {
    let open = if order.stage == Stage::Untriggered { "untriggered" } else { "open" };
    object(move |it| {
        it.add("order_id", Id::order(origin, order.number))
            .add("user_id", order.user)
            .add_some("client_order_id", order.client_id)
            .add("pair", &*market.name)
            .add("status", word(closed.map_or(open, CloseReason::code)))
            .add("side", word(order.side.code()))
            .add_some("price", order.price.map(|price| decimal(market.tick, price)))
            .add("quantity", decimal(market.lot, order.quantity))
            .add("open_quantity", decimal(market.lot, closed.map_or(order.open(), |_| 0)))
            .add("filled_quantity", decimal(market.lot, order.filled))
            .add("filled_amount", decimal(market.notional, order.cost))
            .add("created_at", word(time(order.time_ns)));
        add_options(it, market, order);
    })
}

#[inline]
pub(super) fn add_options(it: &mut Members, market: &Market, order: &OrderView) {
    it.add("type", word(order.price.map_or("market", |_| "limit")))
        .add("time_in_force", word(order.time_in_force.code()))
        .add("self_trade", word(order.self_trade.code()));
    let Some(terms) = &order.terms else { return };
    let price = |ticks: Option<u64>| ticks.map(|ticks| decimal(market.tick, ticks));
    it.add_some("post_only", terms.post_only.then_some(true))
        .add_some("expires_at", terms.expires_at_ns.map(time).map(word))
        .add_some("display_quantity", terms.display.map(|lots| decimal(market.lot, lots)))
        .add_some("stop_price", price(terms.stop_price))
        .add_some("worst_price", price(terms.worst_price))
        .add_some("spend_cap", terms.spend_cap.map(|cap| decimal(market.notional, cap)));
}
