//! From events to JSON.

use super::views::{add_options, add_settings};
use super::{TIME_SIZE, time};
use crate::exchange::{
    Command, Entry, Event, EventView, Id, Kind, Market, OrderView, Record, Trade,
};
use crate::wire::json::{Members, Value, decimal, document, message, object, word};
use crate::wire::resp::Arguments;

/// Which events a reader wants. The default is all of them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Filter<'a> {
    /// Only those of this user's orders and requests.
    pub user: Option<&'a str>,
    /// Only those of the pair with this name, in upper case.
    pub pair: Option<&'a str>,
    /// Only trades.
    pub trades: bool,
}

impl Filter<'_> {
    /// The events of `record` behind the sequence `after` that are wanted.
    pub fn entries(self, record: &Record, after: u64) -> impl Iterator<Item = Entry<'_>> {
        let is_of_kind = move |kind| !self.trades || kind == Kind::Trade;
        record.entries_where(after.saturating_add(1)..=u64::MAX, is_of_kind).filter(move |entry| {
            let concerns = |user: &str| entry.users().any(|it| it == user.as_bytes());
            let is_in =
                |name| entry.event.pair().is_some_and(|it| &*record.market(it).name == name);
            self.user.is_none_or(concerns) && self.pair.is_none_or(is_in)
        })
    }
}

/// Spells the events of one record.
#[derive(Debug)]
pub struct Writer<'a> {
    record: &'a Record,
    time: [u8; TIME_SIZE],
}

impl<'a> Writer<'a> {
    /// A writer for the events of `record`.
    pub fn new(record: &'a Record) -> Self {
        Self { record, time: time(record.time_ns()) }
    }

    /// The event, whole.
    pub fn event(&self, entry: &Entry) -> Vec<u8> {
        document(self.value(entry))
    }

    /// A trade without its users and orders. Other events are not public.
    pub fn public_trade(&self, entry: &Entry) -> Option<Vec<u8>> {
        let Event::Trade(trade) = &entry.event else { return None };
        Some(document(object(|it| {
            self.add_head(it, entry);
            add_trade(it, self.record.market(trade.buyer.pair), trade);
        })))
    }

    /// Adds a sequence and an event, in turn, for the events in `after + 1..=through`.
    pub fn stream_entries(&self, after: u64, through: u64, out: &mut Arguments) {
        for entry in self.record.entries_where(after + 1..=through, |_| true) {
            out.push_number(entry.sequence);
            out.push_json(self.value(&entry));
        }
    }

    #[inline(always)]
    pub(super) fn value(&self, entry: &Entry) -> impl Value {
        object(move |it| {
            self.add_head(it, entry);
            match entry.event.pair() {
                Some(pair) => self.add_change(it, self.record.market(pair), &entry.event),
                None => add_notice(it, entry),
            }
            it.add_some("request_id", entry.request_id());
        })
    }

    #[inline(always)]
    fn add_head(&self, it: &mut Members, &Entry { sequence, ref event, .. }: &Entry) {
        let kind = event.kind().code();
        it.add("sequence", sequence).add("event", word(kind)).add("time", word(self.time));
    }

    /// An event that changed a pair or its orders.
    fn add_change(&self, it: &mut Members, market: &Market, event: &EventView) {
        let lots = |count: u64| decimal(market.lot, count);
        if let Event::Trade(trade) = event {
            add_trade(it, market, trade);
            it.add("base", &*market.base).add("quote", &*market.quote);
            it.add("buyer", self.party(market, trade, &trade.buyer));
            it.add("seller", self.party(market, trade, &trade.seller));
            return;
        }
        if let Some(order) = event.orders().next() {
            it.add("pair", &*market.name);
            self.add_ids(it, order);
            it.add("side", word(order.side.code()));
            it.add_some("price", order.price.map(|price| decimal(market.tick, price)));
        }
        match event {
            Event::Accepted(order) => {
                it.add("quantity", lots(order.quantity));
                add_options(it, market, order);
                it.add("reserved", funds(market, order, order.reserved()));
            }
            Event::Rested { order, .. } | Event::Triggered(order) => {
                it.add("open_quantity", lots(order.open()));
            }
            Event::Amended { order, before, kept_place } => {
                let (old, new) = (before.reserved(), order.reserved());
                it.add("quantity", lots(order.quantity))
                    .add("open_quantity", lots(order.open()))
                    .add("kept_place", *kept_place)
                    .add("reserved", funds(market, order, new.saturating_sub(old)))
                    .add("released", funds(market, order, old.saturating_sub(new)));
            }
            Event::Closed(order, reason) => {
                it.add("reason", word(reason.code()))
                    .add("filled_quantity", lots(order.filled))
                    .add("released", funds(market, order, order.reserved()));
            }
            Event::PairAdded(status) | Event::PairChanged(status) => {
                add_settings(it, self.record.origin(), market, status);
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn add_ids(&self, it: &mut Members, order: &OrderView) {
        it.add("order_id", Id::order(self.record.origin(), order.number))
            .add("user_id", order.user)
            .add_some("client_order_id", order.client_id);
    }

    fn party(&self, market: &Market, trade: &Trade<OrderView>, order: &OrderView) -> impl Value {
        object(move |it| {
            self.add_ids(it, order);
            let released = order.released_by_fill(trade.price, trade.quantity);
            it.add("open_quantity", decimal(market.lot, order.open()));
            it.add("released", funds(market, order, released));
        })
    }
}

/// An event that only tells the sender what became of a request.
fn add_notice(it: &mut Members, entry: &Entry) {
    let request = entry.request();
    it.add_some("user_id", request.user.as_deref());
    if request.command.is_order() {
        it.add_some("client_order_id", request.tag.as_deref());
    } else {
        it.add_some("order_id", request.address());
    }
    match &entry.event {
        Event::Rejected(reason) => {
            it.add("reason", word(reason.code())).add("message", message(reason))
        }
        Event::Repeated(first_sequence) => it.add("first_sequence", *first_sequence),
        Event::CancelledAll(count) => it.add("count", *count),
        _ => it,
    };
    if let Command::Refuse { input, .. } = &request.command {
        it.add_some("input", Some(&**input).filter(|input| !input.is_empty()));
    }
}

fn add_trade(it: &mut Members, market: &Market, trade: &Trade<OrderView>) {
    let amount = u128::from(trade.price) * u128::from(trade.quantity);
    it.add("pair", &*market.name)
        .add("price", decimal(market.tick, trade.price))
        .add("quantity", decimal(market.lot, trade.quantity))
        .add("amount", decimal(market.notional, amount))
        .add("taker_side", word(trade.taker_side.code()))
        .add("auction", trade.auction);
}

#[inline(always)]
fn funds(market: &Market, order: &OrderView, count: u128) -> impl Value {
    let (asset, step) = market.funds(order.side);
    object(move |it| {
        it.add("asset", asset).add("amount", decimal(step, count));
    })
}
