"""Candles from a tape."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from decimal import Decimal
from itertools import takewhile

from crossbook.aggregator.errors import RequestError, TooSlowError
from crossbook.aggregator.numbers import EXACT
from crossbook.aggregator.topic import Topic
from crossbook.aggregator.trades import Trade
from crossbook.feeds.market import Market

INTERVAL_MAX_S = 24 * 60 * 60
CANDLES_KEPT = 1000
# Trades reach us after the time that they carry.
CLOSING_DELAY_NS = 2 * 10**9


@dataclass(slots=True)
class Candle:
    """The trades of one interval, by the venues' times."""

    start_time_ns: int
    first: Trade
    last: Trade
    high: Decimal
    low: Decimal
    complete: bool
    volume: Decimal = Decimal(0)
    notional: Decimal = Decimal(0)
    count: int = 0
    closed: bool = False
    revision: int = 0

    def add(self, trade: Trade) -> None:
        """Count a trade, which may be older than those before it."""
        if trade.venue_time_ns < self.first.venue_time_ns:
            self.first = trade
        if trade.venue_time_ns >= self.last.venue_time_ns:
            self.last = trade
        self.high, self.low = max(self.high, trade.price), min(self.low, trade.price)
        self.volume = EXACT.add(self.volume, trade.size)
        self.notional = EXACT.fma(trade.price, trade.size, self.notional)
        self.count += 1


class CandleSeries(Topic):
    """The latest candles of some markets. `revision` counts the changes to them."""

    def __init__(
        self, markets: Collection[Market], interval_s: int, now_ns: Callable[[], int]
    ) -> None:
        if not 1 <= interval_s <= INTERVAL_MAX_S:
            raise RequestError(f"the interval must be from 1 to {INTERVAL_MAX_S} s")
        super().__init__()
        self.revision = 0
        self._interval_ns, self._now_ns = interval_s * 10**9, now_ns
        self._by_change: dict[int, Candle] = {}
        self._open: dict[int, Candle] = {}
        self._down = {market for market in markets if not market.trades_live}
        self._whole_since_ns = now_ns()
        self._forgotten_start_ns = self._forgotten_revision = -1

    def add(self, trade: Trade) -> None:
        """Count a trade in its candle, unless that is no longer kept."""
        start = trade.venue_time_ns - trade.venue_time_ns % self._interval_ns
        candle = self._by_change.get(start)
        if trade.block or (candle is None and start <= self._forgotten_start_ns):
            return
        if candle is None:
            complete = not self._down and start >= self._whole_since_ns
            candle = Candle(start, trade, trade, trade.price, trade.price, complete)
            self._open[start] = candle
        candle.add(trade)
        self._changed(candle)
        if len(self._by_change) > CANDLES_KEPT:
            oldest = self._by_change.pop(next(iter(self._by_change)))
            self._open.pop(oldest.start_time_ns, None)
            self._forgotten_start_ns = max(self._forgotten_start_ns, oldest.start_time_ns)
            self._forgotten_revision = oldest.revision

    def interrupt(self, market: Market) -> None:
        """Mark the open candles incomplete, and any that start before `market` is back."""
        (self._down.discard if market.trades_live else self._down.add)(market)
        self._whole_since_ns = self._now_ns()
        for candle in self._open.values():
            if candle.complete:
                candle.complete = False
                self._changed(candle)

    def close_until(self, now_ns: int) -> None:
        """Close the candles whose time is over."""
        due_ns = now_ns - CLOSING_DELAY_NS - self._interval_ns
        for start in [start for start in self._open if start <= due_ns]:
            candle = self._open.pop(start)
            candle.closed = True
            self._changed(candle)

    def since(self, revision: int | None) -> list[Candle]:
        """The candles changed after `revision`, or all that are kept, oldest first."""
        if revision is not None and revision < self._forgotten_revision:
            raise TooSlowError(f"fell {CANDLES_KEPT} candles behind; read them faster")
        newest_first = reversed(self._by_change.values())
        changed = takewhile(lambda candle: candle.revision > (revision or 0), newest_first)
        return sorted(changed, key=lambda candle: candle.start_time_ns)

    def _changed(self, candle: Candle) -> None:
        candle.revision = self.revision = self.revision + 1
        self._by_change.pop(candle.start_time_ns, None)
        self._by_change[candle.start_time_ns] = candle
        self.touch()
