//! What never changes about a pair.

use serde::{Deserialize, Serialize};

use crate::decimal::Step;
use crate::matching::Side;

/// The one spelling of an asset or a pair, since names ignore letter case.
pub fn asset_name(ticker: &str) -> Box<str> {
    ticker.to_uppercase().into()
}

/// A pair's names and grids: all that is needed to spell its events.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Market {
    /// Its place in the order that pairs were added.
    pub index: u32,
    /// Such as `BTC-USD`.
    pub name: Box<str>,
    /// The asset that is bought and sold.
    pub base: Box<str>,
    /// The asset that prices are in.
    pub quote: Box<str>,
    /// The base and the quote as they were first spelled, which the classic protocol repeats.
    pub tickers: [Box<str>; 2],
    /// The grid of prices.
    pub tick: Step,
    /// The grid of quantities.
    pub lot: Step,
    /// The grid of price × quantity.
    pub notional: Step,
}

impl Market {
    pub(super) fn new(index: u32, tickers: [Box<str>; 2], tick: Step, lot: Step) -> Self {
        let [base, quote] = tickers.each_ref().map(|ticker| asset_name(ticker));
        let name = format!("{base}-{quote}").into();
        Self { index, name, base, quote, tickers, tick, lot, notional: tick.times(lot) }
    }

    /// The asset that an order on `side` pays with, and the grid that it is counted in.
    pub fn funds(&self, side: Side) -> (&str, Step) {
        match side {
            Side::Buy => (&self.quote, self.notional),
            Side::Sell => (&self.base, self.lot),
        }
    }
}
