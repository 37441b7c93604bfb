"""Subscriptions: each turns a market's changes into frames, in words that a dialect supplies."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from crossbook.simulation.faults import Kind
from crossbook.simulation.market import Book, Market, Trade


@dataclass(eq=False)
class _Stream:
    topic: str
    """Unique on a connection, and the name under which a capture's frames are filed."""
    market: Market
    stalled: bool = field(default=False, init=False)
    held: list[str] = field(default_factory=list, init=False)
    """Frames that wait to be overtaken."""


@dataclass(eq=False)
class BookStream(_Stream):
    """A book to some depth, as changes or whole."""

    kind: ClassVar[Kind] = "book"
    update: Callable[[Book], str]
    snapshot: Callable[[Book], str] | None = None
    depth: int | None = None
    whole: bool = False
    """Whether `update` gets all the levels, and not just those that changed."""

    def __post_init__(self) -> None:
        self._view = self.market.book.top(self.depth)

    def first_frames(self) -> list[str]:
        """What a new subscriber gets at once."""
        return [self.snapshot(self._view)] if self.snapshot else []

    def has_news(self, trades: Sequence[Trade]) -> bool:
        """Whether the market has changed within this stream's depth."""
        return self.market.book.top(self.depth) != self._view

    def frames(self, trades: Sequence[Trade], *, corrupt: bool) -> list[str]:
        """The frames for that change."""
        old, self._view = self._view, self.market.book.top(self.depth)
        levels = self._view if self.whole else self._view.changes_since(old)
        if corrupt:
            wrong = {price: size + 1 for price, size in self._view.top(1).bids.items()}
            levels = levels._replace(bids=levels.bids | wrong)
        return [self.update(levels)]


@dataclass(eq=False)
class TradeStream(_Stream):
    """A market's trades."""

    kind: ClassVar[Kind] = "trades"
    update: Callable[[Sequence[Trade]], Iterable[str]]
    snapshot: Callable[[Sequence[Trade]], str] | None = None
    depth: int = 0
    """How many past trades `snapshot` gets."""

    def first_frames(self) -> list[str]:
        """What a new subscriber gets at once."""
        if not self.snapshot or not self.market.trades:
            return []
        return [self.snapshot([*self.market.trades][-self.depth :])]

    def has_news(self, trades: Sequence[Trade]) -> bool:
        """Whether there are trades to tell of."""
        return bool(trades)

    def frames(self, trades: Sequence[Trade], *, corrupt: bool) -> list[str]:
        """The frames for `trades`."""
        if corrupt:
            trades = [trade._replace(size=2 * trade.size) for trade in trades]
        return [*self.update(trades)]


type Stream = BookStream | TradeStream
