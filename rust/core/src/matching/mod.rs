//! One order book with price-time priority.
