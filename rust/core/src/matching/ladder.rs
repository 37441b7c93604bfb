//! Price levels in order of priority.
//!
//! Levels are sorted in short runs with the best last, where most of them come and go. A small
//! cache finds a busy price without a search. An emptied level stays until it is the best one or
//! empty levels are the majority, so a cancel never searches.

/// The most levels in a run, which bounds what an insertion moves.
const RUN_MAX: usize = 64;
/// How many more empty levels than occupied ones are tolerated.
const EMPTY_SLACK: usize = 8;
const CACHE_MAX: usize = 4096;

/// The queue of orders at one price.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Level {
    /// 0 while the level is on the free list.
    pub price: u64,
    pub visible: u128,
    pub hidden: u128,
    pub orders: u32,
    pub head: u32,
    pub tail: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Rung {
    /// Higher is better, and 0 is worse than any price.
    rank: u64,
    level: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Ladder {
    pub levels: Vec<Level>,
    free: Vec<u32>,
    /// Turns a price into a rank by exclusive or, so that neither side needs a branch.
    flip: u64,
    /// Ascending by rank, and ending in an occupied level. Only a sole run can be empty.
    runs: Vec<Vec<Rung>>,
    /// The lowest rank of each run after the first.
    bounds: Vec<u64>,
    /// A copy of the last rung, or rank 0.
    best: Rung,
    occupied: usize,
    /// Guesses at the level of a price. Each is checked, so a collision costs only a search.
    cache: Vec<u32>,
}

impl Ladder {
    pub fn highest_first() -> Self {
        Self::default()
    }

    pub fn lowest_first() -> Self {
        Self { flip: u64::MAX, ..Self::default() }
    }

    /// Whether `price` is at `limit` or ahead of it.
    #[inline(always)]
    pub fn within(&self, price: u64, limit: u64) -> bool {
        price ^ self.flip >= limit ^ self.flip
    }

    /// Whether any order is at `limit` or ahead of it.
    #[inline(always)]
    pub fn reaches(&self, limit: u64) -> bool {
        self.best.rank >= limit ^ self.flip
    }

    #[inline(always)]
    pub fn best(&self) -> Option<&Level> {
        (self.best.rank != 0).then(|| &self.levels[self.best.level as usize])
    }

    /// The occupied levels, best first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Level> {
        let rungs = self.runs.iter().flatten().rev();
        rungs.map(|rung| &self.levels[rung.level as usize]).filter(|level| level.orders > 0)
    }

    pub fn get(&self, price: u64) -> Option<&Level> {
        let (run, found) = self.search(price ^ self.flip);
        found.ok().map(|at| &self.levels[self.runs[run][at].level as usize])
    }

    /// Counts one more order at `price`, and returns the index of its level.
    #[inline(always)]
    pub fn join(&mut self, price: u64) -> u32 {
        let index = match self.cache.get(self.cache_slot(price)) {
            Some(&index) if self.levels[index as usize].price == price => index,
            _ => self.find_or_insert(price),
        };
        let level = &mut self.levels[index as usize];
        self.occupied += usize::from(level.orders == 0);
        level.orders += 1;
        index
    }

    /// Counts one order less in a level.
    #[inline(always)]
    pub fn leave(&mut self, index: u32) {
        let level = &mut self.levels[index as usize];
        level.orders -= 1;
        if level.orders == 0 {
            self.vacate(index);
        }
    }

    #[inline(always)]
    fn cache_slot(&self, price: u64) -> usize {
        // Fibonacci hashing spreads evenly spaced prices evenly, whatever the spacing.
        let fraction = price.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        ((fraction * self.cache.len() as u64) >> 32) as usize
    }

    /// The run that `rank` belongs in, and where it is or would be in that run.
    #[inline]
    fn search(&self, rank: u64) -> (usize, Result<usize, usize>) {
        if rank > self.best.rank {
            return (self.bounds.len(), Err(self.runs.last().map_or(0, Vec::len)));
        }
        let run = self.bounds.partition_point(|&bound| bound <= rank);
        let rungs = self.runs.get(run).map_or(&[][..], Vec::as_slice);
        (run, rungs.binary_search_by_key(&rank, |rung| rung.rank))
    }

    #[inline(never)]
    fn find_or_insert(&mut self, price: u64) -> u32 {
        let rank = price ^ self.flip;
        let level = match self.search(rank) {
            (run, Ok(at)) => self.runs[run][at].level,
            (run, Err(at)) => {
                let level = self.free.pop().unwrap_or_else(|| self.grow());
                self.levels[level as usize].price = price;
                self.insert(run, at, Rung { rank, level });
                level
            }
        };
        let slot = self.cache_slot(price);
        self.cache[slot] = level;
        level
    }

    fn grow(&mut self) -> u32 {
        self.levels.push(Level::default());
        self.cache.resize((self.levels.len() * 4).next_power_of_two().min(CACHE_MAX), 0);
        (self.levels.len() - 1) as u32
    }

    #[inline]
    fn insert(&mut self, run: usize, at: usize, rung: Rung) {
        if self.runs.is_empty() {
            self.runs.push(Vec::new());
        }
        let rungs = &mut self.runs[run];
        rungs.insert(at, rung);
        if rungs.len() == RUN_MAX {
            let upper = rungs.split_off(RUN_MAX / 2);
            self.bounds.insert(run, upper[0].rank);
            self.runs.insert(run + 1, upper);
        }
        if rung.rank > self.best.rank {
            self.best = rung;
        }
    }

    #[inline(never)]
    fn vacate(&mut self, index: u32) {
        self.occupied -= 1;
        if index == self.best.level {
            self.drop_empty_best();
        }
        if self.levels.len() - self.free.len() > 2 * self.occupied + EMPTY_SLACK {
            self.drop_all_empty();
        }
    }

    fn drop_empty_best(&mut self) {
        while let Some(run) = self.runs.last_mut() {
            while let Some(&rung) = run.last() {
                let level = &mut self.levels[rung.level as usize];
                if level.orders > 0 {
                    self.best = rung;
                    return;
                }
                level.price = 0;
                self.free.push(rung.level);
                run.pop();
            }
            if self.bounds.is_empty() {
                break;
            }
            self.runs.pop();
            self.bounds.pop();
        }
        self.best = Rung::default();
    }

    #[cold]
    fn drop_all_empty(&mut self) {
        for run in &mut self.runs {
            run.retain(|rung| {
                let level = &mut self.levels[rung.level as usize];
                if level.orders == 0 {
                    level.price = 0;
                    self.free.push(rung.level);
                }
                level.orders > 0
            });
        }
        // A small book, with its one run, allocates nothing.
        if self.runs.len() > 1 {
            self.runs = self.runs.concat().chunks(RUN_MAX / 2).map(<[_]>::to_vec).collect();
            self.bounds = self.runs.iter().skip(1).map(|run| run[0].rank).collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_levels_are_kept_until_they_are_the_majority() {
        let mut ladder = Ladder::highest_first();
        let levels: Vec<_> = (1..=1_000).map(|price| ladder.join(price)).collect();
        assert_eq!(ladder.cache.len(), CACHE_MAX);
        let mut rungs_after = |left: &[u32]| {
            left.iter().for_each(|&level| ladder.leave(level));
            ladder.runs.concat().len()
        };
        let tolerated = (1_000 + EMPTY_SLACK) / 2;
        assert_eq!(rungs_after(&levels[..tolerated]), 1_000);
        assert_eq!(rungs_after(&levels[tolerated..=tolerated]), 999 - tolerated);
    }

    #[test]
    fn memory_does_not_follow_the_prices_that_have_come_and_gone() {
        let mut ladder = Ladder::lowest_first();
        ladder.join(1);
        for price in 2..10_000 {
            let level = ladder.join(price);
            ladder.leave(level);
        }
        assert!(ladder.levels.len() < 2 * EMPTY_SLACK, "{}", ladder.levels.len());
    }
}
