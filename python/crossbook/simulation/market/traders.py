"""Seeded makers and takers on one `OrderBook`."""

import itertools
import random

from crossbook.matching import OrderBook, Side
from crossbook.simulation.market.book import Book

# Distances are fractions of the fair price.
_HALF_SPREAD = 0.00002
_LEVEL_GAP = 0.00002
_TAKER_CHANCE = 0.4
_CANCELS_PER_SIDE = 2
_OUTWARD = {Side.BUY: -1, Side.SELL: 1}

type Execution = tuple[Side, list[tuple[int, int]]]
"""A taker's side, and the price and size of each of its fills."""


class Traders:
    """Makers keep `orders` orders on each side of the fair price, and takers hit them."""

    def __init__(self, seeded: random.Random, orders: int, typical_lots: int) -> None:
        self._random = seeded
        self._orders = orders
        self._reach = _HALF_SPREAD + _LEVEL_GAP * orders
        self._typical_lots = typical_lots
        self._book = OrderBook()
        self._ids = itertools.count(1)
        self._quotes: dict[Side, dict[int, int]] = {Side.BUY: {}, Side.SELL: {}}
        """The price of each order, by id."""

    def book(self) -> Book:
        """The levels now."""
        sides = (self._book.depth(side) for side in (Side.BUY, Side.SELL))
        return Book(*({price: lots for price, lots, _ in levels} for levels in sides))

    def quote(self, fair_ticks: float) -> None:
        """Withdraw the orders that the price has left behind, and a few more; then replace them."""
        for side in _OUTWARD:
            self._withdraw(side, fair_ticks)
        for side in _OUTWARD:
            self._replenish(side, fair_ticks)

    def take(self) -> Execution | None:
        """Perhaps send a market order."""
        if self._random.random() >= _TAKER_CHANCE:
            return None
        side = self._random.choice((Side.BUY, Side.SELL))
        report = self._book.market(next(self._ids), side, self.size())
        makers = self._quotes[Side.SELL if side == Side.BUY else Side.BUY]
        for fill in report.fills:
            if self._book.order(fill.maker_id) is None:
                del makers[fill.maker_id]
        return side, [(fill.price, fill.quantity) for fill in report.fills]

    def size(self) -> int:
        """An order's size: mostly small, now and then large, in fairly round numbers."""
        lots = self._typical_lots * self._random.lognormvariate(0, 1.2)
        return max(1, round(float(f"{lots:.4g}")))

    def _withdraw(self, side: Side, fair_ticks: float) -> None:
        quotes, outward = self._quotes[side], _OUTWARD[side]
        farthest = 2 * self._reach * fair_ticks
        withdrawn = {
            order
            for order, price in quotes.items()
            if not 0 < outward * (price - fair_ticks) < farthest
        }
        withdrawn.update(self._random.sample([*quotes], min(len(quotes), _CANCELS_PER_SIDE)))
        for order in withdrawn:
            self._book.cancel(order)
            del quotes[order]

    def _replenish(self, side: Side, fair_ticks: float) -> None:
        quotes, outward = self._quotes[side], _OUTWARD[side]

        def away(distance: float) -> int:
            return max(1, round(fair_ticks * (1 + outward * (_HALF_SPREAD + distance))) + outward)

        # The first order joins or betters the best price, so the top changes at every step.
        best = max if side == Side.BUY else min
        price = best([away(_HALF_SPREAD * self._random.random()), *quotes.values()])
        while len(quotes) < self._orders:
            quotes[order := next(self._ids)] = price
            self._book.limit(order, side, price, self.size())
            price = away(self._reach * self._random.random() ** 1.5)
