"""The sliding window itself: trades in order, and two running sums."""

from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from decimal import MAX_PREC, Context, Decimal
from operator import itemgetter
from typing import Any

from crossbook.vwap.span import Span

SIGNIFICANT_DIGITS = 28
_EXACT = Context(prec=MAX_PREC)
_divide = Context(prec=SIGNIFICANT_DIGITS).divide
_key = itemgetter(0)
_NEAR_END = 256

type Entry = tuple[Any, int, int, int]
"""A trade: its sort key, its time in nanoseconds, price times size, and size."""


def to_decimal(units: int, places: int) -> Decimal:
    """`units * 10 ** -places`, exactly, with no trailing zeros after the point."""
    return _EXACT.add(Decimal(units).scaleb(-places, _EXACT).normalize(_EXACT), 0)


def to_units(number: Decimal, places: int) -> int:
    """The inverse of `to_decimal`. Raises ValueError rather than round."""
    scaled = number.scaleb(places, _EXACT)
    if (units := int(scaled)) != scaled:
        raise ValueError(f"{number} has more than {places} decimal places")
    return units


class Window:
    """The newest trades by key, each key once. Prices and sizes are counts of `10 ** -places`.

    A trade that arrives in order costs the same in a window of any size.
    """

    __slots__ = (
        "_capacity",
        "_duration_ns",
        "_places",
        "_unit",
        "cutoff_ns",
        "entries",
        "evicted",
        "notional",
        "size",
        "span",
    )

    def __init__(self, span: Span, places: int) -> None:
        self.span = span
        self.entries: deque[Entry] = deque()
        self.notional = self.size = 0
        self.evicted: Entry | None = None
        """The newest trade that has left. Nothing older can come in."""
        self.cutoff_ns = -(2**127)
        """A time window holds the trades after this."""
        self._capacity, self._duration_ns = span.trades, span.duration_ns
        self._places, self._unit = places, Decimal(10**places)

    def add(self, entry: Entry) -> bool:
        """Put a trade in its place. False if it is a repeat, or too old."""
        return self.append(entry) if self.ends_before(entry[0]) else bool(self._merge([entry]))

    def ends_before(self, key: Any) -> bool:
        """Whether `key` is above that of every trade that the window holds or has held."""
        newest = self.entries[-1] if self.entries else self.evicted
        return newest is None or bool(newest[0] < key)

    def append(self, entry: Entry) -> bool:
        """`add`, for a trade that the window `ends_before`."""
        _, time_ns, notional, size = entry
        entries = self.entries
        if self._duration_ns:
            if time_ns <= self.cutoff_ns:
                return False
            self.advance(time_ns)
        if len(entries) == self._capacity:
            self.evicted = oldest = entries.popleft()
            notional -= oldest[2]
            size -= oldest[3]
        entries.append(entry)
        self.notional += notional
        self.size += size
        return True

    def add_all(self, new: Sequence[Entry]) -> list[Entry]:
        """Add trades that lie close together, in any order, and return those that count."""
        return self._merge(new) if len(new) > 1 else [entry for entry in new if self.add(entry)]

    def advance(self, now_ns: int) -> bool:
        """Move a time window's clock, which never goes back. True if any trade left."""
        if not self._duration_ns or now_ns - self._duration_ns <= self.cutoff_ns:
            return False
        self.cutoff_ns = cutoff_ns = now_ns - self._duration_ns
        entries, before = self.entries, self.evicted
        while entries and entries[0][1] <= cutoff_ns:
            self._evict()
        return self.evicted is not before

    def between(self, first_key: Any, last_key: Any) -> list[Entry]:
        """The trades whose keys lie in a short range, ends included."""
        entries, found = self.entries, []
        for at in range(self._position(first_key), len(entries)):
            if entries[at][0] > last_key:
                break
            found.append(entries[at])
        return found

    def vwap(self) -> Decimal | None:
        """Rounded once, half to even, to 28 significant digits. None if there is no trade."""
        # The second division only moves the point, and costs less than scaling the divisor.
        return _divide(_divide(self.notional, self.size), self._unit) if self.size else None

    @property
    def sum_price_size(self) -> Decimal:
        """Exact."""
        return to_decimal(self.notional, 2 * self._places)

    @property
    def sum_size(self) -> Decimal:
        """Exact."""
        return to_decimal(self.size, self._places)

    @property
    def at_capacity(self) -> bool:
        """Whether the next trade will push one out."""
        return len(self.entries) == self._capacity

    @property
    def overflowed(self) -> bool:
        """Whether a time window has had to let go of trades that belong in it."""
        if not self._duration_ns:
            return False
        return self.at_capacity or (self.evicted is not None and self.evicted[1] > self.cutoff_ns)

    def _merge(self, new: Sequence[Entry]) -> list[Entry]:
        self.advance(max(entry[1] for entry in new))
        fresh = {entry[0]: entry for entry in new if self._is_recent(entry)}
        if not fresh:
            return []
        # Turning the deque once brings the place to its end, however many trades go in there.
        entries, start, last_key = self.entries, self._position(min(fresh)), max(fresh)
        later = len(entries) - start
        entries.rotate(-start)
        neighbours: list[Entry] = []
        while len(neighbours) < later and entries[0][0] <= last_key:
            neighbours.append(entries.popleft())
            fresh.pop(neighbours[-1][0], None)
        entries.extendleft(sorted([*neighbours, *fresh.values()], key=_key, reverse=True))
        entries.rotate(start)
        for _, _, notional, size in fresh.values():
            self.notional += notional
            self.size += size
        while len(entries) > self._capacity:
            self._evict()
        return [entry for entry in fresh.values() if self._is_recent(entry)]

    def _is_recent(self, entry: Entry) -> bool:
        return entry[1] > self.cutoff_ns and (not self.evicted or entry[0] > self.evicted[0])

    def _position(self, key: Any) -> int:
        # A deque is slow to index in its middle, and late trades belong near its end.
        near_end = len(self.entries) - _NEAR_END
        low = near_end if near_end > 0 and self.entries[near_end][0] < key else 0
        return bisect_left(self.entries, key, low, key=_key)

    def _evict(self) -> None:
        self.evicted = _, _, notional, size = self.entries.popleft()
        self.notional -= notional
        self.size -= size
