"""A book's levels at one moment."""

from itertools import islice
from typing import NamedTuple

type Levels = dict[int, int]
"""Lots by price in ticks."""


class Book(NamedTuple):
    """Both sides, best first; or a change to them, in which a size of 0 removes a level."""

    bids: Levels
    asks: Levels

    def top(self, depth: int | None) -> Book:
        """The best `depth` levels of each side, or all of them."""
        if depth is None:
            return self
        return Book(*(dict(islice(side.items(), depth)) for side in self))

    def changes_since(self, old: Book) -> Book:
        """What turns `old` into this book."""
        return Book(*(_changes(before, after) for before, after in zip(old, self, strict=True)))


def _changes(before: Levels, after: Levels) -> Levels:
    removed = {price: 0 for price in before if price not in after}
    return removed | {price: size for price, size in after.items() if before.get(price) != size}
