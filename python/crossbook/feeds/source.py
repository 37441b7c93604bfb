"""What live feeds and replays have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from crossbook.feeds.market import Market, Trade

TICK_NS = 250_000_000


class Feeds(ABC):
    """Markets, and a clock. Add listeners to the markets, then `run`."""

    replaying = False

    def __init__(self) -> None:
        self.markets: list[Market] = []
        """In the order named."""
        self.on_market: list[Callable[[Market], object]] = []
        """Called as a replay with no names finds a market, before any of its data."""
        self.on_tick: list[Callable[[int], object]] = []
        """Called with the time, four times in each second of this clock."""

    @abstractmethod
    def now_ns(self) -> int:
        """The wall clock, or the capture's."""

    @abstractmethod
    async def run(self) -> None:
        """Feed the markets until cancelled, or to the end of the capture."""

    @abstractmethod
    async def history(self, market: Market, before_id: int | None = None) -> list[Trade]:
        """One page of the trades just before `before_id`, or of the latest, oldest first.

        The whole reply goes to `market.on_history` first. An empty page means that no more can be
        had. A failed request raises `FeedError`.
        """

    def pause(self) -> None:  # noqa: B027
        """Stop a replay after the current record. Venues cannot be made to wait."""

    def resume(self) -> None:  # noqa: B027
        """Undo `pause`."""
