//! The exchange's state, and how it is read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bigdecimal::BigDecimal;
use serde::{Deserialize, Serialize};

use super::ledger::Ledger;
use super::log::Log;
use super::{Id, Index, Market, Order, PairRef, PairStatus, Reason, StreamCursor};
use crate::matching::{self, Book, SelfTrade, Side};

/// Pairs, their books and every open order.
#[derive(Debug)]
pub struct Exchange {
    pub(super) position: Position,
    pub(super) pairs: Vec<Pair>,
    pub(super) names: BTreeMap<Box<str>, u32>,
    pub(super) ledger: Ledger,
    /// Each pair's next expiry, soonest first.
    pub(super) expiries: BTreeSet<(u64, u32)>,
    pub(super) log: Log,
    /// What a book said of the command in hand.
    pub(super) book_events: Vec<matching::Event>,
}

/// Where in which journal a state stands.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Position {
    pub origin: u64,
    pub sequence: u64,
    pub time_ns: u64,
    pub checksum: u32,
    pub stream_cursor: StreamCursor,
}

/// One pair and its book.
#[derive(Clone, Debug)]
pub struct Pair {
    /// Its names and grids.
    pub market: Arc<Market>,
    /// Its orders.
    pub book: Book,
    pub(super) self_trade: SelfTrade,
    /// Its entry in [`Exchange::expiries`].
    pub(super) expiry_ns: Option<u64>,
}

impl Pair {
    /// Its settings.
    pub fn status(&self) -> PairStatus {
        let (rules, state) = (self.book.rules(), self.book.state());
        PairStatus { pair: self.market.index, rules, self_trade: self.self_trade, state }
    }
}

impl Exchange {
    /// An empty exchange, whose ids all begin with `origin`.
    pub fn new(origin: u64) -> Self {
        Self {
            position: Position { origin, ..Position::default() },
            pairs: Vec::new(),
            names: BTreeMap::new(),
            ledger: Ledger::default(),
            expiries: BTreeSet::new(),
            log: Log::after(0),
            book_events: Vec::new(),
        }
    }

    /// Names the journal.
    pub fn origin(&self) -> u64 {
        self.position.origin
    }

    /// The sequence of the latest event.
    pub fn sequence(&self) -> u64 {
        self.position.sequence
    }

    /// The checksum of the latest record.
    pub fn checksum(&self) -> u32 {
        self.position.checksum
    }

    /// The last entry of the command stream that has run.
    pub fn stream_cursor(&self) -> StreamCursor {
        self.position.stream_cursor
    }

    /// How many orders are open.
    pub fn open_order_count(&self) -> usize {
        self.ledger.len()
    }

    /// When the next order expires.
    pub fn next_expiry_ns(&self) -> Option<u64> {
        self.expiries.first().map(|&(time_ns, _)| time_ns)
    }

    /// The pair that a caller names.
    #[inline]
    pub fn pair(&self, pair: &PairRef) -> Result<&Pair, Reason> {
        let index = match pair {
            PairRef::Name(name) => self.names.get(name).copied(),
            PairRef::Id(id) => id.pair_index(self.origin()),
        };
        index.and_then(|index| self.pairs.get(index as usize)).ok_or(Reason::UnknownPair)
    }

    /// Every pair, in the order that they were added.
    pub fn pairs(&self) -> &[Pair] {
        &self.pairs
    }

    /// The pairs whose names sort behind `after`, in that order.
    pub fn pairs_by_name(&self, after: &str) -> impl Iterator<Item = &Pair> {
        use std::ops::Bound::{Excluded, Unbounded};
        let behind = self.names.range::<str, _>((Excluded(after), Unbounded));
        behind.map(|(_, &index)| &self.pairs[index as usize])
    }

    /// The market of an open order.
    pub fn market(&self, order: &Order) -> &Market {
        &self.pairs[order.pair as usize].market
    }

    /// An open order.
    pub fn order(&self, id: Id) -> Option<&Order> {
        self.ledger.order(id.order_number(self.origin())?)
    }

    /// A user's oldest open orders with numbers above `after`, in one pair or in all.
    pub fn open_orders(
        &self,
        user: &str,
        pair: Option<u32>,
        after: u64,
        limit: usize,
    ) -> Vec<&Order> {
        let Some((_, account)) = self.ledger.account(&user.into()) else { return Vec::new() };
        let holdings = account.holdings.iter().filter(|it| pair.is_none_or(|pair| pair == it.pair));
        let mut orders: Vec<_> = holdings
            .flat_map(|holding| self.ledger.orders_in(holding, after).take(limit))
            .collect();
        orders.sort_by_key(|order| order.number);
        orders.truncate(limit);
        orders
    }

    /// What a user's open orders reserve, by asset. Hidden and untriggered orders count.
    pub fn open_sums(&self, user: &str) -> BTreeMap<&str, BigDecimal> {
        let mut sums = BTreeMap::<_, BigDecimal>::new();
        let holdings =
            self.ledger.account(&user.into()).into_iter().flat_map(|(_, it)| &it.holdings);
        for holding in holdings {
            for &side in Side::ALL {
                let (asset, step) = self.pairs[holding.pair as usize].market.funds(side);
                if let count @ 1.. = holding.reserved[side as usize] {
                    *sums.entry(asset).or_default() += step.value(count);
                }
            }
        }
        sums
    }

    /// The look-ups into history that are not yet in storage.
    pub fn index(&mut self) -> &mut Index {
        &mut self.log.index
    }
}
