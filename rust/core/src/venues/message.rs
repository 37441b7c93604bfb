//! What frames say, in the same terms for every venue.

use super::Level;
use crate::decimal::Fixed;

/// One thing that a frame says. A symbol is the JSON text that the venue wrote, in its letter case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message<'a> {
    /// A symbol's book changed.
    Book(&'a [u8], Update<'a>),
    /// A symbol traded.
    Trade(&'a [u8], Trade),
    /// A heartbeat named a symbol's latest trade.
    LastTradeId(&'a [u8], u64),
    /// Frames were lost, and they may have been for any book on the connection.
    Gap,
    /// The venue is about to hang up, and wants a new connection.
    Reconnect,
    /// The frame reports an error.
    Error,
}

/// A change to a book.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Update<'a> {
    /// Whether the levels replace the book or amend it.
    pub kind: Kind,
    /// New sizes for bids.
    pub bids: &'a [Level],
    /// New sizes for asks.
    pub asks: &'a [Level],
    /// The most levels a side that the channel or request covers, if it is limited.
    pub depth: Option<usize>,
    /// The venue's time.
    pub time_ns: Option<i64>,
    /// Kraken's checksum of the book, once it is updated and cut to `depth`.
    pub checksum: Option<u32>,
    /// Whether the venue says that these levels cannot be traded with for now.
    pub halted: bool,
}

/// How an update relates to the book before it. A position is in the venue's own numbering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The book at this position, from which diffs go on. It always replaces the book.
    Snapshot(u64),
    /// One of a series of whole books. It replaces the book unless that is newer.
    Picture(u64),
    /// Changed levels only.
    Diff(Link),
}

/// The rule that ties a diff to the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// It covers these positions, and must include the one after the book's.
    Range {
        /// The first position covered.
        first: u64,
        /// The last position covered.
        last: u64,
    },
    /// It must name the book's position. Positions need not rise.
    Chain {
        /// The position before it.
        previous: u64,
        /// The position after it.
        current: u64,
    },
    /// Only its time is known, which shows disorder but not loss.
    Time(u64),
    /// Loss shows elsewhere: in a checksum, or in the connection's counter.
    None,
}

/// A trade.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trade {
    /// The venue's id. It rises within a market.
    pub id: u64,
    /// In the quote asset.
    pub price: Fixed,
    /// In the base asset.
    pub size: Fixed,
    /// The venue's time.
    pub time_ns: i64,
    /// Whether the order that took liquidity was a buy.
    pub taker_bought: bool,
    /// How many fills the venue merged into this one. They have the ids up to `id`.
    pub fills: u64,
    /// Whether it was agreed away from the book.
    pub block: bool,
}
