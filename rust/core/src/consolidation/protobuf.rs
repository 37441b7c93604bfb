//! A consolidated book as the messages of `proto/`, which the structs here mirror.

use prost::Message;

use super::{Row, Status, Top};
use crate::decimal::Fixed;
use crate::venues::{Side, State};

/// The names of one of the books consolidated.
#[derive(Clone, Debug)]
pub struct Source {
    /// Such as `binance`.
    pub venue: String,
    /// As the venue spells it.
    pub symbol: String,
}

/// What a `crossbook.v1.Book` says beside the book itself.
#[derive(Clone, Copy, Debug)]
pub struct Header<'a> {
    /// Such as `ETH/BTC`.
    pub instrument: &'a str,
    /// The number of updates to the instrument so far.
    pub sequence: u64,
    /// When the message is made.
    pub time_ns: i64,
    /// Whether the book is sent again only to show that the stream is alive.
    pub heartbeat: bool,
}

/// An `orderbook.Summary`.
pub fn encode_summary(top: &Top, sources: &[Source]) -> Vec<u8> {
    let level = |row: &Row| ClassicLevel {
        exchange: sources[row.source].venue.clone(),
        price: row.price.to_f64(),
        amount: row.size.to_f64(),
    };
    let summary = Summary {
        spread: top.spread().map_or(f64::NAN, Fixed::to_f64),
        bids: top.rows(Side::Bid).iter().map(level).collect(),
        asks: top.rows(Side::Ask).iter().map(level).collect(),
    };
    summary.encode_to_vec()
}

/// A `crossbook.v1.Book`.
pub fn encode_book(top: &Top, sources: &[Source], header: Header) -> Vec<u8> {
    let level = |row: &Row| Level {
        venue: sources[row.source].venue.clone(),
        price: digits(row.price),
        size: digits(row.size),
    };
    let feed = |(source, status): (&Source, &Status)| Feed {
        venue: source.venue.clone(),
        symbol: source.symbol.clone(),
        state: match status.state {
            State::Syncing => 1,
            State::Live => 2,
            State::Stale => 3,
        },
        venue_time_ns: status.venue_time_ns.unwrap_or(0),
        receive_time_ns: status.received_ns,
        complete: status.complete,
    };
    let book = Book {
        instrument: header.instrument.to_owned(),
        sequence: header.sequence,
        time_ns: header.time_ns,
        bids: top.rows(Side::Bid).iter().map(level).collect(),
        asks: top.rows(Side::Ask).iter().map(level).collect(),
        spread: top.spread().map(digits).unwrap_or_default(),
        crossed: top.is_crossed(),
        feeds: sources.iter().zip(top.statuses()).map(feed).collect(),
        heartbeat: header.heartbeat,
    };
    book.encode_to_vec()
}

/// On the wire, bytes and strings are the same.
fn digits(value: Fixed) -> Vec<u8> {
    let mut text = Vec::with_capacity(24);
    value.write(&mut text);
    text
}

#[derive(Message)]
struct Summary {
    #[prost(double, tag = 1)]
    spread: f64,
    #[prost(message, repeated, tag = 2)]
    bids: Vec<ClassicLevel>,
    #[prost(message, repeated, tag = 3)]
    asks: Vec<ClassicLevel>,
}

#[derive(Message)]
struct ClassicLevel {
    #[prost(string, tag = 1)]
    exchange: String,
    #[prost(double, tag = 2)]
    price: f64,
    #[prost(double, tag = 3)]
    amount: f64,
}

#[derive(Message)]
struct Book {
    #[prost(string, tag = 1)]
    instrument: String,
    #[prost(uint64, tag = 2)]
    sequence: u64,
    #[prost(int64, tag = 3)]
    time_ns: i64,
    #[prost(message, repeated, tag = 4)]
    bids: Vec<Level>,
    #[prost(message, repeated, tag = 5)]
    asks: Vec<Level>,
    #[prost(bytes, tag = 6)]
    spread: Vec<u8>,
    #[prost(bool, tag = 7)]
    crossed: bool,
    #[prost(message, repeated, tag = 8)]
    feeds: Vec<Feed>,
    #[prost(bool, tag = 9)]
    heartbeat: bool,
}

#[derive(Message)]
struct Level {
    #[prost(string, tag = 1)]
    venue: String,
    #[prost(bytes, tag = 2)]
    price: Vec<u8>,
    #[prost(bytes, tag = 3)]
    size: Vec<u8>,
}

#[derive(Message)]
struct Feed {
    #[prost(string, tag = 1)]
    venue: String,
    #[prost(string, tag = 2)]
    symbol: String,
    #[prost(int32, tag = 3)]
    state: i32,
    #[prost(int64, tag = 4)]
    venue_time_ns: i64,
    #[prost(int64, tag = 5)]
    receive_time_ns: i64,
    #[prost(bool, tag = 6)]
    complete: bool,
}
