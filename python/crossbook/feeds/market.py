"""One symbol at one venue: its book, and the callbacks that hear of its changes and trades."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from crossbook._core.feeds import Book

PLACES = 18
"""A trade's price and size are whole counts of 10 ** -PLACES."""
RENUMBERED_AFTER_NS = 2 * 10**9
"""An old trade id with a time this much later shows that the venue has restarted its ids. It is
more than the rounding of times in any venue's history."""


class Trade(NamedTuple):
    """A trade as a venue reported it. `Market.on_trade` passes these fields, in this order."""

    id: int
    price: int
    size: int
    time_ns: int
    taker_bought: bool
    fills: int = 1
    """How many fills the venue merged into this one. They have the ids up to `id`."""
    block: bool = False
    """Whether it was agreed away from the book."""


@dataclass(eq=False)
class Market:
    """Append to the `on_…` lists to listen. Callbacks run inside the feed: keep them quick."""

    venue: str
    symbol: str
    """As the venue spells it."""
    instrument: str
    """`BASE/QUOTE`. In a capture that never says how a symbol splits, just the symbol."""
    contiguous_ids: bool = False
    """Whether a jump in trade ids means that trades were missed."""
    book: Book = field(default_factory=Book)
    trades_live: bool = False
    """Whether the trade stream is connected."""
    announced_state: str = field(default="syncing", init=False, repr=False)

    on_book: list[Callable[[], object]] = field(default_factory=list)
    """The book's levels or state changed."""
    on_trade: list[Callable[[int, int, int, int, bool, int, bool], object]] = field(
        default_factory=list
    )
    """A trade came on the stream. It may be late, or a repeat."""
    on_history: list[Callable[[list[Trade]], object]] = field(default_factory=list)
    """A page of past trades came over REST, oldest first."""
    on_last_trade_id: list[Callable[[int], object]] = field(default_factory=list)
    """A heartbeat named the venue's latest trade."""
    on_trades_live: list[Callable[[bool], object]] = field(default_factory=list)
    """`trades_live` changed."""

    @property
    def name(self) -> str:
        """`VENUE:SYMBOL`."""
        return f"{self.venue}:{self.symbol}"
