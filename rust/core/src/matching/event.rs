//! What a book says that it did.

use serde::{Deserialize, Serialize};

use super::{Side, coded_enum};

/// One trade between two orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fill {
    /// The resting order.
    pub maker_id: u64,
    /// The incoming order.
    pub taker_id: u64,
    /// The maker's price, or the auction's.
    pub price: u64,
    /// Lots traded.
    pub quantity: u64,
    /// The side of `taker_id`.
    pub taker_side: Side,
    /// In an auction both orders rested. The buyer is then named as the taker.
    pub auction: bool,
}

coded_enum! {
    /// Why an order is no longer open.
    CloseReason {
        /// All of it traded.
        Filled = "filled",
        /// A cancel named it.
        Cancelled = "cancelled",
        /// The clock reached its expiry.
        Expired = "expired",
        /// An IOC or market order found no more to trade with.
        Unfilled = "unfilled",
        /// A fill-or-kill order could not trade in full, so none of it did.
        Killed = "killed",
        /// It met an order of the same owner.
        SelfTrade = "self_trade",
        /// One more lot would pass its spending cap.
        SpendCap = "spend_cap",
        /// A market order reached the price band, or a stop-limit was triggered outside it.
        PriceBand = "price_band",
    }
}

/// A step in an order's life. Every accepted order ends with exactly one `Closed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Event {
    /// A trade.
    Fill(Fill),
    /// The order joined the back of the queue at `price`, showing `visible` of `quantity` lots.
    Rested { id: u64, side: Side, price: u64, quantity: u64, visible: u64 },
    /// The stop order waits for its trigger.
    Parked { id: u64 },
    /// The stop order now runs as an incoming order.
    Triggered { id: u64 },
    /// The iceberg shows a new slice of `visible` lots, at the back of its queue.
    Refilled { id: u64, visible: u64 },
    /// The order has this price and open quantity. Unless it kept its place, it now arrives anew.
    Amended { id: u64, price: Option<u64>, quantity: u64, kept_place: bool },
    /// The order is gone, with `left` lots untraded.
    Closed { id: u64, reason: CloseReason, left: u64 },
}

/// Receives events as they happen. Those that an inlined sink ignores cost nothing.
pub trait Sink {
    /// Takes the next event.
    fn emit(&mut self, event: Event);
}

impl Sink for Vec<Event> {
    #[inline]
    fn emit(&mut self, event: Event) {
        self.push(event);
    }
}
