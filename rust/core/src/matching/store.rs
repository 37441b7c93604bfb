//! Where open orders live: flat arrays, linked into one queue per price and indexed by id.
//!
//! A plain order is one 32-byte node. Owners and rarer options sit in side tables.

use std::borrow::Borrow;
use std::collections::BTreeSet;
use std::hint::select_unpredictable;

use hashbrown::HashMap;

use super::index::{END, Index, Slot};
use super::ladder::{Ladder, Level};
use super::{OpenOrder, Options, Order, SelfTrade, Side, TimeInForce};
use crate::cache::prefetch;

/// Up to this size the nodes stay near enough that a write to one need not be prepared.
const CACHED_ORDERS_MAX: usize = 16_384;

/// One of the four ladders.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Lane {
    #[default]
    Bids,
    Asks,
    BuyStops,
    SellStops,
}

impl Lane {
    pub const ALL: [Self; 4] = [Self::Bids, Self::Asks, Self::BuyStops, Self::SellStops];

    #[inline(always)]
    pub fn resting(side: Side) -> Self {
        if side == Side::Buy { Self::Bids } else { Self::Asks }
    }

    #[inline(always)]
    pub fn stops(side: Side) -> Self {
        Self::ALL[2 + side as usize]
    }

    pub fn side(self) -> Side {
        Side::ALL[self as usize % 2]
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub(super) struct Node {
    pub id: u64,
    /// What can trade before the order leaves the front. For a parked stop, all of it.
    pub visible: u64,
    previous: Slot,
    next: Slot,
    level: u32,
    lane: Lane,
    self_trade: SelfTrade,
    has_owner: bool,
    has_extra: bool,
}

/// The whole of an order that a node and an owner cannot describe.
#[derive(Clone, Copy, Debug)]
struct Extra {
    price: Option<u64>,
    time_in_force: TimeInForce,
    options: Options,
    hidden: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Store {
    /// The node at `END` is a dummy that absorbs writes, so linking needs no branch.
    nodes: Vec<Node>,
    /// The first unused node. The others follow through `next`.
    free: Slot,
    ladders: [Ladder; 4],
    ids: Index,
    owners: Vec<u64>,
    extras: HashMap<Slot, Extra>,
    /// Expiry and id.
    expiries: BTreeSet<(u64, u64)>,
}

impl Default for Store {
    fn default() -> Self {
        let (highest, lowest) = (Ladder::highest_first, Ladder::lowest_first);
        Self {
            nodes: vec![Node::default()],
            free: END,
            ladders: [highest(), lowest(), lowest(), highest()],
            ids: Index::default(),
            owners: Vec::new(),
            extras: HashMap::new(),
            expiries: BTreeSet::new(),
        }
    }
}

impl Store {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    #[inline(always)]
    pub fn ladder(&self, lane: Lane) -> &Ladder {
        &self.ladders[lane as usize]
    }

    #[inline(always)]
    pub fn node(&self, slot: Slot) -> &Node {
        &self.nodes[slot as usize]
    }

    #[inline(always)]
    pub fn find(&self, id: u64) -> Option<Slot> {
        self.ids.find(id, id_at(&self.nodes))
    }

    #[inline(always)]
    pub fn is_unused(&self, id: u64) -> bool {
        self.ids.is_unused(id, id_at(&self.nodes))
    }

    /// Fetches what cancelling these orders would touch, a link at a time, so that misses overlap.
    #[inline]
    pub fn prefetch(&self, ids: &[u64]) {
        let nodes = ids.iter().map(|&id| self.node(self.ids.guess(id)));
        nodes.clone().for_each(prefetch);
        if self.len() > CACHED_ORDERS_MAX {
            for node in nodes {
                prefetch(self.node(node.previous));
                prefetch(self.node(node.next));
            }
        }
    }

    #[inline]
    pub fn owner(&self, slot: Slot) -> Option<u64> {
        self.node(slot).has_owner.then(|| self.owners[slot as usize])
    }

    #[inline]
    pub fn hidden(&self, slot: Slot) -> u64 {
        if self.node(slot).has_extra { self.extras[&slot].hidden } else { 0 }
    }

    pub fn level_of(&self, slot: Slot) -> &Level {
        let node = self.node(slot);
        &self.ladder(node.lane).levels[node.level as usize]
    }

    /// The orders in a level, first in line first.
    pub fn queue(&self, level: &Level) -> impl Iterator<Item = Slot> {
        let linked = |slot| (slot != END).then_some(slot);
        std::iter::successors(linked(level.head), move |&slot| linked(self.node(slot).next))
    }

    /// The queues of several levels. Walking them in step lets their cache misses overlap.
    pub fn queues(&self, levels: &[&Level]) -> Vec<Vec<Slot>> {
        let mut walks: Vec<_> = levels.iter().map(|level| self.queue(level)).collect();
        let mut queues = vec![Vec::new(); levels.len()];
        for _ in 0..levels.iter().map(|level| level.orders).max().unwrap_or(0) {
            for (walk, queue) in walks.iter_mut().zip(&mut queues) {
                queue.extend(walk.next());
            }
        }
        queues
    }

    /// The expiry and id of the order that expires first.
    #[inline]
    pub fn first_expiry(&self) -> Option<(u64, u64)> {
        self.expiries.first().copied()
    }

    #[inline]
    pub fn order(&self, slot: Slot) -> OpenOrder {
        let &Node { id, visible, lane, self_trade, has_extra, .. } = self.node(slot);
        let Extra { price, time_in_force, options, hidden } = if has_extra {
            self.extras[&slot]
        } else {
            Extra {
                price: Some(self.level_of(slot).price),
                time_in_force: TimeInForce::Gtc,
                options: Options { owner: self.owner(slot), self_trade, ..Options::NONE },
                hidden: 0,
            }
        };
        let quantity = visible + hidden;
        let order = Order { id, side: lane.side(), price, quantity, time_in_force, options };
        OpenOrder { order, visible: if options.stop_price.is_some() { 0 } else { visible } }
    }

    pub fn reserve(&mut self, orders: usize) {
        self.nodes.reserve(orders);
        self.ids.reserve(orders, id_at(&self.nodes));
    }

    /// Puts an order at the back of the queue at its stop price, or else its limit price.
    #[inline(always)]
    pub fn insert<O: Borrow<Options>>(&mut self, order: &Order<O>, visible: u64, hidden: u64) {
        let options = order.options.borrow();
        let (lane, price) = match options.stop_price {
            Some(stop_price) => (Lane::stops(order.side), stop_price),
            None => (Lane::resting(order.side), order.price.expect("only limit orders rest")),
        };
        let has_extra = options.post_only
            || options.expires_at.or(options.display).or(options.stop_price).is_some();
        let (id, self_trade, has_owner) = (order.id, options.self_trade, options.owner.is_some());

        let slot = self.allocate();
        let level = self.ladders[lane as usize].join(price);
        let (previous, next) = (END, END);
        let node =
            Node { id, visible, previous, next, level, lane, self_trade, has_owner, has_extra };
        self.link(slot, node);
        self.ids.insert(id, slot, id_at(&self.nodes));

        if let Some(owner) = options.owner {
            self.owners.resize(self.nodes.len(), 0);
            self.owners[slot as usize] = owner;
        }
        if has_extra {
            let &Order { price, time_in_force, .. } = order;
            self.level_mut(lane, level).hidden += u128::from(hidden);
            self.extras.insert(slot, Extra { price, time_in_force, options: *options, hidden });
            self.expiries.extend(options.expires_at.map(|time| (time, id)));
        }
    }

    /// Removes an order, and returns the quantity that it had left.
    #[inline(always)]
    pub fn remove(&mut self, slot: Slot) -> u64 {
        let node = self.unlink(slot);
        self.ids.remove(node.id, slot);
        let hidden = if node.has_extra { self.remove_extra(slot) } else { 0 };
        self.ladders[node.lane as usize].leave(node.level);
        self.nodes[slot as usize].next = std::mem::replace(&mut self.free, slot);
        node.visible + hidden
    }

    /// Takes lots from what an order shows. It keeps its place.
    #[inline(always)]
    pub fn reduce_visible(&mut self, slot: Slot, lots: u64) {
        let node = &mut self.nodes[slot as usize];
        node.visible -= lots;
        let (lane, level) = (node.lane, node.level);
        self.level_mut(lane, level).visible -= u128::from(lots);
    }

    /// Takes lots from an order, hidden ones first. It keeps its place.
    pub fn reduce(&mut self, slot: Slot, lots: u64) {
        let from_hidden = self.reduce_hidden(slot, lots);
        self.reduce_visible(slot, lots - from_hidden);
    }

    /// Shows the next slice of an iceberg at the back of its queue, and returns its size.
    #[cold]
    pub fn refill(&mut self, slot: Slot) -> u64 {
        let display = self.extras[&slot].options.display.expect("only icebergs hide lots");
        let visible = self.reduce_hidden(slot, display);
        let node = self.unlink(slot);
        self.link(slot, Node { visible, ..node });
        visible
    }

    fn reduce_hidden(&mut self, slot: Slot, lots_max: u64) -> u64 {
        let Some(extra) = self.extras.get_mut(&slot) else { return 0 };
        let lots = lots_max.min(extra.hidden);
        extra.hidden -= lots;
        let &Node { lane, level, .. } = self.node(slot);
        self.level_mut(lane, level).hidden -= u128::from(lots);
        lots
    }

    #[cold]
    fn remove_extra(&mut self, slot: Slot) -> u64 {
        let hidden = self.reduce_hidden(slot, u64::MAX);
        if let Some(time) = self.extras.remove(&slot).and_then(|extra| extra.options.expires_at) {
            self.expiries.remove(&(time, self.nodes[slot as usize].id));
        }
        hidden
    }

    #[inline(always)]
    fn level_mut(&mut self, lane: Lane, level: u32) -> &mut Level {
        &mut self.ladders[lane as usize].levels[level as usize]
    }

    #[inline(always)]
    fn allocate(&mut self) -> Slot {
        if self.free == END {
            self.nodes.push(Node::default());
            return (self.nodes.len() - 1) as Slot;
        }
        let next = self.node(self.free).next;
        std::mem::replace(&mut self.free, next)
    }

    #[inline(always)]
    fn link(&mut self, slot: Slot, node: Node) {
        let level = self.level_mut(node.lane, node.level);
        let previous = std::mem::replace(&mut level.tail, slot);
        level.head = select_unpredictable(previous == END, slot, level.head);
        level.visible += u128::from(node.visible);
        self.nodes[previous as usize].next = slot;
        self.nodes[slot as usize] = Node { previous, next: END, ..node };
    }

    #[inline(always)]
    fn unlink(&mut self, slot: Slot) -> Node {
        let node @ Node { previous, next, .. } = *self.node(slot);
        let level = self.level_mut(node.lane, node.level);
        level.head = select_unpredictable(previous == END, next, level.head);
        level.tail = select_unpredictable(next == END, previous, level.tail);
        level.visible -= u128::from(node.visible);
        self.nodes[previous as usize].next = next;
        self.nodes[next as usize].previous = previous;
        node
    }
}

#[inline(always)]
fn id_at(nodes: &[Node]) -> impl Fn(Slot) -> u64 {
    |slot| nodes[slot as usize].id
}
