"""Order matching, consolidated order books and VWAP, exact and on a Rust core."""
