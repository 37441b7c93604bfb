from collections.abc import Sequence
from typing import Literal, final

__all__ = ["Book"]

type _Row = tuple[str, str]

@final
class Book:
    """One market's book at one venue. Its levels mean nothing unless it is live."""

    def __new__(cls) -> Book: ...
    @property
    def state(self) -> Literal["syncing", "live", "stale"]: ...
    @property
    def reason(self) -> str:
        """Why the book is stale. Empty in any other state."""

    @property
    def venue_time_ns(self) -> int | None: ...
    @property
    def received_ns(self) -> int: ...
    def is_complete(self, depth: int) -> bool:
        """Whether the best `depth` levels of both sides are known to be the venue's best."""

    def top(self, depth: int) -> tuple[list[_Row], list[_Row]]:
        """The best bids and asks, as (price, size)."""

    def replace(
        self,
        bids: Sequence[_Row],
        asks: Sequence[_Row],
        received_ns: int,
        venue_time_ns: int | None = None,
    ) -> None:
        """Replace all levels, which makes the book live. A bad number raises ValueError."""

    def update(
        self,
        bids: Sequence[_Row],
        asks: Sequence[_Row],
        received_ns: int,
        venue_time_ns: int | None = None,
    ) -> None:
        """Set each level's size. Zero removes a level."""

    def invalidate(self, reason: str) -> None:
        """Make the book stale until it is next replaced."""
