//! The order book against a slow reference, and against faults that other engines have had.

mod audit;
mod commands;
mod pitfalls;
mod properties;
mod reference;
mod snapshots;
