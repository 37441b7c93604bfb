//! One order book with price-time priority. `docs/matching-rules.md` defines its rules.
//!
//! Prices are counts of ticks and quantities counts of lots, both from 1 to [`AMOUNT_MAX`].
//! A command either returns a [`Refusal`] and changes nothing, or tells a [`Sink`] all that it did.

mod auction;
mod book;
mod event;
mod execution;
mod index;
mod ladder;
mod order;
mod query;
mod refusal;
mod rules;
mod snapshot;
mod store;
pub mod table;

pub use auction::Uncrossing;
pub use book::Book;
pub use event::{CloseReason, Event, Fill, Sink};
pub use order::{Options, Order, Plain, SelfTrade, Side, TimeInForce};
pub use query::{Cost, DepthLevel, OpenOrder, QueuePlace};
pub use refusal::Refusal;
pub use rules::{Rules, State};
pub use snapshot::SnapshotError;

/// The largest price and the largest quantity. Their product fits in 126 bits.
pub const AMOUNT_MAX: u64 = i64::MAX as u64;

/// The most slices in one iceberg, which bounds the fills that one resting order can cause.
pub const ICEBERG_SLICES_MAX: u64 = 10_000;

/// The most open orders in one book.
pub const ORDERS_MAX: usize = 1 << 30;

/// Declares an enum whose variants have stable names, in serde and through `code()`.
macro_rules! coded_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $code:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $code)] $variant,)*
        }

        impl $name {
            /// Every variant, in the order of their discriminants.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The stable name.
            pub const fn code(self) -> &'static str {
                match self {
                    $(Self::$variant => $code,)*
                }
            }

            /// The variant with this name, in any letter case.
            pub fn from_code(code: &[u8]) -> Option<Self> {
                Self::ALL.iter().copied().find(|it| code.eq_ignore_ascii_case(it.code().as_bytes()))
            }
        }
    };
}
pub(crate) use coded_enum;
