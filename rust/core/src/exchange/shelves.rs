//! Where open orders lie, so that a snapshot can borrow them all while matching goes on.

use std::sync::Arc;

use super::Order;

/// The first change to a borrowed shelf copies this many orders.
const SHELF_LENGTH: usize = 64;

/// The place of an order.
pub(super) type Slot = u32;

/// A shelf as a snapshot holds it.
pub(super) type Borrowed = Arc<Vec<Option<Order>>>;

/// Unlike `Arc::make_mut`, this spares every change an atomic operation.
#[derive(Debug)]
enum Shelf {
    Own(Vec<Option<Order>>),
    Lent(Borrowed),
}

/// Its memory follows the most orders that it has held.
#[derive(Debug, Default)]
pub(super) struct Shelves {
    shelves: Vec<Shelf>,
    /// The last one was freed last, and so is still in the cache.
    free: Vec<Slot>,
}

impl Shelves {
    #[inline]
    pub fn get(&self, slot: Slot) -> &Option<Order> {
        let orders = match &self.shelves[slot as usize / SHELF_LENGTH] {
            Shelf::Own(orders) => orders,
            Shelf::Lent(orders) => &**orders,
        };
        &orders[slot as usize % SHELF_LENGTH]
    }

    #[inline]
    pub fn get_mut(&mut self, slot: Slot) -> &mut Order {
        self.place(slot).as_mut().expect("the slot is in use")
    }

    #[inline]
    pub fn put(&mut self, order: Order) -> Slot {
        if self.free.is_empty() {
            self.add_shelf();
        }
        let slot = self.free.pop().expect("a new shelf has room");
        *self.place(slot) = Some(order);
        slot
    }

    #[inline]
    pub fn take(&mut self, slot: Slot) -> Order {
        self.free.push(slot);
        self.place(slot).take().expect("the slot is in use")
    }

    /// Every shelf as it is now. Later changes do not show in them.
    pub fn lend(&mut self) -> Vec<Borrowed> {
        let lend = |shelf: &mut Shelf| {
            let orders = match shelf {
                Shelf::Own(orders) => Arc::new(std::mem::take(orders)),
                Shelf::Lent(orders) => orders.clone(),
            };
            *shelf = Shelf::Lent(orders.clone());
            orders
        };
        self.shelves.iter_mut().map(lend).collect()
    }

    #[inline]
    fn place(&mut self, slot: Slot) -> &mut Option<Order> {
        let shelf = &mut self.shelves[slot as usize / SHELF_LENGTH];
        if let Shelf::Lent(orders) = shelf {
            std::hint::cold_path();
            *shelf = Shelf::Own(Arc::unwrap_or_clone(std::mem::take(orders)));
        }
        let Shelf::Own(orders) = shelf else { unreachable!("it was just taken back") };
        &mut orders[slot as usize % SHELF_LENGTH]
    }

    #[cold]
    fn add_shelf(&mut self) {
        let start = self.shelves.len() * SHELF_LENGTH;
        let slot = |at| Slot::try_from(at).expect("2^32 orders would take 500 GB");
        self.free.extend((start..start + SHELF_LENGTH).rev().map(slot));
        self.shelves.push(Shelf::Own(vec![None; SHELF_LENGTH]));
    }
}
