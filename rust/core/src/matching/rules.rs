//! What the operator of a market sets.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{AMOUNT_MAX, Refusal, coded_enum};

coded_enum! {
    /// Which commands a book accepts.
    #[derive(Default)]
    State {
        /// Orders match as they arrive.
        #[default]
        Open = "open",
        /// Only cancels.
        CancelOnly = "cancel_only",
        /// Nothing, not even cancels. Orders still expire.
        Halted = "halted",
        /// Orders collect without matching, until the book opens.
        Auction = "auction",
    }
}

/// Limits on incoming orders. A change leaves open orders alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    /// The fewest lots in an order.
    pub min_quantity: u64,
    /// The most lots in an order.
    pub max_quantity: u64,
    /// How far a price may be from the last trade, in hundredths of a percent.
    pub price_band_bps: Option<u32>,
}

impl Default for Rules {
    fn default() -> Self {
        Self { min_quantity: 1, max_quantity: AMOUNT_MAX, price_band_bps: None }
    }
}

impl Rules {
    /// Whether a book would take these rules.
    pub fn validate(&self) -> Result<(), Refusal> {
        let ordered = [1, self.min_quantity, self.max_quantity, AMOUNT_MAX].is_sorted();
        Refusal::InvalidRules.unless(ordered && self.price_band_bps != Some(0))
    }

    #[inline(always)]
    pub(super) fn check_quantity(&self, quantity: u64) -> Result<(), Refusal> {
        Refusal::BelowMinQuantity.unless(quantity >= self.min_quantity)?;
        Refusal::AboveMaxQuantity.unless(quantity <= self.max_quantity)
    }

    /// The prices allowed after a trade at `last_price`, if there is a band.
    #[inline(always)]
    pub(super) fn band(&self, last_price: Option<u64>) -> Option<RangeInclusive<u64>> {
        let (bps, last) = (self.price_band_bps?, last_price?);
        let width = u128::from(last) * u128::from(bps) / 10_000;
        let width = u64::try_from(width).unwrap_or(u64::MAX);
        Some(last.saturating_sub(width).max(1)..=last.saturating_add(width).min(AMOUNT_MAX))
    }
}
