from collections.abc import Callable, Sequence
from typing import Any, Literal, final

__all__ = ["Book", "Decoder", "parse_records", "to_units"]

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

    def update(self, bids: Sequence[_Row], asks: Sequence[_Row], received_ns: int) -> None:
        """Set each level's size. Zero removes a level."""

    def invalidate(self, reason: str) -> None:
        """Make the book stale until it is next replaced."""

    def guard(self, depth: int) -> None:
        """Go stale rather than show `depth` levels in doubt, as another snapshot can be had."""

    def check(self, now_ns: int) -> bool:
        """Apply the deadlines for silence and crossing. True if that made the book stale."""

    @property
    def runs_short(self) -> bool:
        """Whether the price is nearing the end of the range that the snapshot covered."""

    @property
    def is_silent(self) -> bool:
        """Whether the book is stale only for having been quiet."""

    @property
    def is_halted(self) -> bool:
        """Whether the book is in step, and stale only because its market is not open."""

    @property
    def has_diffs(self) -> bool:
        """Whether the stream has brought diffs. Those that a REST snapshot can join are kept."""

    def restore(self, venue: str, body: bytes, depth: int | None, received_ns: int) -> bool:
        """Join a REST snapshot of at most `depth` levels a side to the diffs.

        False if it is too old, and the book is as it was. ValueError if it cannot be read.
        """

type _Notice = Literal["turned", "gap", "reconnect", "error", "unreadable"]

@final
class Decoder:
    """Reads one connection's frames, updates books and calls their markets' listeners.

    `find(symbol)` gives the `Market` for a symbol's JSON text, or None to skip it.
    `notify(notice, subject, frame)` hears of the rest. The subject of "turned" is the market whose
    book changed state or got its first diff, and that of "unreadable" says what was wrong.
    """

    def __new__(
        cls,
        venue: str,
        url: str,
        find: Callable[[bytes], object],
        notify: Callable[[_Notice, Any, bytes], object],
    ) -> Decoder: ...
    def feed(self, frame: bytes, received_ns: int, /) -> None: ...

def parse_records(lines: bytes, records: list[Any]) -> None:
    """Append each line of a capture to `records` as a tuple. ValueError stops at a bad one."""

def to_units(text: str) -> int:
    """A price or size as a whole count of 10 ** -18. ValueError if it is none."""
