//! Sequence rules, and the recent diffs that bring a REST snapshot up to date.

use std::collections::VecDeque;

use super::{Level, Link, Update};

/// A snapshot can be this old on arrival and still be brought up to date.
const KEPT_NS: i64 = 10_000_000_000;
/// Bounds on what is kept, however fast it comes.
const DIFFS_MAX: usize = 1024;
const LEVELS_MAX: usize = 16_384;
/// A book that waits for its snapshot keeps more, since that may queue behind a rate limit.
const WAITING_FACTOR: usize = 16;

/// What a link says about a diff.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// It comes next, and moves the book to this position.
    Next(u64),
    /// The book has it already.
    Old,
    /// Something is missing before it.
    Gap,
}

impl Link {
    /// Judges a diff against a book at `position`.
    #[inline]
    pub(super) fn follows(self, position: u64) -> Verdict {
        match self {
            Self::Range { last, .. } if last <= position => Verdict::Old,
            Self::Range { first, last } if first <= position + 1 => Verdict::Next(last),
            Self::Chain { previous, current } if previous == position => Verdict::Next(current),
            Self::Chain { current, .. } if current == position => Verdict::Old,
            Self::Range { .. } | Self::Chain { .. } => Verdict::Gap,
            // Two diffs can share a time, and applying the last one again does no harm.
            Self::Time(time) if time < position => Verdict::Old,
            Self::Time(time) => Verdict::Next(time),
            Self::None => Verdict::Next(position),
        }
    }

    /// The position after the diff, on channels whose snapshots come over REST.
    #[inline]
    fn end(self) -> Option<u64> {
        match self {
            Self::Range { last: end, .. } | Self::Time(end) => Some(end),
            Self::Chain { .. } | Self::None => None,
        }
    }
}

/// A kept diff, without its levels.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kept {
    pub link: Link,
    pub time_ns: Option<i64>,
    pub received_ns: i64,
    bids: usize,
    asks: usize,
}

/// The latest diffs, in order of arrival.
#[derive(Clone, Debug, Default)]
pub(super) struct RecentDiffs {
    diffs: VecDeque<Kept>,
    levels: VecDeque<Level>,
    /// The position of the newest change that is no longer kept.
    forgotten: u64,
}

impl RecentDiffs {
    /// Keeps a diff, if its channel's snapshots come over REST.
    #[inline]
    pub fn push(&mut self, link: Link, diff: &Update, received_ns: i64, waiting: bool) {
        if link.end().is_none() {
            return;
        }
        let factor = if waiting { WAITING_FACTOR } else { 1 };
        while let Some(&oldest) = self.diffs.front()
            && (received_ns.saturating_sub(oldest.received_ns) > KEPT_NS * factor as i64
                || self.diffs.len() >= DIFFS_MAX * factor
                || self.levels.len() >= LEVELS_MAX * factor)
        {
            self.forgotten = oldest.link.end().unwrap_or(0);
            self.diffs.pop_front();
            self.levels.drain(..oldest.bids + oldest.asks);
        }
        let (bids, asks) = (diff.bids.len(), diff.asks.len());
        self.diffs.push_back(Kept { link, time_ns: diff.time_ns, received_ns, bids, asks });
        self.levels.extend(diff.bids);
        self.levels.extend(diff.asks);
    }

    /// Drops everything. No snapshot from before `position` can be used any more.
    #[inline]
    pub fn forget(&mut self, position: u64) {
        self.diffs.clear();
        self.levels.clear();
        self.forgotten = position;
    }

    pub fn oldest(&self) -> Option<&Kept> {
        self.diffs.front()
    }

    /// Whether a diff with this link has come lately.
    pub fn holds(&self, link: Link) -> bool {
        self.diffs.iter().any(|kept| kept.link == link)
    }

    /// Whether these diffs lead on from a snapshot at `start` with none missing.
    pub fn lead_on_from(&self, start: u64) -> bool {
        let step = |position, kept: &Kept| match kept.link.follows(position) {
            Verdict::Next(next) => Some(next),
            Verdict::Old => Some(position),
            Verdict::Gap => None,
        };
        start >= self.forgotten && self.diffs.iter().try_fold(start, step).is_some()
    }

    /// Calls `apply` with the bids and asks of each diff after `position`, and gives the last.
    pub fn replay(
        &mut self,
        mut position: u64,
        mut apply: impl FnMut(&Kept, &[Level], &[Level]),
    ) -> u64 {
        let mut levels = &*self.levels.make_contiguous();
        let mut diffs = Vec::with_capacity(self.diffs.len());
        for kept in &self.diffs {
            let own;
            (own, levels) = levels.split_at(kept.bids + kept.asks);
            diffs.push((kept, own.split_at(kept.bids)));
        }
        diffs.sort_by_key(|(kept, _)| kept.link.end());
        for (kept, (bids, asks)) in diffs {
            if let Verdict::Next(next) = kept.link.follows(position) {
                apply(kept, bids, asks);
                position = next;
            }
        }
        position
    }
}
