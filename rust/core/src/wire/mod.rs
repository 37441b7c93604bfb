//! The engine's protocols, from bytes to commands and from events to bytes.
