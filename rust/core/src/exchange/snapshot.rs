//! The whole state as bytes, so that recovery need not replay the whole journal.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ledger::Shelf;
use super::log::Log;
use super::record::SEQUENCE_MAX;
use super::seal::{put, seal, take, unseal};
use super::state::Position;
use super::{Damaged, Exchange, Market, OrderView, Pair};
use crate::matching::{Book, SelfTrade};

/// The state at one moment. Taking it copies the books and only borrows the orders; the slow part,
/// [`Frozen::encode`], can then run on another thread while matching goes on.
#[derive(Debug)]
pub struct Frozen {
    position: Position,
    pairs: Vec<Pair>,
    shelves: Vec<Shelf>,
}

/// A snapshot is a position, a list of these, and the open orders, oldest first.
#[derive(Serialize, Deserialize)]
struct StoredPair<'a> {
    market: Arc<Market>,
    self_trade: SelfTrade,
    #[serde(serialize_with = "as_bytes")]
    book: &'a [u8],
}

fn as_bytes<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

impl Frozen {
    /// The snapshot. Equal states give equal bytes.
    pub fn encode(&self) -> Vec<u8> {
        let books: Vec<_> = self.pairs.iter().map(|pair| pair.book.snapshot()).collect();
        let pairs: Vec<_> = (self.pairs.iter().zip(&books))
            .map(|(it, book)| StoredPair {
                market: it.market.clone(),
                self_trade: it.self_trade,
                book,
            })
            .collect();
        let mut orders: Vec<_> = self.shelves.iter().flat_map(|shelf| shelf.iter()).collect();
        orders.sort_by_cached_key(|&(&number, _)| number);
        let orders: Vec<_> = orders.into_iter().map(|(_, order)| order).collect();
        seal(64 * orders.len(), |data| put(&(self.position, pairs, orders), data)).0
    }
}

impl Exchange {
    /// The state as it is now.
    pub fn freeze(&self) -> Frozen {
        let (pairs, shelves) = (self.pairs.clone(), self.ledger.shelves.clone());
        Frozen { position: self.position, pairs, shelves }
    }

    /// The state that a snapshot holds.
    pub fn restore(snapshot: &[u8]) -> Result<Self, Damaged> {
        let ((position, pairs, order_count), mut rest) =
            take::<(Position, Vec<StoredPair>, usize)>(unseal(snapshot)?.0)?;
        let log = Log::after(position.sequence.min(SEQUENCE_MAX));
        let mut exchange = Self { position, log, ..Self::new(0) };
        for StoredPair { market, self_trade, book } in pairs {
            if market.index as usize != exchange.pairs.len() {
                return Err(Damaged::Contents);
            }
            exchange.list(Pair::new(market, Book::restore(book)?, self_trade));
        }
        let in_books: usize = exchange.pairs.iter().map(|pair| pair.book.len()).sum();
        exchange.ledger.reserve(in_books);
        let mut previous = 0;
        for _ in 0..order_count {
            let order: OrderView;
            (order, rest) = take(rest)?;
            if std::mem::replace(&mut previous, order.number) >= order.number {
                return Err(Damaged::Contents);
            }
            exchange.restore_order(order).ok_or(Damaged::Contents)?;
        }
        let is_sound = rest.is_empty() && in_books == order_count && previous <= position.sequence;
        is_sound.then_some(exchange).ok_or(Damaged::Contents)
    }

    fn restore_order(&mut self, order: OrderView) -> Option<()> {
        let book = &self.pairs.get(order.pair as usize)?.book;
        let (user, owner) = match self.ledger.account(order.user) {
            Some((shared, account)) => {
                account.reserved(order.pair, order.side).checked_add(order.reserved())?;
                (shared.clone(), account.owner)
            }
            None => (order.user.into(), book.order(order.number)?.order.options.owner?),
        };
        let client_id = order.client_id.map(Arc::from);
        self.ledger.insert(order.with_names(user, client_id), owner);
        Some(())
    }
}
