//! The engine's protocols, from bytes to requests and from events and state to bytes.

pub mod classic;
mod fields;
mod json;
mod members;
pub mod resp;
mod text;
pub mod v1;

/// The most bytes in one command.
pub const COMMAND_SIZE_MAX: usize = 64 * 1024;

/// The most bytes in a user's id, a client's id or a ticker.
pub const ID_SIZE_MAX: usize = 256;
