"""The sliding window itself: trades in order, and two running sums."""

from bisect import bisect_left
from collections import deque
from decimal import MAX_PREC, Context, Decimal
from operator import itemgetter
from typing import Any

from crossbook.vwap.span import Span

SIGNIFICANT_DIGITS = 28
_EXACT = Context(prec=MAX_PREC)
_divide = Context(prec=SIGNIFICANT_DIGITS).divide
_key = itemgetter(0)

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
        key, time_ns, notional, size = entry
        entries = self.entries
        if self._duration_ns:
            if time_ns <= self.cutoff_ns:
                return False
            self.advance(time_ns)
        if entries and key > entries[-1][0]:
            entries.append(entry)
        elif not self._insert(entry):
            return False
        if len(entries) > self._capacity:
            self.evicted = _, _, old_notional, old_size = entries.popleft()
            self.notional += notional - old_notional
            self.size += size - old_size
        else:
            self.notional += notional
            self.size += size
        return True

    def advance(self, now_ns: int) -> bool:
        """Move a time window's clock, which never goes back. True if any trade left."""
        if not self._duration_ns or now_ns - self._duration_ns <= self.cutoff_ns:
            return False
        self.cutoff_ns = cutoff_ns = now_ns - self._duration_ns
        entries, before = self.entries, self.evicted
        while entries and entries[0][1] <= cutoff_ns:
            self.evicted = _, _, notional, size = entries.popleft()
            self.notional -= notional
            self.size -= size
        return self.evicted is not before

    def between(self, first_key: Any, last_key: Any) -> list[Entry]:
        """The trades whose keys lie in a short range, ends included."""
        entries, found = self.entries, []
        for at in range(bisect_left(entries, first_key, key=_key), len(entries)):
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

    def _insert(self, entry: Entry) -> bool:
        entries, key = self.entries, entry[0]
        if self.evicted and key <= self.evicted[0]:
            return False
        at = bisect_left(entries, key, key=_key) if entries and key > entries[0][0] else 0
        if (at < len(entries) and entries[at][0] == key) or (at == 0 and self.at_capacity):
            return False
        entries.insert(at, entry)
        return True
