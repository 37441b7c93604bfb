//! Decoders for each venue, and the books that they keep.
//!
//! A [`Decoder`] turns a connection's frames into [`Message`]s. Each book update names the rule
//! that links it to the one before, and a [`Tracker`] holds its market's [`VenueBook`] to that.

mod book;
mod capture;
mod diffs;
mod json;
mod ladder;
mod message;
mod pace;
mod protocols;
mod tracker;

pub use book::{State, VenueBook};
pub use capture::Record;
pub use json::DecodeError;
pub use ladder::{Ladder, Level, Side};
pub use message::{Kind, Link, Message, Trade, Update};
pub use protocols::Decoder;
pub use tracker::{Outcome, Suspension, Tracker};
