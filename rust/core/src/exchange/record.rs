//! The unit of the journal: a batch of requests, each followed by its events.
//!
//! A record stays in its stored form, and events are read from it as they are needed. So the
//! engine allocates nothing for an event, and a replay is checked byte for byte.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::seal::{put, seal, take, unseal};
use super::{Damaged, Event, EventView, Market, Order, Request};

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

/// The body of a record, while it is being written.
#[derive(Debug, Default)]
pub(super) struct Draft {
    /// Each frame is a little-endian `u32`, twice its size plus 1 for a request, and postcard.
    pub body: Vec<u8>,
    pub event_count: u32,
    /// Those that the events mention, with repeats.
    pub pairs: Vec<u32>,
}

impl Draft {
    pub fn add_request(&mut self, request: &Request) {
        self.add_frame(request, true);
    }

    pub fn add_event(&mut self, event: &Event<&Order>) {
        self.add_frame(event, false);
        self.event_count += 1;
        self.pairs.extend(event.pair().filter(|pair| self.pairs.last() != Some(pair)));
    }

    pub fn clear(&mut self) {
        self.body.clear();
        self.pairs.clear();
        self.event_count = 0;
    }

    #[inline]
    fn add_frame(&mut self, value: &impl Serialize, is_request: bool) {
        let start = self.body.len();
        self.body.extend_from_slice(&[0; 4]);
        put(value, &mut self.body);
        let prefix = 2 * (self.body.len() - start - 4) as u32 + u32::from(is_request);
        self.body[start..start + 4].copy_from_slice(&prefix.to_le_bytes());
    }
}

/// Whether each frame holds a request, and its contents.
struct Frames<'a>(&'a [u8]);

impl<'a> Iterator for Frames<'a> {
    type Item = (bool, &'a [u8]);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (prefix, rest) = self.0.split_first_chunk()?;
        let prefix = u32::from_le_bytes(*prefix);
        let contents;
        (contents, self.0) = rest.split_at_checked(prefix as usize / 2)?;
        Some((prefix % 2 == 1, contents))
    }
}

/// An event in its setting.
#[derive(Clone, Debug)]
pub struct Entry<'a> {
    /// Its place in the history.
    pub sequence: u64,
    /// What happened.
    pub event: EventView<'a>,
    cause: &'a [u8],
}

impl<'a> Entry<'a> {
    /// What caused it.
    pub fn request(&self) -> Request {
        read(self.cause)
    }

    /// The `request_id` of what caused it.
    #[inline]
    pub fn request_id(&self) -> Option<&'a str> {
        self.sender().0.filter(|_| !self.request().command.is_order())
    }

    /// Those whose orders it concerns, or else whose request it answers.
    pub fn users(&self) -> impl Iterator<Item = &'a str> {
        let sender = self.event.pair().is_none().then(|| self.sender().1).flatten();
        self.event.orders().map(|order| order.user).chain(sender)
    }

    /// The tag and the user, with which a request begins.
    #[inline]
    fn sender(&self) -> (Option<&'a str>, Option<&'a str>) {
        read(self.cause)
    }
}

#[inline]
fn read<'a, T: Deserialize<'a>>(frame: &'a [u8]) -> T {
    take(frame).expect("a record's frames were checked when it was opened").0
}

impl Record {
    pub(super) fn new(head: Head, markets: Vec<Arc<Market>>, body: &[u8]) -> Self {
        let (data, checksum) = seal(body.len() + 256, |data| {
            put(&(head, &markets), data);
            data.extend_from_slice(body);
        });
        Self { head, markets, data, body_size: body.len(), checksum }
    }

    /// Checks and opens a stored record.
    pub fn decode(data: Vec<u8>) -> Result<Self, Damaged> {
        let (contents, checksum) = unseal(&data)?;
        let ((head, markets), body) = take::<(Head, _)>(contents)?;
        let record = Self { head, markets, body_size: body.len(), data, checksum };
        let (mut frames, mut event_count, mut starts_well) = (Frames(record.body()), 0, None);
        for (is_request, frame) in &mut frames {
            starts_well.get_or_insert(is_request);
            if is_request {
                take::<Request>(frame)?;
            } else {
                let event = take::<EventView>(frame)?.0;
                let mut pairs = event.orders().map(|order| order.pair).chain(event.pair());
                pairs.try_for_each(|pair| record.find(pair).map(drop)).ok_or(Damaged::Contents)?;
                event_count += 1;
            }
        }
        let is_sound = (frames.0.is_empty() && starts_well == Some(true))
            && (event_count > 0 && event_count == head.event_count)
            && (1..SEQUENCE_MAX).contains(&head.first_sequence);
        is_sound.then_some(record).ok_or(Damaged::Contents)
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

    /// Its requests. It has at least one.
    pub fn requests(&self) -> impl Iterator<Item = Request> {
        Frames(self.body()).filter(|&(is_request, _)| is_request).map(|(_, frame)| read(frame))
    }

    /// Its events behind the sequence `after`.
    #[inline]
    pub fn entries(&self, after: u64) -> impl Iterator<Item = Entry<'_>> {
        entries(self.body(), self.first_sequence(), move |sequence| sequence > after)
    }

    /// Those of its events whose sequences are among `sequences`, which ascend.
    pub fn entries_at(&self, sequences: &[u64]) -> impl Iterator<Item = Entry<'_>> {
        let mut wanted = sequences.iter().peekable();
        let is_wanted = move |sequence| wanted.next_if_eq(&&sequence).is_some();
        entries(self.body(), self.first_sequence(), is_wanted).take(sequences.len())
    }

    /// The events of the request whose frames are `span` of the body.
    pub(super) fn entries_in(&self, span: &Span) -> Vec<Entry<'_>> {
        entries(&self.body()[span.bytes.clone()], span.first_sequence, |_| true).collect()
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

#[inline]
fn entries(
    body: &[u8],
    first_sequence: u64,
    mut is_wanted: impl FnMut(u64) -> bool,
) -> impl Iterator<Item = Entry<'_>> {
    let (mut sequence, mut cause) = (first_sequence - 1, &body[..0]);
    Frames(body).filter_map(move |(is_request, frame)| {
        if is_request {
            cause = frame;
            return None;
        }
        sequence += 1;
        is_wanted(sequence).then(|| Entry { sequence, event: read(frame), cause })
    })
}
