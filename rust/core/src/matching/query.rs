//! Reading a book.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::ladder::Level;
use super::store::Lane;
use super::{Book, Order, Rules, Side, State};

/// A resting order or a parked stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenOrder {
    /// Its `quantity` is what is still open. It has a `stop_price` only until it is triggered.
    pub order: Order,
    /// The lots that show in the depth.
    pub visible: u64,
}

/// What shows at one price.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DepthLevel {
    /// In ticks.
    pub price: u64,
    /// Visible lots.
    pub quantity: u128,
    /// How many orders they belong to.
    pub orders: u32,
}

impl From<&Level> for DepthLevel {
    fn from(level: &Level) -> Self {
        Self { price: level.price, quantity: level.visible, orders: level.orders }
    }
}

/// What is ahead of an order at its own price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueuePlace {
    /// How many orders.
    pub orders_ahead: u32,
    /// The lots that must trade first. Hidden ones do not count, since they refill at the back.
    pub quantity_ahead: u128,
}

/// What a market order would get.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    /// The lots available, up to those asked for.
    pub quantity: u64,
    /// Their cost, in ticks × lots.
    pub cost: u128,
    /// The last price reached.
    pub worst_price: Option<u64>,
}

impl Book {
    /// How many orders are open, parked stops included.
    pub fn len(&self) -> usize {
        self.store.len()
    }

    /// Whether no order is open.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The limits on incoming orders.
    pub fn rules(&self) -> Rules {
        self.rules
    }

    /// Which commands the book accepts.
    pub fn state(&self) -> State {
        self.state
    }

    /// The price of the latest trade.
    pub fn last_price(&self) -> Option<u64> {
        self.last_price
    }

    /// The latest time given to [`Book::expire`], at first 0.
    pub fn now(&self) -> u64 {
        self.now
    }

    /// When the next order expires.
    #[inline]
    pub fn next_expiry(&self) -> Option<u64> {
        self.store.first_expiry().map(|(time, _)| time)
    }

    /// The prices allowed now, if there is a band and a last trade.
    #[inline(always)]
    pub fn price_band(&self) -> Option<RangeInclusive<u64>> {
        self.rules.band(self.last_price)
    }

    /// The best level of a side.
    #[inline]
    pub fn best(&self, side: Side) -> Option<DepthLevel> {
        self.store.ladder(Lane::resting(side)).best().map(DepthLevel::from)
    }

    /// The levels of a side, best first.
    pub fn depth(&self, side: Side) -> impl Iterator<Item = DepthLevel> {
        self.store.ladder(Lane::resting(side)).iter().map(DepthLevel::from)
    }

    /// The visible lots at one price.
    pub fn visible_at(&self, side: Side, price: u64) -> u128 {
        self.store.ladder(Lane::resting(side)).get(price).map_or(0, |level| level.visible)
    }

    /// Asks for the memory that cancelling these orders would touch.
    #[inline]
    pub fn prefetch(&self, ids: &[u64]) {
        self.store.prefetch(ids);
    }

    /// One open order.
    pub fn order(&self, id: u64) -> Option<OpenOrder> {
        self.store.find(id).map(|slot| self.store.order(slot))
    }

    /// Every open order: bids, asks, buy stops, then sell stops, each in order of priority.
    pub fn orders(&self) -> impl Iterator<Item = OpenOrder> {
        let levels = Lane::ALL.into_iter().flat_map(|lane| self.store.ladder(lane).iter());
        levels.flat_map(|level| self.store.queue(level)).map(|slot| self.store.order(slot))
    }

    /// An order's place at its price, or a parked stop's at its stop price.
    pub fn queue_place(&self, id: u64) -> Option<QueuePlace> {
        let slot = self.store.find(id)?;
        let mut place = QueuePlace::default();
        for ahead in self.store.queue(self.store.level_of(slot)).take_while(|&it| it != slot) {
            place.orders_ahead += 1;
            place.quantity_ahead += u128::from(self.store.node(ahead).visible);
        }
        Some(place)
    }

    /// What taking `quantity` lots as a `side` order would cost. Hidden lots count, and the price
    /// band does not.
    pub fn cost_to_fill(&self, side: Side, quantity: u64) -> Cost {
        let mut total = Cost::default();
        for level in self.store.ladder(Lane::resting(side.opposite())).iter() {
            let lots = (level.visible + level.hidden).min((quantity - total.quantity).into());
            if lots == 0 {
                break;
            }
            total.quantity += lots as u64;
            total.cost += lots * u128::from(level.price);
            total.worst_price = Some(level.price);
        }
        total
    }
}
