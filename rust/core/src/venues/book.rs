//! One market's book at one venue, and how far it can be trusted.

use super::{Ladder, Level, Side};
use crate::decimal::Fixed;

/// Whether a book can be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Waiting for its first snapshot.
    Syncing,
    /// In step with the venue, by every check that the venue allows.
    Live,
    /// Out of step, until a new snapshot comes.
    Stale,
}

impl State {
    /// The name that users see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Syncing => "syncing",
            Self::Live => "live",
            Self::Stale => "stale",
        }
    }
}

/// A venue's book. Its levels mean nothing unless it is [`State::Live`].
#[derive(Clone, Debug)]
pub struct VenueBook {
    ladders: [Ladder; 2],
    horizons: [Option<Fixed>; 2],
    state: State,
    reason: String,
    venue_time_ns: Option<i64>,
    received_ns: i64,
}

impl Default for VenueBook {
    fn default() -> Self {
        Self {
            ladders: [Ladder::new(Side::Bid), Ladder::new(Side::Ask)],
            horizons: [None; 2],
            state: State::Syncing,
            reason: String::new(),
            venue_time_ns: None,
            received_ns: 0,
        }
    }
}

impl VenueBook {
    /// One side's levels.
    #[inline]
    pub fn side(&self, side: Side) -> &Ladder {
        &self.ladders[side as usize]
    }

    /// The worst price up to which this side is fully known, or `None` if all of it is. Levels
    /// held beyond it are right, but others may be missing between them.
    #[inline]
    pub fn horizon(&self, side: Side) -> Option<Fixed> {
        self.horizons[side as usize]
    }

    /// Whether the best `depth` levels of both sides are known to be the venue's best `depth`.
    pub fn is_complete(&self, depth: usize) -> bool {
        [Side::Bid, Side::Ask].into_iter().all(|side| {
            self.horizon(side).is_none_or(|horizon| {
                let last = self.side(side).iter().nth(depth.saturating_sub(1));
                last.is_some_and(|last| side.rank(last.price) <= side.rank(horizon))
            })
        })
    }

    /// Whether the best bid is at or above the best ask.
    #[inline]
    pub fn is_crossed(&self) -> bool {
        let best = self.side(Side::Bid).best().zip(self.side(Side::Ask).best());
        best.is_some_and(|(bid, ask)| bid.price >= ask.price)
    }

    /// Whether the book can be used.
    #[inline]
    pub fn state(&self) -> State {
        self.state
    }

    /// Why the book is stale. Empty in any other state.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// The venue's time of the last change, if it gave one.
    pub fn venue_time_ns(&self) -> Option<i64> {
        self.venue_time_ns
    }

    /// When the last change was received, or 0 before the first.
    pub fn received_ns(&self) -> i64 {
        self.received_ns
    }

    /// Replaces the whole book, which is then live. Levels may come in any order.
    pub fn replace(&mut self, bids: &[Level], asks: &[Level]) {
        self.ladders[0].replace(bids);
        self.ladders[1].replace(asks);
        self.horizons = [None; 2];
        self.revive();
    }

    /// Sets each level's size, in order. Zero removes a level.
    pub fn update(&mut self, bids: &[Level], asks: &[Level]) {
        for (ladder, levels) in self.ladders.iter_mut().zip([bids, asks]) {
            ladder.update(levels);
        }
    }

    /// Records the times of the last change.
    pub fn stamp(&mut self, venue_time_ns: Option<i64>, received_ns: i64) {
        (self.venue_time_ns, self.received_ns) = (venue_time_ns, received_ns);
    }

    /// Takes the book out of use until it is next replaced.
    pub fn invalidate(&mut self, reason: String) {
        (self.state, self.reason) = (State::Stale, reason);
    }

    /// Makes a stale book live again as it stands.
    pub(super) fn revive(&mut self) {
        self.state = State::Live;
        self.reason.clear();
    }

    /// Notes that the venue sent at most `depth` levels a side, so a full side may go on unseen.
    pub fn bound(&mut self, depth: usize) {
        for (ladder, horizon) in self.ladders.iter().zip(&mut self.horizons) {
            *horizon = ladder.worst().filter(|_| ladder.len() >= depth).map(|level| level.price);
        }
    }

    /// Keeps only the best `depth` levels a side.
    pub fn cut(&mut self, depth: usize) {
        self.ladders.iter_mut().for_each(|ladder| ladder.truncate(depth));
        self.bound(depth);
    }
}
