//! Keeping a book in step with its venue, and noticing when it is not.

use super::diffs::{RecentDiffs, Verdict};
use super::pace::Pace;
use super::protocols::kraken::Checksum;
use super::{Kind, Link, Side, State, Update, VenueBook};

/// A venue's own book crosses only for a moment, unless a removal was lost.
const CROSS_MAX_NS: i64 = 5_000_000_000;
const CROSSED: &str = "it stayed crossed for 5 s";
/// How much older than its request a REST snapshot has been seen to be.
const SNAPSHOT_LAG_NS: i64 = 2_500_000_000;
/// The most levels a side. The deepest real books have a fifth of this.
const LEVELS_MAX: usize = 250_000;

/// What a call did to the book.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Nothing.
    Unchanged,
    /// It is still live, and has changed.
    Updated,
    /// Its state changed, or the first diff has come that a snapshot must be joined to.
    Turned,
}

/// A book, with what is needed to check each update to it.
#[derive(Clone, Debug, Default)]
pub struct Tracker {
    /// The book.
    pub book: VenueBook,
    /// If the venue can be asked for another snapshot, the levels a side that must be complete.
    /// A capture cannot be asked, so there the best that it holds is used.
    pub guarded_depth: Option<usize>,
    position: u64,
    snapshot_position: u64,
    /// The levels a side that the last REST snapshot was limited to.
    snapshot_depth: Option<usize>,
    recent: RecentDiffs,
    /// Whether a diff has come, kept or not, while the book waited for its snapshot.
    has_waiting_diff: bool,
    checksum: Checksum,
    pace: Pace,
    crossed_since_ns: Option<i64>,
    suspension: Option<Suspension>,
}

/// Why a book is stale although no update is known to be missing. Its next one can revive it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suspension {
    /// It has been quiet for too long.
    Silent,
    /// Its market is not open for trading.
    Halted,
}

impl Tracker {
    /// Applies an update from the stream.
    #[inline]
    pub fn apply(&mut self, update: &Update, now_ns: i64) -> Outcome {
        let was_live = self.is_live();
        match update.kind {
            Kind::Picture(position) if was_live && position < self.position => {
                return Outcome::Unchanged;
            }
            Kind::Snapshot(position) | Kind::Picture(position) => {
                self.checksum = Checksum::default();
                self.recent.forget(position);
                self.replace(update, position, None, now_ns);
            }
            Kind::Diff(link) => match self.admit(link, update, now_ns) {
                Ok(()) => self.book.update(update.bids, update.asks),
                Err(outcome) => return outcome,
            },
        }
        self.pace.note(now_ns);
        self.book.stamp(update.time_ns, now_ns);
        match (update.depth, update.checksum) {
            (Some(depth), Some(_)) => self.book.cut(depth),
            (Some(depth), None) => self.book.bound(depth),
            (None, _) => {}
        }
        if update.checksum.is_some_and(|sum| !self.checksum.matches(&self.book, sum)) {
            return self.fail("its checksum did not match".into());
        }
        if update.halted {
            return self.suspend(Suspension::Halted, "its market is not open".into());
        }
        self.inspect(was_live, now_ns)
    }

    /// Decides whether a diff can be applied now, and keeps it for a snapshot to come.
    #[inline]
    fn admit(&mut self, link: Link, diff: &Update, now_ns: i64) -> Result<(), Outcome> {
        let is_timed = matches!(link, Link::Time(_));
        // After a silence, a diff that provably comes next shows that nothing was missed.
        let resumes = self.suspension.is_some() && !(is_timed && self.guarded_depth.is_some());
        if !self.is_live() && !resumes {
            let is_first = self.recent.oldest().is_none();
            self.recent.push(link, diff, now_ns, true);
            self.has_waiting_diff = true;
            return Err(if is_first && self.recent.oldest().is_some() {
                Outcome::Turned
            } else {
                Outcome::Unchanged
            });
        }
        let problem = match link.follows(self.position) {
            Verdict::Next(position) => {
                self.recent.push(link, diff, now_ns, false);
                self.position = position;
                if self.suspension.take().is_some() {
                    self.book.revive();
                }
                return Ok(());
            }
            Verdict::Gap => "an update was lost",
            Verdict::Old if is_timed && self.is_unseen(link) => "updates came out of order",
            Verdict::Old => return Err(Outcome::Unchanged),
        };
        let outcome = self.fail(problem.into());
        if is_timed {
            // Nothing else would show that a snapshot lacks the diffs just dropped.
            self.recent.forget(self.position + 1);
        }
        self.recent.push(link, diff, now_ns, true);
        Err(outcome)
    }

    fn is_unseen(&self, link: Link) -> bool {
        link.follows(self.snapshot_position) != Verdict::Old && !self.recent.holds(link)
    }

    /// Joins a REST snapshot to the recent diffs. One that cannot be joined changes nothing.
    pub fn restore(&mut self, snapshot: &Update, now_ns: i64) -> Outcome {
        let Kind::Snapshot(position) = snapshot.kind else { return Outcome::Unchanged };
        if !self.recent.lead_on_from(position) || self.doubts(snapshot, position, now_ns) {
            return Outcome::Unchanged;
        }
        let was_live = self.is_live();
        self.replace(snapshot, position, snapshot.depth, now_ns);
        snapshot.depth.inspect(|&depth| self.book.bound(depth));
        let mut time_ns = snapshot.time_ns;
        self.position = self.recent.replay(position, |kept, bids, asks| {
            self.book.update(bids, asks);
            time_ns = kept.time_ns;
        });
        self.book.stamp(time_ns, now_ns);
        self.inspect(was_live, now_ns)
    }

    /// Whether there is reason to ask for another snapshot rather than use this one.
    fn doubts(&self, snapshot: &Update, position: u64, now_ns: i64) -> bool {
        if self.guarded_depth.is_none() || self.is_live() {
            return false;
        }
        match self.recent.oldest() {
            // It may be older than the subscription, and nothing would show what came between.
            Some(first) => {
                matches!(first.link, Link::Time(time) if time >= position)
                    && now_ns.saturating_sub(first.received_ns) < SNAPSHOT_LAG_NS
            }
            // If the market has moved and the stream has not said so, the stream is dead.
            None => self.suspension.is_some() && !self.has_top_of(snapshot),
        }
    }

    fn has_top_of(&self, snapshot: &Update) -> bool {
        [(Side::Bid, snapshot.bids), (Side::Ask, snapshot.asks)].into_iter().all(
            |(side, levels)| {
                self.book.side(side).iter().take(10).eq(levels.iter().copied().take(10))
            },
        )
    }

    fn replace(&mut self, snapshot: &Update, position: u64, depth: Option<usize>, now_ns: i64) {
        if !self.is_live() {
            // A market found unchanged after a silence is slower than was thought.
            if self.suspension.take().is_some() && self.has_top_of(snapshot) {
                self.pace.note(now_ns);
            }
            self.pace.restart(now_ns);
        }
        self.book.replace(snapshot.bids, snapshot.asks);
        (self.position, self.snapshot_position, self.snapshot_depth) = (position, position, depth);
    }

    /// Checks a book that has just changed.
    #[inline]
    fn inspect(&mut self, was_live: bool, now_ns: i64) -> Outcome {
        if self.book.side(Side::Bid).len().max(self.book.side(Side::Ask).len()) > LEVELS_MAX {
            return self.fail(format!("it has over {LEVELS_MAX} levels a side"));
        }
        if self.needed_depths().is_some_and(|(needed, _)| !self.book.is_complete(needed)) {
            return self.fail("the price left the range of its snapshot".into());
        }
        self.crossed_since_ns =
            self.book.is_crossed().then(|| self.crossed_since_ns.unwrap_or(now_ns));
        // A new snapshot that is still crossed must not bring the book back.
        if self.has_stayed_crossed(now_ns) {
            return self.fail(CROSSED.into());
        }
        if was_live { Outcome::Updated } else { Outcome::Turned }
    }

    #[inline]
    fn has_stayed_crossed(&self, now_ns: i64) -> bool {
        self.crossed_since_ns.is_some_and(|since| now_ns.saturating_sub(since) >= CROSS_MAX_NS)
    }

    /// The levels that must lie within the snapshot's range, and how many it began with.
    #[inline]
    fn needed_depths(&self) -> Option<(usize, usize)> {
        let (guarded, taken) = self.guarded_depth.zip(self.snapshot_depth)?;
        Some((guarded.min(taken / 2), taken))
    }

    /// Whether so little of the snapshot's range is left that it is time for a new one.
    pub fn runs_short(&self) -> bool {
        let short = |(needed, taken)| !self.book.is_complete(needed + (taken - needed) / 4);
        self.is_live() && self.needed_depths().is_some_and(short)
    }

    /// Applies the deadlines. Call it several times a second.
    pub fn check(&mut self, now_ns: i64) -> Outcome {
        if !self.is_live() {
            return Outcome::Unchanged;
        }
        if self.has_stayed_crossed(now_ns) {
            return self.fail(CROSSED.into());
        }
        if !self.pace.is_overdue(now_ns) {
            return Outcome::Unchanged;
        }
        let quiet_s = self.pace.quiet_ns(now_ns) / 1_000_000_000;
        self.suspend(Suspension::Silent, format!("no update came for {quiet_s} s"))
    }

    fn suspend(&mut self, suspension: Suspension, reason: String) -> Outcome {
        let outcome = self.fail(reason);
        self.suspension = Some(suspension);
        outcome
    }

    /// Makes the book stale because updates to it may have been lost.
    pub fn fail(&mut self, reason: String) -> Outcome {
        // A venue that has restarted may number its updates afresh, so no position is kept.
        self.recent.forget(0);
        self.has_waiting_diff = false;
        self.suspension = None;
        self.book.invalidate(reason);
        Outcome::Turned
    }

    /// Why the book is stale, if no update is known to be missing.
    pub fn suspension(&self) -> Option<Suspension> {
        self.suspension
    }

    /// Whether the stream has brought diffs. Those that a REST snapshot can join are kept.
    pub fn has_diffs(&self) -> bool {
        self.has_waiting_diff || self.recent.oldest().is_some()
    }

    #[inline]
    fn is_live(&self) -> bool {
        self.book.state() == State::Live
    }
}
