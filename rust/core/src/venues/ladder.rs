//! One side of a venue's book.

use crate::decimal::Fixed;

/// A run is split when it grows past this, so an update moves little memory in a book of any size.
const RUN_MAX: usize = 32;

/// A side of a book.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Buyers: the highest price is best.
    Bid,
    /// Sellers: the lowest price is best.
    Ask,
}

impl Side {
    /// A key that rises as prices on this side get worse.
    #[inline]
    pub fn rank(self, price: Fixed) -> i128 {
        price.units() ^ -i128::from(self == Self::Bid)
    }
}

/// The total size offered at a price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Level {
    /// In the quote asset.
    pub price: Fixed,
    /// In the base asset. In an update, zero removes the level.
    pub size: Fixed,
}

/// A run, and an index into it.
#[derive(Clone, Copy, Default)]
struct Place {
    run: usize,
    at: usize,
}

/// Levels in order, best first, kept as short sorted runs.
#[derive(Clone, Debug)]
pub struct Ladder {
    side: Side,
    /// Only a sole run can be empty.
    runs: Vec<Vec<Level>>,
    /// `fences[i]` is the highest rank that belongs in `runs[i]`. The last run has no fence.
    fences: Vec<i128>,
    len: usize,
}

impl Ladder {
    pub(super) fn new(side: Side) -> Self {
        Self { side, runs: vec![Vec::new()], fences: Vec::new(), len: 0 }
    }

    /// The levels, best first.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Level> + Clone + '_ {
        self.runs.iter().flatten().copied()
    }

    /// The best level.
    #[inline]
    pub fn best(&self) -> Option<Level> {
        self.runs[0].first().copied()
    }

    /// The worst level held.
    pub fn worst(&self) -> Option<Level> {
        self.runs.last()?.last().copied()
    }

    /// The number of levels.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no levels.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Sets each level's size, in order. Removing a level that is not there does nothing.
    pub(super) fn update(&mut self, levels: &[Level]) {
        // Venues list changes best first, so each search can go on from where the last one ended.
        let (mut place, mut last_rank) = (Place::default(), i128::MIN);
        for &level in levels {
            let rank = self.side.rank(level.price);
            place = self.seek(if rank < last_rank { Place::default() } else { place }, rank);
            place = self.set(place, level);
            last_rank = rank;
        }
    }

    /// Where a level of this rank is or belongs, which must not be before `from`.
    #[inline(always)]
    fn seek(&self, from: Place, rank: i128) -> Place {
        let Place { mut run, mut at } = from;
        let fences = &self.fences[run..];
        if fences.first().is_some_and(|&fence| fence < rank) {
            at = 0;
            run += match fences.first_chunk::<8>() {
                Some(near) if rank <= near[7] => near.iter().filter(|&&fence| fence < rank).count(),
                _ => fences.partition_point(|&fence| fence < rank),
            };
        }
        at += self.runs[run][at..]
            .iter()
            .take_while(|held| self.side.rank(held.price) < rank)
            .count();
        Place { run, at }
    }

    /// Sets the level that belongs at `place`, and gives a place that is not after it.
    #[inline(always)]
    fn set(&mut self, place: Place, level: Level) -> Place {
        let Place { run: index, at } = place;
        let run = &mut self.runs[index];
        let found = run.get(at).is_some_and(|held| held.price == level.price);
        match (found, level.size == Fixed::ZERO) {
            (true, false) => run[at] = level,
            (false, true) => {}
            (true, true) => {
                run.remove(at);
                self.len -= 1;
                if run.is_empty() && !self.fences.is_empty() {
                    self.runs.remove(index);
                    self.fences.remove(index.min(self.fences.len() - 1));
                    return Place::default();
                }
            }
            (false, false) => {
                run.insert(at, level);
                self.len += 1;
                if run.len() > RUN_MAX {
                    let tail = run.split_off(RUN_MAX / 2);
                    self.fences.insert(index, self.side.rank(tail[0].price) - 1);
                    self.runs.insert(index + 1, tail);
                    return Place { run: index, at: 0 };
                }
            }
        }
        place
    }

    /// Replaces all levels. They may come in any order; of two at one price, the later counts.
    pub(super) fn replace(&mut self, levels: &[Level]) {
        let side = self.side;
        let tidy = levels.is_sorted_by(|a, b| side.rank(a.price) < side.rank(b.price))
            && levels.iter().all(|level| level.size != Fixed::ZERO);
        let whole = if tidy { levels } else { &[] };
        self.runs.resize_with(whole.len().div_ceil(RUN_MAX).max(1), Vec::new);
        self.runs.iter_mut().for_each(Vec::clear);
        for (run, chunk) in self.runs.iter_mut().zip(whole.chunks(RUN_MAX)) {
            run.extend_from_slice(chunk);
        }
        self.fences.clear();
        self.fences.extend(self.runs[1..].iter().map(|run| side.rank(run[0].price) - 1));
        self.len = whole.len();
        self.update(&levels[whole.len()..]);
    }

    /// Keeps the best `depth` levels.
    pub(super) fn truncate(&mut self, depth: usize) {
        while self.len > depth
            && let Some(worst) = self.worst()
        {
            self.update(&[Level { size: Fixed::ZERO, ..worst }]);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn agrees_with_a_plain_map() {
        for (seed, side) in (0..20).zip([Side::Bid, Side::Ask].into_iter().cycle()) {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut ladder, mut plain) = (Ladder::new(side), BTreeMap::new());
            for step in 0..1000 {
                // Phases of growth and decay split runs and then empty them.
                let level = |_| {
                    let removes = random.u8(..10) < [2, 10][step / 250 % 2];
                    let size = Fixed::from_units(if removes { 0 } else { random.i128(1..9) });
                    Level { price: Fixed::from_units(random.i128(1..600)), size }
                };
                let mut changes: Vec<Level> = (0..step % 24).map(level).collect();
                if random.bool() {
                    changes.sort_by_key(|level| side.rank(level.price));
                }
                ladder.update(&changes);
                plain.extend(changes.iter().map(|&level| (side.rank(level.price), level)));
                plain.retain(|_, level| level.size != Fixed::ZERO);
                let mut levels: Vec<Level> = plain.values().copied().collect();
                match random.u16(..400) {
                    0 => ladder.replace(&levels),
                    1 => {
                        random.shuffle(&mut levels);
                        ladder.replace(&levels);
                    }
                    2 => {
                        ladder.truncate(40);
                        plain = plain.into_iter().take(40).collect();
                    }
                    _ => {}
                }
                assert!(ladder.iter().eq(plain.values().copied()), "seed {seed}, step {step}");
                assert_eq!(ladder.len(), plain.len());
                assert_eq!(ladder.best(), plain.values().next().copied());
            }
        }
    }
}
