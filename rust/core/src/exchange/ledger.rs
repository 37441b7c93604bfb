//! The open orders, by number and by user, with the running sums that they reserve.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hashbrown::HashMap;

use super::Order;
use crate::matching::Side;

const SHELF_COUNT: usize = 256;
/// Orders that are close in time share a shelf, and so a few cache lines.
const SHELF_RUN: u64 = 1024;

/// A share of the open orders. A snapshot borrows all shelves at once, and one is copied only if
/// it changes meanwhile.
pub(super) type Shelf = Arc<HashMap<u64, Arc<Order>>>;

/// A user who has open orders. Others take no memory.
#[derive(Debug)]
pub(super) struct Account {
    /// How books know the user: the number of the order that opened the account.
    pub owner: u64,
    /// By pair.
    pub holdings: BTreeMap<u32, Holding>,
}

/// One user's open orders in one pair.
#[derive(Debug, Default)]
pub(super) struct Holding {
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

    pub fn order(&self, number: u64) -> Option<&Arc<Order>> {
        self.shelves[shelf_of(number)].get(&number)
    }

    /// The account, and the one copy of the user's id that its orders share.
    pub fn account(&self, user: &str) -> Option<(&Arc<str>, &Account)> {
        self.accounts.get_key_value(user)
    }

    pub fn insert(&mut self, order: Arc<Order>, owner: u64) {
        let account = match self.accounts.get_mut(&order.user) {
            Some(account) => account,
            None => {
                let account = Account { owner, holdings: BTreeMap::new() };
                self.accounts.entry(order.user.clone()).or_insert(account)
            }
        };
        let holding = account.holdings.entry(order.pair).or_default();
        holding.orders.insert(order.number);
        holding.reserved[order.side as usize] += order.reserved();
        Arc::make_mut(&mut self.shelves[shelf_of(order.number)]).insert(order.number, order);
        self.len += 1;
    }

    /// Changes an open order, and returns it as it then is.
    pub fn update(&mut self, number: u64, change: impl FnOnce(&mut Order)) -> Arc<Order> {
        let shelf = Arc::make_mut(&mut self.shelves[shelf_of(number)]);
        let order = shelf.get_mut(&number).expect("a book holds only open orders");
        let before = order.reserved();
        change(Arc::make_mut(order));
        if order.reserved() != before {
            let account = self.accounts.get_mut(&order.user).expect("the user has an open order");
            let reserved = &mut account.holding(order.pair).reserved[order.side as usize];
            *reserved = *reserved - before + order.reserved();
        }
        order.clone()
    }

    pub fn remove(&mut self, number: u64) -> Arc<Order> {
        let shelf = Arc::make_mut(&mut self.shelves[shelf_of(number)]);
        let order = shelf.remove(&number).expect("a book holds only open orders");
        let account = self.accounts.get_mut(&order.user).expect("the user has an open order");
        let holding = account.holding(order.pair);
        holding.orders.remove(&number);
        holding.reserved[order.side as usize] -= order.reserved();
        if holding.orders.is_empty() {
            account.holdings.remove(&order.pair);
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
        self.holdings.get(&pair).map_or(0, |holding| holding.reserved[side as usize])
    }

    fn holding(&mut self, pair: u32) -> &mut Holding {
        self.holdings.get_mut(&pair).expect("the user has an open order in the pair")
    }
}

fn shelf_of(number: u64) -> usize {
    (number / SHELF_RUN) as usize % SHELF_COUNT
}
