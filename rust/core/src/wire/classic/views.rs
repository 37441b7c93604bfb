//! The answers of the classic HTTP routes.

use super::{seconds, side_name};
use crate::exchange::{Exchange, Id, Market, Pair};
use crate::matching::{Side, TimeInForce};
use crate::wire::json::{Value, array, decimal, document, number, object, word};

/// One pair.
pub fn pair(origin: u64, market: &Market) -> Vec<u8> {
    document(pair_object(origin, market))
}

/// Every pair, oldest first.
pub fn pairs(exchange: &Exchange) -> Vec<u8> {
    let pairs = exchange.pairs().iter();
    document(array(pairs.map(|pair| pair_object(exchange.origin(), &pair.market))))
}

/// Every level, best first. Asks are numbers and bids are strings, as classic clients expect.
pub fn book(Pair { market, book, .. }: &Pair) -> Vec<u8> {
    let asks = book.depth(Side::Sell).map(|level| {
        object(move |it| {
            it.add("price", number(market.tick, level.price));
            it.add("sum", number(market.lot, level.quantity));
        })
    });
    let bids = book.depth(Side::Buy).map(|level| {
        object(move |it| {
            it.add("price", decimal(market.tick, level.price));
            it.add("sum", decimal(market.lot, level.quantity));
        })
    });
    document(object(|it| {
        it.add("asks", array(asks)).add("bids", array(bids));
    }))
}

/// A user's open orders in one pair, oldest first.
pub fn open_orders(exchange: &Exchange, user: &str, market: &Market) -> Vec<u8> {
    let orders = exchange.open_orders(user, Some(market.index), 0, usize::MAX);
    document(array(orders.into_iter().map(|order| {
        object(|it| {
            it.add("uuid", Id::order(exchange.origin(), order.number))
                .add("user_id", &*order.user)
                .add("order_type", word(side_name(order.side)))
                .add("order_execution_type", word(order.price.map_or("MARKET", |_| "LIMIT")))
                .add("fill_or_kill", order.time_in_force == TimeInForce::Fok)
                .add("price", number(market.tick, order.price.unwrap_or(0)))
                .add("amount", number(market.lot, order.open()))
                .add("pair", pair_object(exchange.origin(), market))
                .add("timestamp", seconds(order.time_ns));
        })
    })))
}

fn pair_object(origin: u64, market: &Market) -> impl Value {
    object(move |it| {
        it.add("price_ticker", &*market.tickers[0])
            .add("ref_ticker", &*market.tickers[1])
            .add("uuid", Id::pair(origin, market.index));
    })
}
