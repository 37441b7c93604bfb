//! What a caller asks for, and which combinations make sense.

use std::borrow::Borrow;

use serde::{Deserialize, Serialize};

use super::{AMOUNT_MAX, ICEBERG_SLICES_MAX, Refusal, coded_enum};

coded_enum! {
    /// Which way an order trades.
    Side {
        /// A bid.
        Buy = "buy",
        /// An ask.
        Sell = "sell",
    }
}

impl Side {
    /// The side that this one trades with.
    #[inline]
    pub const fn opposite(self) -> Self {
        match self {
            Self::Buy => Self::Sell,
            Self::Sell => Self::Buy,
        }
    }
}

coded_enum! {
    /// What becomes of the part of an order that cannot trade at once.
    #[derive(Default)]
    TimeInForce {
        /// It rests until it is cancelled or expires. A market order never rests.
        #[default]
        Gtc = "gtc",
        /// It is cancelled.
        Ioc = "ioc",
        /// The whole order is cancelled, and nothing trades.
        Fok = "fok",
    }
}

coded_enum! {
    /// What happens when an incoming order meets a resting one of the same owner.
    #[derive(Default)]
    SelfTrade {
        /// They trade.
        #[default]
        Allow = "allow",
        /// The rest of the incoming order is cancelled.
        CancelTaker = "cancel_taker",
        /// The resting order is cancelled, and matching goes on.
        CancelMaker = "cancel_maker",
        /// Both are cancelled.
        CancelBoth = "cancel_both",
    }
}

/// All that a plain order leaves unsaid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    /// Whose order it is.
    pub owner: Option<u64>,
    /// Applies when this order is the taker. Any mode but `Allow` needs an owner.
    pub self_trade: SelfTrade,
    /// Refuse the order rather than let it trade on arrival.
    pub post_only: bool,
    /// Good till date: the order closes when the book's clock reaches this time.
    pub expires_at: Option<u64>,
    /// Iceberg: the most that shows at a time.
    pub display: Option<u64>,
    /// Stop: wait for a trade at or above this price (a buy), or at or below it (a sell).
    pub stop_price: Option<u64>,
    /// A market order trades at no worse a price.
    pub worst_price: Option<u64>,
    /// A market buy spends no more, in ticks × lots.
    pub spend_cap: Option<u128>,
}

impl Options {
    /// No option set.
    pub const NONE: Self = Self {
        owner: None,
        self_trade: SelfTrade::Allow,
        post_only: false,
        expires_at: None,
        display: None,
        stop_price: None,
        worst_price: None,
        spend_cap: None,
    };
}

/// [`Options::NONE`] as a type: code for an `Order<Plain>` compiles without any option's checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Plain;

impl Borrow<Options> for Plain {
    #[inline(always)]
    fn borrow(&self) -> &Options {
        &Options::NONE
    }
}

/// An order, with either [`Options`] or [`Plain`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order<O = Options> {
    /// Unique among the book's open orders.
    pub id: u64,
    /// Buy or sell.
    pub side: Side,
    /// The limit price, or `None` for a market order.
    pub price: Option<u64>,
    /// Lots to trade.
    pub quantity: u64,
    /// What becomes of the part that cannot trade at once.
    pub time_in_force: TimeInForce,
    /// The rest.
    pub options: O,
}

impl Order<Plain> {
    /// A good-till-cancelled limit order.
    #[inline]
    pub const fn limit(id: u64, side: Side, price: u64, quantity: u64) -> Self {
        Self { price: Some(price), ..Self::market(id, side, quantity) }
    }

    /// A market order.
    #[inline]
    pub const fn market(id: u64, side: Side, quantity: u64) -> Self {
        Self { id, side, price: None, quantity, time_in_force: TimeInForce::Gtc, options: Plain }
    }

    /// The same order with options.
    #[inline]
    pub const fn with(self, options: Options) -> Order {
        let Self { id, side, price, quantity, time_in_force, options: Plain } = self;
        Order { id, side, price, quantity, time_in_force, options }
    }
}

impl<O: Borrow<Options>> Order<O> {
    /// Whether the part that cannot trade at once joins the book.
    #[inline(always)]
    pub fn can_rest(&self) -> bool {
        self.price.is_some() && self.time_in_force == TimeInForce::Gtc
    }

    /// Checks all that does not depend on a book.
    #[inline(always)]
    pub(super) fn validate(&self) -> Result<(), Refusal> {
        use Refusal::*;
        let options = self.options.borrow();
        let in_range = |amount| (1..=AMOUNT_MAX).contains(&amount);
        let (is_market, is_stop) = (self.price.is_none(), options.stop_price.is_some());

        InvalidQuantity.unless(in_range(self.quantity))?;
        InvalidPrice.unless(self.price.is_none_or(in_range))?;
        InvalidStopPrice.unless(options.stop_price.is_none_or(in_range))?;
        InvalidWorstPrice.unless(options.worst_price.is_none_or(|it| is_market && in_range(it)))?;
        let is_market_buy = is_market && self.side == Side::Buy;
        InvalidSpendCap.unless(options.spend_cap.is_none_or(|cap| is_market_buy && cap > 0))?;
        InvalidPostOnly.unless(!options.post_only || (self.can_rest() && !is_stop))?;
        InvalidExpiry.unless(options.expires_at.is_none() || self.can_rest() || is_stop)?;
        if let Some(display) = options.display {
            InvalidDisplay.unless(self.can_rest() && in_range(display))?;
            TooManySlices.unless(self.quantity.div_ceil(display) <= ICEBERG_SLICES_MAX)?;
        }
        OwnerRequired.unless(options.self_trade == SelfTrade::Allow || options.owner.is_some())
    }
}
