//! The open orders, by number and by user, with the running sums that they reserve.

use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::HashMap;

use super::Order;
use crate::matching::Side;

/// A prime, so that numbers which rise by any small step spread evenly.
const SHELF_COUNT: u64 = 251;

/// A share of the open orders. A snapshot borrows all shelves at once, and one is copied only if
/// it changes meanwhile.
pub(super) type Shelf = Arc<HashMap<u64, Box<Order>>>;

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
    pub orders: BTreeSet<u64>,
    /// By side: ticks × lots for buys, lots for sells.
    pub reserved: [u128; 2],
}

#[derive(Debug)]
pub(super) struct Ledger {
    pub shelves: Vec<Shelf>,
    accounts: HashMap<Arc<str>, Account>,
    pub len: usize,
}

impl Ledger {
    pub fn new() -> Self {
        let shelves = (0..SHELF_COUNT).map(|_| Shelf::default()).collect();
        Self { shelves, accounts: HashMap::new(), len: 0 }
    }

    /// Makes room for about so many orders.
    pub fn reserve(&mut self, orders: usize) {
        let share = orders / SHELF_COUNT as usize;
        self.shelves.iter_mut().for_each(|shelf| Arc::make_mut(shelf).reserve(share));
    }

    pub fn order(&self, number: u64) -> Option<&Order> {
        self.shelves[shelf_of(number)].get(&number).map(|order| &**order)
    }

    /// The account, and the one copy of the user's id that its orders share.
    pub fn account(&self, user: &str) -> Option<(&Arc<str>, &Account)> {
        self.accounts.get_key_value(user)
    }

    pub fn insert(&mut self, order: Order, owner: u64) {
        let new_account = || Account { owner, holdings: Vec::new() };
        let account = match self.accounts.get_mut(&order.user) {
            Some(account) => account,
            None => self.accounts.entry(order.user.clone()).or_insert_with(new_account),
        };
        let at = account.find(order.pair).unwrap_or_else(|at| {
            account.holdings.insert(at, Holding { pair: order.pair, ..Holding::default() });
            at
        });
        let holding = &mut account.holdings[at];
        holding.orders.insert(order.number);
        holding.reserved[order.side as usize] += order.reserved();
        let shelf = Arc::make_mut(&mut self.shelves[shelf_of(order.number)]);
        shelf.insert(order.number, Box::new(order));
        self.len += 1;
    }

    /// Changes an open order, and returns it as it then is.
    pub fn update(&mut self, number: u64, change: impl FnOnce(&mut Order)) -> &Order {
        let shelf = Arc::make_mut(&mut self.shelves[shelf_of(number)]);
        let order = shelf.get_mut(&number).expect("a book holds only open orders");
        let before = order.reserved();
        change(order);
        if order.reserved() != before {
            let (account, at) = holding_of(&mut self.accounts, order);
            let reserved = &mut account.holdings[at].reserved[order.side as usize];
            *reserved = *reserved - before + order.reserved();
        }
        order
    }

    pub fn remove(&mut self, number: u64) -> Box<Order> {
        let shelf = Arc::make_mut(&mut self.shelves[shelf_of(number)]);
        let order = shelf.remove(&number).expect("a book holds only open orders");
        let (account, at) = holding_of(&mut self.accounts, &order);
        let holding = &mut account.holdings[at];
        holding.orders.remove(&number);
        holding.reserved[order.side as usize] -= order.reserved();
        if holding.orders.is_empty() {
            account.holdings.remove(at);
            if account.holdings.is_empty() {
                self.accounts.remove(&order.user);
            }
        }
        self.len -= 1;
        order
    }
}

impl Account {
    /// What the user's orders on one side of a pair reserve.
    pub fn reserved(&self, pair: u32, side: Side) -> u128 {
        self.find(pair).map_or(0, |at| self.holdings[at].reserved[side as usize])
    }

    fn find(&self, pair: u32) -> Result<usize, usize> {
        self.holdings.binary_search_by_key(&pair, |holding| holding.pair)
    }
}

/// The account of an open order, and which of its holdings has it.
fn holding_of<'a>(
    accounts: &'a mut HashMap<Arc<str>, Account>,
    order: &Order,
) -> (&'a mut Account, usize) {
    let account = accounts.get_mut(&order.user).expect("the user has an open order");
    let at = account.find(order.pair).expect("the user has an open order in the pair");
    (account, at)
}

fn shelf_of(number: u64) -> usize {
    (number % SHELF_COUNT) as usize
}
