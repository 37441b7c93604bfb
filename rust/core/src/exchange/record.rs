//! The unit of the journal: a batch of requests, each followed by its events.
//!
//! A record stays in its stored form, and events are read from it as they are needed. So the
//! engine allocates nothing for an event, and a replay is checked byte for byte.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::entries::Landmark;
use super::frames::{Frames, Reader};
use super::{Damaged, Market, Request};
use crate::stored::{put, seal, take, unseal};

const FORMAT_VERSION: u8 = 1;

/// Goes up when the same requests would give other events. A release must then keep the older
/// rules for the records that name them, because recorded events are the truth.
pub(super) const RULES_VERSION: u8 = 1;

/// Far beyond any real history, and low enough for ids, SQLite and Lua to hold exactly.
pub(super) const SEQUENCE_MAX: u64 = 1 << 53;

/// The id of an entry in a Redis stream.
pub type StreamCursor = (u64, u64);

/// A checked record: a [`Head`], the markets that its events mention, and a body of frames.
#[derive(Debug)]
pub struct Record {
    pub(super) head: Head,
    /// By index.
    markets: Vec<Arc<Market>>,
    data: Vec<u8>,
    body_size: usize,
    checksum: u32,
    /// Found when a reader first starts far into the body.
    pub(super) landmarks: OnceLock<Vec<Landmark>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Head {
    pub rules: u8,
    pub origin: u64,
    pub first_sequence: u64,
    pub event_count: u32,
    pub time_ns: u64,
    /// Chains the records, so that one from another history cannot take a place in this one.
    pub previous_checksum: u32,
    pub stream_cursor: Option<StreamCursor>,
}

impl Record {
    pub(super) fn new(head: Head, markets: Vec<Arc<Market>>, body: &[u8]) -> Self {
        let (data, checksum) = seal(FORMAT_VERSION, body.len() + 256, |data| {
            put(&(head, &markets), data);
            data.extend_from_slice(body);
        });
        Self { head, markets, data, body_size: body.len(), checksum, landmarks: OnceLock::new() }
    }

    /// Checks and opens a stored record.
    pub fn decode(data: Vec<u8>) -> Result<Self, Damaged> {
        let (contents, checksum) = unseal(FORMAT_VERSION, &data)?;
        let ((head, markets), body) = take::<(Head, _)>(contents)?;
        let record = Self {
            head,
            markets,
            body_size: body.len(),
            data,
            checksum,
            landmarks: OnceLock::new(),
        };
        let (mut frames, mut event_count, mut starts_well) = (Frames(record.body()), 0, None);
        for (is_request, frame) in &mut frames {
            starts_well.get_or_insert(is_request);
            if is_request {
                take::<Request>(frame)?;
            } else {
                record.check_event(frame).ok_or(Damaged::Contents)?;
                event_count += 1;
            }
        }
        let is_sound = (frames.0.is_empty() && starts_well == Some(true))
            && (event_count > 0 && event_count == head.event_count)
            && (1..SEQUENCE_MAX).contains(&head.first_sequence);
        is_sound.then_some(record).ok_or(Damaged::Contents)
    }

    fn check_event(&self, frame: &[u8]) -> Option<()> {
        let event = Reader(frame).event()?;
        let is_text = |name: &[u8]| name.is_ascii() || str::from_utf8(name).is_ok();
        let mut names =
            event.orders().flat_map(|order| order.client_id.into_iter().chain([order.user]));
        let mut pairs = event.orders().map(|order| order.pair).chain(event.pair());
        (names.all(is_text) && pairs.all(|pair| self.find(pair).is_some())).then_some(())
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
        self.head.previous_checksum
    }

    /// Names the journal.
    pub fn origin(&self) -> u64 {
        self.head.origin
    }

    /// When the batch ran.
    pub fn time_ns(&self) -> u64 {
        self.head.time_ns
    }

    /// The sequence of its first event.
    pub fn first_sequence(&self) -> u64 {
        self.head.first_sequence
    }

    /// The sequence of its last event.
    pub fn last_sequence(&self) -> u64 {
        self.first_sequence() + u64::from(self.head.event_count) - 1
    }

    /// The market of a pair that one of its events mentions.
    #[inline]
    pub fn market(&self, pair: u32) -> &Market {
        self.find(pair).expect("a record holds the markets of its events")
    }

    /// The markets that its events mention.
    pub fn markets(&self) -> impl Iterator<Item = &Market> {
        self.markets.iter().map(|market| &**market)
    }

    pub(super) fn body(&self) -> &[u8] {
        let end = self.data.len() - size_of_val(&self.checksum);
        &self.data[end - self.body_size..end]
    }

    #[inline]
    fn find(&self, pair: u32) -> Option<&Market> {
        let found = self.markets.binary_search_by_key(&pair, |market| market.index);
        Some(&self.markets[found.ok()?])
    }
}

/// Where one request and its events are in a record.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub(super) bytes: std::ops::Range<usize>,
    pub(super) first_sequence: u64,
}
