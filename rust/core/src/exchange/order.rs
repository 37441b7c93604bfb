//! An accepted order, and the funds that it holds back.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::matching::{SelfTrade, Side, TimeInForce};

/// An id that a user chose. A short one needs no allocation, and a long one is shared.
pub type Name = smol_str::SmolStr;

/// An order at one moment of its life, in ticks and lots.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order<Text = Name> {
    /// The sequence at which it was accepted.
    pub number: u64,
    /// The index of its pair.
    pub pair: u32,
    /// Whose it is.
    pub user: Text,
    /// The user's own id for it.
    pub client_id: Option<Text>,
    /// When it was accepted.
    pub time_ns: u64,
    /// Buy or sell.
    pub side: Side,
    /// What becomes of the part that cannot trade at once.
    pub time_in_force: TimeInForce,
    /// What happens when it meets a resting order of the same user.
    pub self_trade: SelfTrade,
    /// Where it is.
    pub stage: Stage,
    /// `None` for a market order.
    pub price: Option<u64>,
    /// The total, fills included.
    pub quantity: u64,
    /// Lots traded.
    pub filled: u64,
    /// What they cost, in ticks × lots.
    pub cost: u128,
    /// `None` for a plain order.
    pub terms: Option<Arc<Terms>>,
}

/// An order as it is read from a record. Its names were checked to be UTF-8 when that was opened.
pub type OrderView<'a> = Order<&'a [u8]>;

/// Where an order is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Matching as a taker.
    Arriving,
    /// A stop that waits.
    Untriggered,
    /// In the book.
    Resting,
    /// Matching as a taker again, after an amend cost it its place.
    Moving,
}

impl Stage {
    /// In the order that the journal numbers them.
    pub(super) const ALL: &[Self] =
        &[Self::Arriving, Self::Untriggered, Self::Resting, Self::Moving];
}

/// An order's options, as [`crate::matching::Options`] describes them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "described by `Options`")]
pub struct Terms {
    pub post_only: bool,
    pub expires_at_ns: Option<u64>,
    pub display: Option<u64>,
    pub stop_price: Option<u64>,
    pub worst_price: Option<u64>,
    pub spend_cap: Option<u128>,
}

impl Order {
    /// As a record would hold it.
    pub fn view(&self) -> OrderView<'_> {
        self.clone().with_names(self.user.as_bytes(), self.client_id.as_deref().map(str::as_bytes))
    }
}

impl OrderView<'_> {
    /// A copy that owns its names, if they are UTF-8.
    pub(super) fn to_order(&self) -> Option<Order> {
        let name = |bytes| str::from_utf8(bytes).map(Name::new);
        let client_id = self.client_id.map(name).transpose().ok()?;
        Some(self.clone().with_names(name(self.user).ok()?, client_id))
    }
}

impl<Text> Order<Text> {
    /// Lots not yet traded.
    pub fn open(&self) -> u64 {
        self.quantity.saturating_sub(self.filled)
    }

    /// The most that it can still take from its user: lots for a sell, ticks × lots for a buy.
    /// A market buy with no bound never stays open, and reserves nothing.
    #[inline]
    pub fn reserved(&self) -> u128 {
        match self.spend_cap() {
            Some(cap) => cap.saturating_sub(self.cost),
            None => self.reserved_per_lot() * u128::from(self.open()),
        }
    }

    /// By how much a fill lowers [`Order::reserved`].
    #[inline]
    pub fn released_by_fill(&self, price: u64, quantity: u64) -> u128 {
        let per_lot = self.spend_cap().map_or(self.reserved_per_lot(), |_| price.into());
        per_lot * u128::from(quantity)
    }

    /// Its price, if it shows in the book.
    pub fn resting_price(&self) -> Option<u64> {
        self.price.filter(|_| self.stage == Stage::Resting)
    }

    /// The same order, with its names held in another way.
    fn with_names<T>(self, user: T, client_id: Option<T>) -> Order<T> {
        let Self { number, pair, time_ns, side, time_in_force, self_trade, stage, .. } = self;
        let Self { price, quantity, filled, cost, terms, .. } = self;
        Order {
            number,
            pair,
            user,
            client_id,
            time_ns,
            side,
            time_in_force,
            self_trade,
            stage,
            price,
            quantity,
            filled,
            cost,
            terms,
        }
    }

    fn spend_cap(&self) -> Option<u128> {
        self.terms.as_ref()?.spend_cap
    }

    fn reserved_per_lot(&self) -> u128 {
        match self.side {
            Side::Buy => {
                self.price.or_else(|| self.terms.as_ref()?.worst_price).unwrap_or(0).into()
            }
            Side::Sell => 1,
        }
    }
}
