//! Reading a record's events, each with its sequence and its cause.

use std::ops::RangeInclusive;

use super::frames::{Frames, Reader};
use super::record::Span;
use super::{EventView, Kind, Record, Request};
use crate::stored::take;

const CHECKED: &str = "a record's frames were checked when it was opened";

/// A reader passes over fewer events than this to reach any one, however long the record.
const LANDMARK_EVENTS: u64 = 32;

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
        read_request(self.cause)
    }

    /// The `request_id` of what caused it.
    #[inline]
    pub fn request_id(&self) -> Option<&'a [u8]> {
        let tag = Reader(self.cause).option(Reader::text).expect(CHECKED);
        tag.filter(|_| !self.request().command.is_order())
    }

    /// Those whose orders it concerns, or else whose request it answers.
    pub fn users(&self) -> impl Iterator<Item = &'a [u8]> {
        let sender = self.event.pair().is_none().then(|| self.sender()).flatten();
        self.event.orders().map(|order| order.user).chain(sender)
    }

    /// A request begins with its tag and its user.
    fn sender(&self) -> Option<&'a [u8]> {
        take::<(Option<&[u8]>, _)>(self.cause).expect(CHECKED).0.1
    }
}

fn read_request(frame: &[u8]) -> Request {
    take(frame).expect(CHECKED).0
}

/// A place in a record's body where reading can start.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Landmark {
    /// Where the frame of the request in force starts.
    cause: usize,
    /// Where the next frame starts.
    next: usize,
}

impl Record {
    /// Its requests. It has at least one.
    pub fn requests(&self) -> impl Iterator<Item = Request> {
        let frames = Frames(self.body()).filter(|&(is_request, _)| is_request);
        frames.map(|(_, frame)| read_request(frame))
    }

    /// Its events behind the sequence `after`.
    #[inline(always)]
    pub fn entries(&self, after: u64) -> impl Iterator<Item = Entry<'_>> {
        self.entries_where(after.saturating_add(1)..=u64::MAX, |_| true)
    }

    /// Its events in `range` whose kind is wanted. Others are passed over unread.
    #[inline(always)]
    pub fn entries_where(
        &self,
        range: RangeInclusive<u64>,
        is_wanted: impl Fn(Kind) -> bool,
    ) -> impl Iterator<Item = Entry<'_>> {
        let skipped =
            (*range.start()).min(self.last_sequence()).saturating_sub(self.first_sequence());
        let (index, body) = (skipped / LANDMARK_EVENTS, self.body());
        let Landmark { cause, next } = self.landmark(index as usize);
        let (_, cause) = Frames(&body[cause..]).next().expect(CHECKED);
        let sequence = self.first_sequence() + index * LANDMARK_EVENTS - 1;
        Entries { frames: Frames(&body[next..]), sequence, cause, range, is_wanted }
    }

    /// The event at `sequence`, if it holds that one.
    pub fn entry(&self, sequence: u64) -> Option<Entry<'_>> {
        self.entries_where(sequence..=sequence, |_| true).next()
    }

    /// The events of the request whose frames are `span` of the body.
    pub(super) fn entries_in(&self, span: &Span) -> Vec<Entry<'_>> {
        let (frames, sequence) =
            (Frames(&self.body()[span.bytes.clone()]), span.first_sequence - 1);
        Entries { frames, sequence, cause: &[], range: 0..=u64::MAX, is_wanted: |_| true }.collect()
    }

    /// The place behind the first `index * LANDMARK_EVENTS` events.
    fn landmark(&self, index: usize) -> Landmark {
        let Some(index) = index.checked_sub(1) else { return Landmark::default() };
        self.landmarks.get_or_init(|| landmarks(self.body()))[index]
    }
}

fn landmarks(body: &[u8]) -> Vec<Landmark> {
    let (mut frames, mut place, mut events) = (Frames(body), Landmark::default(), 0_u64);
    let mut found = Vec::new();
    while let Some((is_request, _)) = frames.next() {
        let start = std::mem::replace(&mut place.next, body.len() - frames.0.len());
        place.cause = if is_request { start } else { place.cause };
        events += u64::from(!is_request);
        if !is_request && events.is_multiple_of(LANDMARK_EVENTS) {
            found.push(place);
        }
    }
    found
}

struct Entries<'a, F> {
    frames: Frames<'a>,
    /// Of the last event, and the request that caused it.
    sequence: u64,
    cause: &'a [u8],
    range: RangeInclusive<u64>,
    is_wanted: F,
}

impl<'a, F: Fn(Kind) -> bool> Iterator for Entries<'a, F> {
    type Item = Entry<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<'a>> {
        while self.sequence < *self.range.end() {
            let (is_request, frame) = self.frames.next()?;
            if is_request {
                self.cause = frame;
                continue;
            }
            self.sequence += 1;
            if self.sequence >= *self.range.start()
                && (self.is_wanted)(Reader(frame).kind().expect(CHECKED))
            {
                let event = Reader(frame).event().expect(CHECKED);
                return Some(Entry { sequence: self.sequence, event, cause: self.cause });
            }
        }
        None
    }
}
