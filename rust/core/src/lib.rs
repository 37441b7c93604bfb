//! The deterministic core of crossbook: commands and frames go in, events and books come out.
//!
//! Nothing here touches a socket, a file or a clock. Callers supply time.
#![forbid(unsafe_code)]

mod cache;
pub mod consolidation;
pub mod decimal;
pub mod exchange;
pub mod matching;
mod stored;
pub mod venues;
pub mod wire;
