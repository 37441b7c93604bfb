//! From events to the messages of the three classic channels.

use std::collections::BTreeMap;

use super::{seconds, side_name, views};
use crate::exchange::{
    Command, Event, Id, Kind, OrderView, PairRef, Reason, Record, Request, Trade,
};
use crate::matching::CloseReason;
use crate::wire::json::{Json, Members, Value, decimal, document, message, object, quoted, word};
use crate::wire::resp::Arguments;

/// Adds a channel and a message, in turn, for the events in `after + 1..=through` that have one.
pub fn messages(record: &Record, after: u64, through: u64, out: &mut Arguments) {
    let id = |order: &OrderView| Id::order(record.origin(), order.number);
    // A trade carries its pair's JSON inside a string.
    let mut pairs = BTreeMap::new();
    let has_message =
        |kind| matches!(kind, Kind::Rested | Kind::Trade | Kind::Closed | Kind::Rejected);
    for entry in record.entries_where(after + 1..=through, has_message) {
        let sequence = entry.sequence;
        match &entry.event {
            Event::Rested { order, again: false } => {
                publish(out, "created_orders", sequence, |it| {
                    it.add("user_id", order.user).add("uuid", id(order));
                });
            }
            Event::Trade(trade) => {
                let pair = pairs.entry(trade.buyer.pair).or_insert_with(|| {
                    let pair = views::pair(record.origin(), record.market(trade.buyer.pair));
                    document(str::from_utf8(&pair).expect("JSON is UTF-8"))
                });
                publish(out, "trades_completed", sequence, |it| {
                    add_trade(it, record, Json(pair), trade)
                });
            }
            Event::Closed(order, reason) if let Some(why) = why_killed(order, *reason) => {
                publish(out, "rejected_orders", sequence, |it| {
                    it.add("reason", word(reason.code())).add("message", why);
                    it.add("uuid", id(order)).add("user_id", order.user);
                    it.add("pair", Id::pair(record.origin(), order.pair));
                    let market = record.market(order.pair);
                    it.add("order_type", word(side_name(order.side)));
                    it.add_some("price", order.price.map(|price| decimal(market.tick, price)));
                    it.add("amount", decimal(market.lot, order.quantity));
                });
            }
            Event::Rejected(reason)
                if let request = entry.request()
                    && !request.needs_admin() =>
            {
                publish(out, "rejected_orders", sequence, |it| add_refusal(it, &request, reason));
            }
            _ => {}
        }
    }
}

#[inline(always)]
fn publish(out: &mut Arguments, channel: &str, sequence: u64, fill: impl FnOnce(&mut Members)) {
    out.push_name(channel);
    out.push_json(object(|it| {
        fill(it);
        it.add("sequence", quoted(sequence));
    }));
}

fn add_trade(it: &mut Members, record: &Record, pair: Json, trade: &Trade<OrderView>) {
    let (origin, market) = (record.origin(), record.market(trade.buyer.pair));
    it.add("pair_id", Id::pair(origin, market.index))
        .add("pair", pair)
        .add("execution_price", decimal(market.tick, trade.price))
        .add("filled_amount", decimal(market.lot, trade.quantity))
        .add("side", word(side_name(trade.taker_side)))
        .add("bid_user_id", trade.buyer.user)
        .add("ask_user_id", trade.seller.user)
        .add("bid_order_id", Id::order(origin, trade.buyer.number))
        .add("ask_order_id", Id::order(origin, trade.seller.number))
        .add("timestamp", quoted(seconds(record.time_ns())));
}

/// An order that neither traded nor rested would otherwise leave no trace on these channels.
fn why_killed(order: &OrderView, reason: CloseReason) -> Option<&'static str> {
    if order.filled > 0 || order.resting_price().is_some() {
        return None;
    }
    match reason {
        CloseReason::Killed => Some("the fill-or-kill order could not be filled in full"),
        CloseReason::Unfilled => Some("there was nothing to trade with"),
        CloseReason::SelfTrade => Some("the order would have traded with its own user"),
        CloseReason::SpendCap => Some("the spending cap does not cover one lot"),
        CloseReason::PriceBand => Some("the order would have traded outside the price band"),
        CloseReason::Filled | CloseReason::Cancelled | CloseReason::Expired => None,
    }
}

fn add_refusal(it: &mut Members, request: &Request, reason: &Reason) {
    it.add("reason", word(reason.code())).add("message", message(reason));
    it.add_some("user_id", request.user.as_deref());
    match &request.command {
        Command::Place(place) => {
            match &place.pair {
                PairRef::Id(id) => it.add("pair", *id),
                PairRef::Name(name) => it.add("pair", &**name),
            };
            it.add("order_type", word(side_name(place.side)))
                .add_some("price", place.price.map(spelled))
                .add("amount", spelled(place.quantity));
        }
        Command::Refuse { input, .. } => {
            it.add("input", &**input);
        }
        _ => {
            it.add_some("uuid", request.address());
        }
    }
}

fn spelled(number: crate::decimal::Number) -> impl Value {
    let digits = bigdecimal::BigDecimal::new(number.digits.into(), -i64::from(number.exponent));
    let value = if number.negative { -digits } else { digits };
    // A number such as 1e999 is refused, and is not worth a thousand digits.
    message(if number.exponent.unsigned_abs() <= 40 {
        value.to_plain_string()
    } else {
        value.to_string()
    })
}
