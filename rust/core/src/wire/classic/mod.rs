//! The classic protocol, quirks included. `docs/classic-protocol.md` describes it.

mod commands;
mod messages;
mod views;

pub use commands::{add_pair, message};
pub use messages::messages;
pub use views::{book, open_orders, pair, pairs};

use crate::matching::Side;

fn side_name(side: Side) -> &'static str {
    match side {
        Side::Buy => "BID",
        Side::Sell => "ASK",
    }
}

fn seconds(time_ns: u64) -> u64 {
    time_ns / 1_000_000_000
}
