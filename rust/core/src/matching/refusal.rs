//! The rules that a command can break.

use super::coded_enum;

macro_rules! refusals {
    ($($variant:ident = $code:literal: $message:literal,)*) => {
        coded_enum! {
            /// Why a command was refused. The book is as it was.
            #[derive(thiserror::Error)]
            Refusal {
                $(#[doc = $message] #[error($message)] $variant = $code,)*
            }
        }
    };
}

refusals! {
    InvalidQuantity = "invalid_quantity": "the quantity must be from 1 to 2^63 - 1 lots",
    InvalidPrice = "invalid_price": "the price must be from 1 to 2^63 - 1 ticks",
    InvalidStopPrice = "invalid_stop_price": "the stop price must be from 1 to 2^63 - 1 ticks",
    InvalidWorstPrice = "invalid_worst_price":
        "a worst price is for market orders, and must be from 1 to 2^63 - 1 ticks",
    InvalidSpendCap = "invalid_spend_cap": "a spending cap is for market buys, and must be above 0",
    InvalidPostOnly = "invalid_post_only": "post-only is for GTC limit orders without a stop price",
    InvalidExpiry = "invalid_expiry": "an expiry is for GTC limit orders and stop orders",
    InvalidDisplay = "invalid_display":
        "a display quantity is for GTC limit orders, and must be from 1 to 2^63 - 1 lots",
    TooManySlices = "too_many_slices": "an iceberg must display at least 1/10,000 of its quantity",
    OwnerRequired = "owner_required": "self-trade prevention needs an owner",
    Halted = "halted": "the book is halted",
    CancelOnly = "cancel_only": "the book accepts only cancels",
    NotInAuction = "not_in_auction": "an auction takes no market, IOC, FOK or post-only orders",
    BelowMinQuantity = "below_min_quantity": "the quantity is below the minimum",
    AboveMaxQuantity = "above_max_quantity": "the quantity is above the maximum",
    OutsidePriceBand = "outside_price_band": "the price is outside the band around the last trade",
    AlreadyExpired = "already_expired": "the expiry is not in the future",
    StopAlreadyReached = "stop_already_reached": "the last trade has already reached the stop price",
    WouldTrade = "would_trade": "the post-only order would trade on arrival",
    DuplicateId = "duplicate_id": "an open order already has this id",
    BookFull = "book_full": "the book holds its limit of 2^30 open orders",
    UnknownOrder = "unknown_order": "no open order has this id",
    NoPriceToAmend = "no_price_to_amend": "a stop-market order has no price to amend",
    InvalidRules = "invalid_rules":
        "the limits need 1 <= minimum <= maximum <= 2^63 - 1 lots, and a band above 0",
}

impl Refusal {
    #[inline(always)]
    pub(super) fn unless(self, allowed: bool) -> Result<(), Self> {
        if allowed {
            return Ok(());
        }
        std::hint::cold_path();
        Err(self)
    }
}
