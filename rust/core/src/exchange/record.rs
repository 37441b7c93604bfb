//! The unit of the journal: a batch of requests with their events.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::seal::{seal, unseal};
use super::{Damaged, Event, Market, Request};

/// Goes up when the same requests would give other events. A release must then keep the older
/// rules for the records that name them, because recorded events are the truth.
pub(super) const RULES_VERSION: u8 = 1;

/// Far beyond any real history, and low enough for ids, SQLite and Lua to hold exactly.
const SEQUENCE_MAX: u64 = 1 << 53;

/// The id of an entry in a Redis stream.
pub type StreamCursor = (u64, u64);

/// A record, checked, with the bytes that it is stored as.
#[derive(Debug)]
pub struct Record {
    pub(super) contents: Contents,
    data: Vec<u8>,
    checksum: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Contents {
    pub head: Head,
    /// Those that the events mention, by index.
    pub markets: Vec<Arc<Market>>,
    pub requests: Vec<Request>,
    /// For each request, how many events there are up to the end of its own.
    pub ends: Vec<u32>,
    pub events: Vec<Event>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Head {
    pub rules: u8,
    pub origin: u64,
    pub first_sequence: u64,
    pub time_ns: u64,
    /// Chains the records, so that one from another history cannot take a place in this one.
    pub previous_checksum: u32,
    pub stream_cursor: Option<StreamCursor>,
}

/// An event in its setting.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// Its place in the history.
    pub sequence: u64,
    /// What happened.
    pub event: &'a Event,
    /// What caused it.
    pub request: &'a Request,
}

impl<'a> Entry<'a> {
    /// Those whose orders it concerns, or else whose request it answers.
    pub fn users(self) -> impl Iterator<Item = &'a str> {
        let sender = self.request.user.as_deref().filter(|_| self.event.pair().is_none());
        self.event.orders().map(|order| &*order.user).chain(sender)
    }
}

impl Record {
    pub(super) fn new(contents: Contents) -> Self {
        let (data, checksum) = seal(&contents, 96 * (contents.events.len() + 1));
        Self { contents, data, checksum }
    }

    /// Checks and opens a stored record.
    pub fn decode(data: Vec<u8>) -> Result<Self, Damaged> {
        let (contents, rest, checksum) = unseal::<Contents>(&data)?;
        let Contents { head, requests, ends, events, markets } = &contents;
        let has_market = |pair| markets.binary_search_by_key(&pair, |it| it.index).is_ok();
        let is_sound = rest.is_empty()
            && (1..SEQUENCE_MAX).contains(&head.first_sequence)
            && ends.len() == requests.len()
            && ends.first().is_some_and(|&end| end > 0)
            && ends.is_sorted_by(|earlier, later| earlier < later)
            && ends.last().is_some_and(|&end| end as usize == events.len())
            && events.iter().filter_map(Event::pair).all(has_market)
            && events.iter().flat_map(Event::orders).all(|order| has_market(order.pair));
        is_sound.then_some(Self { contents, data, checksum }).ok_or(Damaged::Contents)
    }

    /// The bytes to store.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// The checksum of those bytes.
    pub fn checksum(&self) -> u32 {
        self.checksum
    }

    /// The checksum of the record before it.
    pub fn previous_checksum(&self) -> u32 {
        self.contents.head.previous_checksum
    }

    /// Names the journal.
    pub fn origin(&self) -> u64 {
        self.contents.head.origin
    }

    /// When the batch ran.
    pub fn time_ns(&self) -> u64 {
        self.contents.head.time_ns
    }

    /// The sequence of its first event.
    pub fn first_sequence(&self) -> u64 {
        self.contents.head.first_sequence
    }

    /// The sequence of its last event.
    pub fn last_sequence(&self) -> u64 {
        self.first_sequence() + self.contents.events.len() as u64 - 1
    }

    /// The market of a pair that one of its events mentions.
    #[inline]
    pub fn market(&self, pair: u32) -> &Market {
        let markets = &self.contents.markets;
        let found = markets.binary_search_by_key(&pair, |market| market.index);
        &markets[found.expect("a record holds the markets of its events")]
    }

    /// The markets that its events mention.
    pub fn markets(&self) -> impl Iterator<Item = &Market> {
        self.contents.markets.iter().map(|market| &**market)
    }

    /// Its requests.
    pub fn requests(&self) -> &[Request] {
        &self.contents.requests
    }

    /// Its events behind the sequence `after`.
    pub fn entries(&self, after: u64) -> impl Iterator<Item = Entry<'_>> {
        let Contents { requests, ends, events, .. } = &self.contents;
        let skipped = after.saturating_sub(self.first_sequence() - 1).min(events.len() as u64);
        let mut cause = ends.partition_point(|&end| u64::from(end) <= skipped);
        events.iter().enumerate().skip(skipped as usize).map(move |(at, event)| {
            cause += usize::from(ends[cause] as usize <= at);
            Entry { sequence: self.first_sequence() + at as u64, event, request: &requests[cause] }
        })
    }

    /// The events of its request at `position`.
    pub fn entries_of(&self, position: usize) -> impl Iterator<Item = Entry<'_>> {
        let ends = &self.contents.ends;
        let start = position.checked_sub(1).map_or(0, |before| ends[before]);
        let after = self.first_sequence() - 1 + u64::from(start);
        self.entries(after).take((ends[position] - start) as usize)
    }
}
