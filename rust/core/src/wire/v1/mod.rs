//! The `/v1` protocol, the same over HTTP, WebSocket and Redis streams.

mod answers;
mod commands;
mod events;
mod views;

use jiff::fmt::StdIoWrite;
use jiff::fmt::temporal::DateTimePrinter;

pub use answers::answer;
pub use commands::{batch, command, stream_entry};
pub use events::{Filter, Writer};
pub use views::{closed_order, depth, level_changes, open_order, pair};

const TIME_SIZE: usize = "2030-01-31T17:00:00.000000Z".len();

/// RFC 3339 in UTC, to the microsecond, which is what most languages can hold.
fn time(time_ns: u64) -> [u8; TIME_SIZE] {
    let time = jiff::Timestamp::from_nanosecond(time_ns.into()).expect("any u64 is in range");
    let (printer, mut text) = (DateTimePrinter::new().precision(Some(6)), [0; TIME_SIZE]);
    printer.print_timestamp(&time, StdIoWrite(&mut text[..])).expect("a year has four digits");
    text
}
