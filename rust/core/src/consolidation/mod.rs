//! One book from the books of many venues.
//!
//! Callers pass the books in the order of their venues' names, which breaks ties. A result names
//! a book by its place in that order.

mod cells;
mod protobuf;
mod route;
mod top;

pub use cells::encode_cells;
pub use protobuf::{Header, Source, encode_book, encode_summary};
pub use route::{Amount, Leg, route};
pub use top::{Consolidator, Row, Shape, Status, Top};

#[cfg(test)]
mod tests;
