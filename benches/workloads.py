"""Seeded order flow. An operation is `(action, order_id, is_buy, price, quantity)`."""

import random

from crossbook.matching import OrderBook, Side

LIMIT, CANCEL, MARKET = ACTIONS = ("limit", "cancel", "market")
OPERATIONS = 1_000_000
RESTING = 5_000
SIDES = (Side.SELL, Side.BUY)


class Flow:
    """Traders on a real book, so that prices follow it and every cancel names an open order.

    Half of the operations are passive adds, 1 + an exponential draw (mean 20) ticks from the
    opposite best; 40% cancel a random open order; 7% cross by 0 to 2 ticks; 3% are market orders.
    The share of cancels leans a little, to hold the book near `resting` orders.
    """

    def __init__(self, *, seed=1, resting=RESTING, spread=20, random_ids=False):
        self.random = random.Random(seed)
        self.resting, self.spread, self.random_ids = resting, spread, random_ids
        self.book = OrderBook()
        self.centre = 100_000 + 20 * spread
        self.placed = 0
        self.open_ids = []

    def fill(self, count=None):
        """`count` passive adds, or those that bring an empty book to its size."""
        return [self._add() for _ in range(count or self.resting)]

    def take(self, count):
        return [self._next() for _ in range(count)]

    def _next(self):
        draw = self.random.random()
        if draw < 0.07:
            return self._limit(-self.random.randrange(3), self._coin())
        if draw < 0.10:
            order_id, is_buy, quantity = self._new_id(), self._coin(), self._quantity()
            self.book.market(order_id, SIDES[is_buy], quantity)
            return MARKET, order_id, is_buy, 0, quantity
        cancels = 0.4 * len(self.book) / self.resting
        return self._cancel() if draw < 0.10 + cancels else self._add()

    def _add(self):
        distance = 1 + int(self.random.expovariate(1 / self.spread))
        return self._limit(distance, self._coin())

    def _limit(self, distance, is_buy):
        opposite = (self.book.best_ask if is_buy else self.book.best_bid) or self.centre
        price = max(1, opposite - distance if is_buy else opposite + distance)
        order_id, quantity = self._new_id(), self._quantity()
        self.book.limit(order_id, SIDES[is_buy], price, quantity)
        self.open_ids.append(order_id)
        return LIMIT, order_id, is_buy, price, quantity

    def _cancel(self):
        ids = self.open_ids
        while True:
            at = self.random.randrange(len(ids))
            ids[at], ids[-1] = ids[-1], ids[at]
            if self.book.cancel(order_id := ids.pop()):
                return CANCEL, order_id, False, 0, 0

    def _coin(self):
        return self.random.random() < 0.5

    def _new_id(self):
        self.placed += 1
        return self.random.getrandbits(64) if self.random_ids else self.placed

    def _quantity(self):
        return 1 + int(100 * self.random.random())


def standard(count=OPERATIONS, **shape):
    """`count` operations from an empty book, the first of which fill it."""
    flow = Flow(**shape)
    return (flow.fill() + flow.take(count - flow.resting))[:count]


def one_level(orders=100_000, seed=1):
    """Orders at one price, then their cancels in random order."""
    ids = range(1, orders + 1)
    adds = [(LIMIT, order_id, True, 100, 1 + order_id % 100) for order_id in ids]
    return adds + [(CANCEL, it, False, 0, 0) for it in random.Random(seed).sample(ids, orders)]


def trending(count=OPERATIONS):
    """The standard operations, with every price a tick higher for each 10 that went before.

    Bids are left behind on ever more levels, and some cancels come after their order was hit.
    """
    return [
        (action, order_id, is_buy, price + at // 10 if price else 0, quantity)
        for at, (action, order_id, is_buy, price, quantity) in enumerate(standard(count))
    ]


def thin(count=OPERATIONS):
    """The standard mix over 10^12 ticks, so that nearly every order has its own level."""
    return standard(count, spread=5 * 10**10)
