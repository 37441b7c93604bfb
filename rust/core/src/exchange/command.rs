//! What a caller asks for. Amounts are still decimals: only the pair knows its grid.
//!
//! The journal stores these types, so their fields and variants keep their order.

use serde::{Deserialize, Serialize};

use super::{Id, Name, Reason};
use crate::decimal::{Number, Step};
use crate::matching::{SelfTrade, Side, State, TimeInForce};

/// A command, and who sent it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// The sender's own id for it: an order's `client_order_id`, or else a `request_id`.
    pub tag: Option<Name>,
    /// Whose order it is, or the only user whose orders it may touch.
    pub user: Option<Name>,
    /// How it came.
    pub source: Source,
    /// What to do.
    pub command: Command,
}

impl Request {
    /// A command that names no user.
    pub fn anonymous(command: Command, source: Source) -> Self {
        Self { command, user: None, tag: None, source }
    }

    /// What stands in the journal for this request, if it is turned away without running.
    pub(super) fn refused(&self, reason: Reason, input: String) -> Self {
        let (input, is_order) = (input.into(), self.command.is_order());
        Self { command: Command::Refuse { reason, input, is_order }, ..self.clone() }
    }

    /// The id of the pair or order that it names, if it names one by id.
    pub fn address(&self) -> Option<Id> {
        match &self.command {
            Command::Place(Place { pair: PairRef::Id(id), .. }) | Command::Cancel(id) => Some(*id),
            Command::Amend(amend) => Some(amend.order),
            _ => None,
        }
    }

    /// Whether it reaches beyond one user or one order.
    pub fn needs_admin(&self) -> bool {
        match self.command {
            Command::AddPair(_) | Command::ChangePair(_) => true,
            Command::CancelAll { .. } => self.user.is_none(),
            _ => false,
        }
    }
}

/// How a request came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    /// The sender waits for an answer.
    Call,
    /// From the command stream, which keeps it until it has run. The sender reads events.
    Stream,
    /// From pub/sub, so the engine holds the only copy.
    Channel,
}

/// One thing to do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Command {
    /// Place an order.
    Place(Place),
    /// Cancel this order.
    Cancel(Id),
    /// Change an order.
    Amend(Box<Amend>),
    /// Cancel every order that fits the request's user, `pair` and `side`.
    CancelAll { pair: Option<PairRef>, side: Option<Side> },
    /// Add a pair.
    AddPair(Box<NewPair>),
    /// Change a pair's limits or state.
    ChangePair(Box<(PairRef, PairChange)>),
    /// Close the orders whose time has come.
    Expire,
    /// Only say why `input` was not run. Its tag, if `is_order`, is a `client_order_id`.
    Refuse { reason: Reason, input: Box<str>, is_order: bool },
    /// Only say that the request has already run, with events from `first_sequence`.
    Repeat { first_sequence: u64, is_order: bool },
}

impl Command {
    /// Whether the request's tag is a `client_order_id`.
    pub fn is_order(&self) -> bool {
        match *self {
            Self::Refuse { is_order, .. } | Self::Repeat { is_order, .. } => is_order,
            _ => matches!(self, Self::Place(_)),
        }
    }
}

/// A pair, as a caller names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PairRef {
    /// In upper case.
    Name(Box<str>),
    /// As the classic protocol does.
    Id(Id),
}

/// A new order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// Where it trades.
    pub pair: PairRef,
    /// Buy or sell.
    pub side: Side,
    /// `None` for a market order.
    pub price: Option<Number>,
    /// In the base asset.
    pub quantity: Number,
    /// What becomes of the part that cannot trade at once.
    pub time_in_force: TimeInForce,
    /// `None` takes the pair's default.
    pub self_trade: Option<SelfTrade>,
    /// `None` for a plain order.
    pub terms: Option<Box<PlaceTerms>>,
}

/// An order's options, as [`crate::matching::Options`] describes them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "described by `Options`")]
pub struct PlaceTerms {
    pub post_only: bool,
    pub expires_at_ns: Option<u64>,
    pub display: Option<Number>,
    pub stop_price: Option<Number>,
    pub worst_price: Option<Number>,
    pub spend_cap: Option<Number>,
}

/// A change to an open order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amend {
    /// Which one.
    pub order: Id,
    /// The new limit price.
    pub price: Option<Number>,
    /// The new total, fills included, so that a fill in flight cannot enlarge the order.
    pub quantity: Option<Number>,
}

/// A pair to add.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewPair {
    /// The base and the quote.
    pub tickers: [Box<str>; 2],
    /// The grid of prices.
    #[serde(deserialize_with = "Step::deserialize_checked")]
    pub tick: Step,
    /// The grid of quantities.
    #[serde(deserialize_with = "Step::deserialize_checked")]
    pub lot: Step,
    /// Where it differs from an open pair with no limits that allows self-trades.
    pub settings: PairChange,
}

/// Settings of a pair. `None` leaves one as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PairChange {
    /// The smallest order.
    pub min_quantity: Option<Number>,
    /// The largest order.
    pub max_quantity: Option<Number>,
    /// `Some(None)` removes the band.
    pub price_band_bps: Option<Option<u32>>,
    /// For orders that do not choose.
    pub self_trade: Option<SelfTrade>,
    /// Which commands it accepts.
    pub state: Option<State>,
}
