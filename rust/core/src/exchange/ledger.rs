//! The open orders, by number and by user, with the running sums that they reserve.

use hashbrown::HashMap;

use super::shelves::{Shelves, Slot};
use super::{Name, Order};
use crate::matching::Side;

/// How many more closed orders than open ones a holding may list.
const CLOSED_SLACK: usize = 8;

/// A user who has open orders. Others take no memory.
#[derive(Debug)]
pub(super) struct Account {
    /// How books know the user: the number of the order that opened the account.
    pub owner: u64,
    /// In order of pair.
    pub holdings: Vec<Holding>,
}

/// One user's open orders in one pair.
#[derive(Debug, Default)]
pub(super) struct Holding {
    pub pair: u32,
    open_count: u32,
    /// Ascending. A closed order stays until those are the majority, so closing never searches.
    pub numbers: Vec<u64>,
    /// By side: ticks × lots for buys, lots for sells.
    pub reserved: [u128; 2],
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    pub shelves: Shelves,
    /// By the order's number.
    slots: HashMap<u64, Slot>,
    accounts: HashMap<Name, Account>,
}

impl Ledger {
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Makes room for so many orders.
    pub fn reserve(&mut self, orders: usize) {
        self.slots.reserve(orders);
    }

    #[inline]
    pub fn order(&self, number: u64) -> Option<&Order> {
        self.place(number)?.as_ref()
    }

    /// Where an open order lies, found without reading it.
    #[inline]
    pub fn place(&self, number: u64) -> Option<&Option<Order>> {
        self.slots.get(&number).map(|&slot| self.shelves.get(slot))
    }

    /// The account, and the copy of the user's id that its orders share.
    #[inline]
    pub fn account(&self, user: &Name) -> Option<(&Name, &Account)> {
        self.accounts.get_key_value(user)
    }

    /// The open orders of a holding with numbers above `after`, oldest first.
    pub fn orders_in(&self, holding: &Holding, after: u64) -> impl Iterator<Item = &Order> {
        let start = holding.numbers.partition_point(|&number| number <= after);
        holding.numbers[start..].iter().filter_map(|&number| self.order(number))
    }

    /// Adds an order whose number is above all others.
    #[inline]
    pub fn insert(&mut self, order: Order, owner: u64) {
        // Most users trade one pair, and an empty `Vec` would grow to room for four.
        let new_account = || Account { owner, holdings: Vec::with_capacity(1) };
        let account = match self.accounts.get_mut(&order.user) {
            Some(account) => account,
            None => self.accounts.entry(order.user.clone()).or_insert_with(new_account),
        };
        let at = account.find(order.pair).unwrap_or_else(|at| {
            account.holdings.insert(at, Holding { pair: order.pair, ..Holding::default() });
            at
        });
        let holding = &mut account.holdings[at];
        holding.open_count += 1;
        holding.numbers.push(order.number);
        holding.reserved[order.side as usize] += order.reserved();
        self.slots.insert(order.number, self.shelves.put(order));
    }

    /// Changes an open order, and returns it as it then is.
    #[inline]
    pub fn update(&mut self, number: u64, change: impl FnOnce(&mut Order)) -> &Order {
        let slot = self.slots.get(&number).expect("a book holds only open orders");
        let order = self.shelves.get_mut(*slot);
        let before = order.reserved();
        change(order);
        if order.reserved() != before {
            let (account, at) = holding_of(&mut self.accounts, order);
            let reserved = &mut account.holdings[at].reserved[order.side as usize];
            *reserved = *reserved - before + order.reserved();
        }
        order
    }

    #[inline]
    pub fn remove(&mut self, number: u64) -> Order {
        let slot = self.slots.remove(&number).expect("a book holds only open orders");
        let order = self.shelves.take(slot);
        let (account, at) = holding_of(&mut self.accounts, &order);
        let holding = &mut account.holdings[at];
        holding.open_count -= 1;
        holding.reserved[order.side as usize] -= order.reserved();
        if holding.open_count == 0 {
            account.holdings.remove(at);
            if account.holdings.is_empty() {
                self.accounts.remove(&order.user);
            }
        } else if holding.numbers.len() > 2 * holding.open_count as usize + CLOSED_SLACK {
            holding.numbers.retain(|number| self.slots.contains_key(number));
        }
        order
    }
}

impl Account {
    /// What the user's orders on one side of a pair reserve.
    #[inline]
    pub fn reserved(&self, pair: u32, side: Side) -> u128 {
        self.find(pair).map_or(0, |at| self.holdings[at].reserved[side as usize])
    }

    #[inline]
    fn find(&self, pair: u32) -> Result<usize, usize> {
        self.holdings.binary_search_by_key(&pair, |holding| holding.pair)
    }
}

/// The account of an open order, and which of its holdings has it.
#[inline]
fn holding_of<'a>(
    accounts: &'a mut HashMap<Name, Account>,
    order: &Order,
) -> (&'a mut Account, usize) {
    let account = accounts.get_mut(&order.user).expect("the user has an open order");
    let at = account.find(order.pair).expect("the user has an open order in the pair");
    (account, at)
}
