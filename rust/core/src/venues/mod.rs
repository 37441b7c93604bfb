//! Decoders for each venue, and the books that they keep.

mod book;
mod ladder;

pub use book::{State, VenueBook};
pub use ladder::{Ladder, Level, Side};
