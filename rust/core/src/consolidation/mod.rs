//! One book from the books of many venues.
