//! The commands on pairs.

use std::sync::Arc;

use super::{Amount, Event, Exchange, Market, NewPair, Pair, PairChange, PairRef, Reason};
use crate::matching::{self, Book, Rules, SelfTrade};

impl Exchange {
    pub(super) fn add_pair(&mut self, new: &NewPair) -> Result<(), Reason> {
        let market = Market::new(self.pairs.len() as u32, new.tickers.clone(), new.tick, new.lot);
        if self.names.contains_key(&market.name) {
            return Err(Reason::PairExists);
        }
        let mut pair = Pair::new(Arc::new(market), Book::new(), SelfTrade::Allow);
        pair.change(&new.settings, &mut self.book_events)?;
        self.log.emit(Event::PairAdded(Box::new(pair.status())));
        self.list(pair);
        Ok(())
    }

    pub(super) fn change_pair(
        &mut self,
        pair: &PairRef,
        change: &PairChange,
    ) -> Result<(), Reason> {
        let index = self.pair(pair)?.market.index;
        let pair = &mut self.pairs[index as usize];
        pair.change(change, &mut self.book_events)?;
        self.log.emit(Event::PairChanged(Box::new(pair.status())));
        self.follow_book(index);
        Ok(())
    }

    pub(super) fn list(&mut self, pair: Pair) {
        let index = self.pairs.len() as u32;
        self.names.insert(pair.market.name.clone(), index);
        self.pairs.push(pair);
        self.schedule_expiry(index);
    }
}

impl Pair {
    pub(super) fn new(market: Arc<Market>, book: Book, self_trade: SelfTrade) -> Self {
        Self { market, book, self_trade, expiry_ns: None }
    }

    fn change(
        &mut self,
        change: &PairChange,
        sink: &mut Vec<matching::Event>,
    ) -> Result<(), Reason> {
        let old = self.book.rules();
        let lots = |quantity| Amount::Quantity.count_some(quantity, self.market.lot);
        self.book.set_rules(Rules {
            min_quantity: lots(change.min_quantity)?.unwrap_or(old.min_quantity),
            max_quantity: lots(change.max_quantity)?.unwrap_or(old.max_quantity),
            price_band_bps: change.price_band_bps.unwrap_or(old.price_band_bps),
        })?;
        self.self_trade = change.self_trade.unwrap_or(self.self_trade);
        if let Some(state) = change.state {
            self.book.set_state(state, sink);
        }
        Ok(())
    }
}
