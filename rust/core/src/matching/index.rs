//! Finding an order by its id.
//!
//! Most ids count upwards and most orders are young, so the low bits of an id usually name a place
//! that no other open order has. An id whose place is taken goes to a hash table with a random
//! seed, so no pattern of ids is much slower than that table alone.

use foldhash::quality::RandomState;
use hashbrown::HashMap;

/// An order's index among the store's nodes.
pub(super) type Slot = u32;

/// The slot of no order.
pub(super) const END: Slot = 0;

/// The fewest places for each open order.
const PLACES_PER_ORDER: usize = 3;
/// Beyond those, a book has as many again up to this number, since that much memory is cheap.
const SPARE_PLACES_MAX: usize = 1 << 16;

/// Maps ids to slots. Places do not hold ids, so callers pass `id_at`, which reads a slot's id.
#[derive(Clone, Debug)]
pub(super) struct Index {
    /// A power of two in length.
    places: Vec<Slot>,
    overflow: HashMap<u64, Slot, RandomState>,
    len: usize,
    /// How many orders the places are enough for.
    room: usize,
    highest_id: u64,
}

impl Default for Index {
    fn default() -> Self {
        Self { places: vec![END], overflow: HashMap::default(), len: 0, room: 0, highest_id: 0 }
    }
}

impl Index {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn find(&self, id: u64, id_at: impl Fn(Slot) -> u64) -> Option<Slot> {
        match self.guess(id) {
            slot if id_at(slot) == id && slot != END => Some(slot),
            _ => self.find_overflow(id),
        }
    }

    /// Most new ids are higher than all before them, and need no look.
    #[inline(always)]
    pub fn is_unused(&self, id: u64, id_at: impl Fn(Slot) -> u64) -> bool {
        id > self.highest_id || self.find(id, id_at).is_none()
    }

    /// The slot in an id's place: its own, another order's, or `END`.
    #[inline(always)]
    pub fn guess(&self, id: u64) -> Slot {
        self.places[self.place(id)]
    }

    /// Adds an id that is not there yet.
    #[inline(always)]
    pub fn insert(&mut self, id: u64, slot: Slot, id_at: impl Fn(Slot) -> u64) {
        self.len += 1;
        self.highest_id = self.highest_id.max(id);
        self.reserve(self.len, id_at);
        self.put(id, slot);
    }

    /// Removes an id that is there. Its caller need not wait for the place to be read.
    #[inline(always)]
    pub fn remove(&mut self, id: u64, slot: Slot) {
        let place = self.place(id);
        match &mut self.places[place] {
            own if *own == slot => *own = END,
            _ => self.remove_overflow(id),
        }
        self.len -= 1;
    }

    /// Makes room for this many orders in all.
    #[inline(always)]
    pub fn reserve(&mut self, orders: usize, id_at: impl Fn(Slot) -> u64) {
        if orders > self.room {
            self.rebuild(orders, id_at);
        }
    }

    #[inline(always)]
    fn place(&self, id: u64) -> usize {
        id as usize & (self.places.len() - 1)
    }

    #[inline(always)]
    fn put(&mut self, id: u64, slot: Slot) {
        let place = self.place(id);
        match &mut self.places[place] {
            free @ &mut END => *free = slot,
            _ => self.insert_overflow(id, slot),
        }
    }

    #[inline(never)]
    fn find_overflow(&self, id: u64) -> Option<Slot> {
        self.overflow.get(&id).copied()
    }

    #[inline(never)]
    fn insert_overflow(&mut self, id: u64, slot: Slot) {
        self.overflow.insert(id, slot);
    }

    #[inline(never)]
    fn remove_overflow(&mut self, id: u64) {
        self.overflow.remove(&id);
    }

    #[cold]
    fn rebuild(&mut self, orders: usize, id_at: impl Fn(Slot) -> u64) {
        let needed = (orders * PLACES_PER_ORDER).next_power_of_two();
        let places = if needed <= SPARE_PLACES_MAX { 2 * needed } else { needed };
        self.room = needed / PLACES_PER_ORDER;
        let placed = std::mem::replace(&mut self.places, vec![END; places]);
        let placed = placed.into_iter().filter(|&slot| slot != END).map(|slot| (id_at(slot), slot));
        for (id, slot) in placed.chain(std::mem::take(&mut self.overflow)) {
            self.put(id, slot);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_that_count_upwards_need_no_hashing() {
        let mut index = Index::default();
        (1..=1_000).for_each(|slot| index.insert(slot.into(), slot, u64::from));
        assert_eq!((index.places.len(), index.overflow.len()), (8_192, 0));
    }
}
