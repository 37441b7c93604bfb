"""VWAP over the caller's own trades."""

import operator
from datetime import UTC, datetime, timedelta
from decimal import Decimal, InvalidOperation
from typing import Any

from crossbook.vwap.span import Span
from crossbook.vwap.window import Window, to_units

PLACES = 40
"""Amounts are below `10 ** PLACES`, with at most this many decimal places."""
_EPOCH = datetime.fromtimestamp(0, UTC)

type Amount = Decimal | int | float | str


class Vwap:
    """The volume-weighted average price of the newest trades, by count or by time.

    >>> vwap = Vwap(window=2)
    >>> for price, size in [("100", "1"), ("101", "1"), ("104", "2")]:
    ...     _ = vwap.add(price, size)
    >>> vwap.value
    Decimal('103')
    """

    def __init__(self, window: int | str | timedelta = 200) -> None:
        """`window` is a number of trades, or a duration: a `timedelta` or text such as `"5m"`."""
        self._window = Window(Span.parse(window), PLACES)
        self._order: str | None = None
        self._arrivals = 0
        self._earliest_ns: int | None = None

    def add(
        self,
        price: Amount,
        size: Amount,
        *,
        trade_id: int | None = None,
        time: datetime | None = None,
        time_ns: int | None = None,
    ) -> bool:
        """Count a trade. Returns False if its id is a repeat, or it is too old for the window.

        Trades are ordered by `trade_id` if they have one, else by time, else as they are added.
        A float counts as the digits that it prints as, and a naive `time` as UTC. A bad value
        raises ValueError and changes nothing.
        """
        price_units, size_units = _units("price", price), _units("size", size)
        if size_units <= 0:
            raise ValueError(f"size must be above 0, not {size!r}")
        at_ns = _nanoseconds(time, time_ns)
        if at_ns is None and self._window.span.duration_ns:
            raise ValueError("a time window needs each trade's time or time_ns")
        key: Any
        if trade_id is not None:
            order, key = "trade_id", operator.index(trade_id)
        elif at_ns is not None:
            order, key = "time", (at_ns, self._arrivals)
        else:
            order, key = "arrival", self._arrivals
        if self._order not in (None, order):
            raise ValueError(
                f"earlier trades were ordered by {self._order}, and this one by {order}"
            )
        self._order = order
        self._arrivals += 1
        if at_ns is not None and (self._earliest_ns is None or at_ns < self._earliest_ns):
            self._earliest_ns = at_ns
        return self._window.add((key, at_ns or 0, price_units * size_units, size_units))

    def advance(self, time: datetime | None = None, *, time_ns: int | None = None) -> None:
        """Move a time window's clock on without a trade, so that old trades leave."""
        if (now_ns := _nanoseconds(time, time_ns)) is None:
            raise ValueError("give time or time_ns")
        self._window.advance(now_ns)

    @property
    def value(self) -> Decimal | None:
        """The average, to 28 significant digits. None if the window is empty."""
        return self._window.vwap()

    @property
    def count(self) -> int:
        """How many trades the window holds."""
        return len(self._window.entries)

    @property
    def sum_price_size(self) -> Decimal:
        """The exact sum of price times size."""
        return self._window.sum_price_size

    @property
    def sum_size(self) -> Decimal:
        """The exact sum of the sizes."""
        return self._window.sum_size

    @property
    def complete(self) -> bool:
        """Whether the trades so far fill the window: enough of them, or from long enough ago."""
        window = self._window
        if not window.span.duration_ns:
            return window.at_capacity
        reaches_back = self._earliest_ns is not None and self._earliest_ns <= window.cutoff_ns
        return reaches_back and not window.overflowed

    def __repr__(self) -> str:
        return f"<Vwap window={self._window.span} count={self.count} value={self.value}>"


def _units(name: str, amount: Amount) -> int:
    try:
        number = Decimal(str(amount))
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite() or number.adjusted() >= PLACES:
        raise ValueError(f"{name} must be a number below 1e{PLACES}, not {amount!r}")
    return to_units(number, PLACES)


def _nanoseconds(time: datetime | None, time_ns: int | None) -> int | None:
    if time is None:
        return None if time_ns is None else operator.index(time_ns)
    if time_ns is not None or not isinstance(time, datetime):
        raise ValueError("give either time, a datetime, or time_ns, an integer")
    since_epoch = time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH
    # A pandas Timestamp is a datetime with nanoseconds too.
    return since_epoch // timedelta(microseconds=1) * 1000 + getattr(time, "nanosecond", 0)
