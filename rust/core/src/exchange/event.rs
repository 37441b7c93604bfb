//! What happened. An event carries its orders whole, so it can be read with no other state.

use std::borrow::Borrow;

use serde::{Deserialize, Serialize};

use super::{Order, OrderView, Reason};
use crate::matching::{CloseReason, Rules, SelfTrade, Side, State, coded_enum};

/// One step in the exchange's history. Every `Accepted` order gets exactly one `Closed`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Event<O> {
    /// A new order passed every check.
    Accepted(O),
    /// The order joined the book, for the first time or `again`.
    Rested { order: O, again: bool },
    /// The stop order now runs.
    Triggered(O),
    /// The order changed from `before`.
    Amended { order: O, before: O, kept_place: bool },
    /// Two orders traded.
    Trade(Trade<O>),
    /// The order is done.
    Closed(O, CloseReason),
    /// The request changed nothing.
    Rejected(Reason),
    /// The request had run before, with events from this sequence.
    Repeated(u64),
    /// A cancel-all ended, having closed this many orders.
    CancelledAll(u64),
    /// A pair was added.
    PairAdded(Box<PairStatus>),
    /// A pair's settings changed.
    PairChanged(Box<PairStatus>),
}

coded_enum! {
    /// The variants of [`Event`]. The journal stores their positions, so they keep their order.
    #[expect(missing_docs, reason = "described by `Event`")]
    Kind {
        Accepted = "order_accepted",
        Rested = "order_rested",
        Triggered = "order_triggered",
        Amended = "order_amended",
        Trade = "trade",
        Closed = "order_closed",
        Rejected = "command_rejected",
        Repeated = "command_repeated",
        CancelledAll = "orders_cancelled",
        PairAdded = "pair_added",
        PairChanged = "pair_updated",
    }
}

/// An event as it is read from a record.
pub type EventView<'a> = Event<OrderView<'a>>;

/// A fill, with both orders as it left them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trade<O> {
    /// The order that bought.
    pub buyer: O,
    /// The order that sold.
    pub seller: O,
    /// In ticks.
    pub price: u64,
    /// In lots.
    pub quantity: u64,
    /// The side of the incoming order; the buyer's in an auction.
    pub taker_side: Side,
    /// Whether an auction's uncrossing made it.
    pub auction: bool,
}

/// A pair's settings. The journal stores these fields, so they keep their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PairStatus {
    /// The pair's index.
    pub pair: u32,
    /// Its limits.
    pub rules: Rules,
    /// For orders that do not choose.
    pub self_trade: SelfTrade,
    /// Which commands it accepts.
    pub state: State,
}

impl<O> Event<O> {
    /// Which variant it is.
    #[inline(always)]
    pub fn kind(&self) -> Kind {
        match self {
            Self::Accepted(_) => Kind::Accepted,
            Self::Rested { .. } => Kind::Rested,
            Self::Triggered(_) => Kind::Triggered,
            Self::Amended { .. } => Kind::Amended,
            Self::Trade(_) => Kind::Trade,
            Self::Closed(..) => Kind::Closed,
            Self::Rejected(_) => Kind::Rejected,
            Self::Repeated(_) => Kind::Repeated,
            Self::CancelledAll(_) => Kind::CancelledAll,
            Self::PairAdded(_) => Kind::PairAdded,
            Self::PairChanged(_) => Kind::PairChanged,
        }
    }

    /// The orders that it concerns, as it left them.
    #[inline]
    pub fn orders(&self) -> impl Iterator<Item = &O> {
        let (first, second) = match self {
            Self::Accepted(order)
            | Self::Rested { order, .. }
            | Self::Triggered(order)
            | Self::Amended { order, .. }
            | Self::Closed(order, _) => (Some(order), None),
            Self::Trade(trade) => (Some(&trade.buyer), Some(&trade.seller)),
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// The index of the pair that it concerns.
    #[inline]
    pub fn pair<Text>(&self) -> Option<u32>
    where
        O: Borrow<Order<Text>>,
    {
        match self {
            Self::PairAdded(status) | Self::PairChanged(status) => Some(status.pair),
            _ => self.orders().next().map(|order| order.borrow().pair),
        }
    }
}

impl EventView<'_> {
    /// The levels whose visible size it may have changed.
    pub fn levels(&self) -> impl Iterator<Item = (Side, u64)> {
        let before = if let Self::Amended { before, .. } = self { Some(before) } else { None };
        self.orders().chain(before).filter_map(|order| Some((order.side, order.resting_price()?)))
    }
}
