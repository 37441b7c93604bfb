"""One instrument's trades from all its venues, each once."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from decimal import Decimal
from functools import partial
from typing import Literal, NamedTuple, Protocol

from crossbook.aggregator.errors import TooSlowError
from crossbook.aggregator.numbers import from_units
from crossbook.aggregator.topic import Topic
from crossbook.feeds.market import RENUMBERED_AFTER_NS, Market

# After a reconnection, venues repeat up to 100 trades.
IDS_REMEMBERED = 1024
BACKLOG_MAX = 20_000
BATCH_MAX = 1000


class Trade(NamedTuple):
    """A trade on one venue."""

    instrument: str
    venue: str
    symbol: str
    id: int
    price: Decimal
    size: Decimal
    side: Literal["buy", "sell"]
    """The taker's."""
    venue_time_ns: int
    receive_time_ns: int
    block: bool
    """Whether it was agreed away from the book."""


def too_slow() -> TooSlowError:
    """The error for a subscriber whose backlog has overflowed."""
    return TooSlowError(f"fell {BACKLOG_MAX} trades behind and would miss some; read them faster")


class Listener(Protocol):
    """What hears a tape."""

    def add(self, trade: Trade) -> None:
        """Take a new trade."""

    def interrupt(self, market: Market) -> None:
        """Note that trades of `market` may have been missed."""


class _Numbering:
    """One market's recent trade ids, which show repeats and losses."""

    def __init__(self, *, contiguous: bool) -> None:
        self._contiguous = contiguous
        self._recent: dict[int, tuple[int, int, int]] = {}
        """Price, size and time, by id."""
        self._newest_id, self._newest_ns = -1, 0
        """The highest id since the venue last restarted them, and its trade's time."""
        self.is_resuming = True
        """Whether the next step in the ids, however long, shows no loss."""

    def is_repeat(self, trade_id: int, price: int, size: int, time_ns: int) -> bool:
        """Whether this very trade has come before. Its id may also be a new trade's."""
        earlier = self._recent.get(trade_id)
        if earlier is None or earlier[:2] != (price, size):
            return False
        # The latest trade can come again with the time of a new subscription.
        return trade_id == self._newest_id or time_ns <= earlier[2] + RENUMBERED_AFTER_NS

    def add(self, trade_id: int, price: int, size: int, time_ns: int, fills: int) -> bool:
        """Remember a new trade. False if trades before it may have been missed."""
        self._recent.pop(trade_id, None)
        self._recent[trade_id] = price, size, time_ns
        if len(self._recent) > 2 * IDS_REMEMBERED:
            self._recent = dict(list(self._recent.items())[-IDS_REMEMBERED:])
        if trade_id > self._newest_id:
            follows = not self._contiguous or trade_id - fills <= self._newest_id
        elif time_ns > self._newest_ns + RENUMBERED_AFTER_NS:
            follows = False
        else:
            return True  # It has only come late.
        self._newest_id, self._newest_ns = trade_id, time_ns
        was_resuming, self.is_resuming = self.is_resuming, False
        return follows or was_resuming


class Tape:
    """Passes markets' trades to listeners, without the repeats. It is idle while nobody listens."""

    def __init__(self, instrument: str, now_ns: Callable[[], int]) -> None:
        self._instrument, self._now_ns = instrument, now_ns
        self.on_trade: list[Callable[[Trade], object]] = []
        """Called inside the feed, with each trade of any venue."""
        self._listeners: dict[Listener, Collection[str]] = {}
        self._numberings: list[_Numbering] = []

    def follow(self, market: Market) -> None:
        """Take the trades of `market` from now on."""
        self._numberings.append(numbering := _Numbering(contiguous=market.contiguous_ids))
        market.on_trade.append(partial(self._on_trade, market, numbering))
        market.on_trades_live.append(lambda _live: self._interrupt(market))

    @contextlib.contextmanager
    def heard_by[T: Listener](self, listener: T, venues: Collection[str] = ()) -> Iterator[T]:
        """Give `listener` the trades of `venues`, or of all, while the block runs."""
        if not self._listeners:
            # What was skipped while nobody listened is no loss.
            for numbering in self._numberings:
                numbering.is_resuming = True
        self._listeners[listener] = venues
        try:
            yield listener
        finally:
            del self._listeners[listener]

    def _interrupt(self, market: Market) -> None:
        for listener, venues in self._listeners.items():
            if not venues or market.venue in venues:
                listener.interrupt(market)

    def _on_trade(
        self,
        market: Market,
        numbering: _Numbering,
        trade_id: int,
        price: int,
        size: int,
        time_ns: int,
        taker_bought: bool,
        fills: int,
        block: bool,
    ) -> None:
        if not (self._listeners or self.on_trade):
            return
        if numbering.is_repeat(trade_id, price, size, time_ns):
            return
        if not numbering.add(trade_id, price, size, time_ns, fills):
            self._interrupt(market)
        trade = Trade(
            self._instrument,
            market.venue,
            market.symbol,
            trade_id,
            from_units(price),
            from_units(size),
            "buy" if taker_bought else "sell",
            time_ns,
            self._now_ns(),
            block,
        )
        for callback in self.on_trade:
            callback(trade)
        for listener, venues in self._listeners.items():
            if not venues or market.venue in venues:
                listener.add(trade)


class TradeQueue(Topic):
    """The trades that one subscriber has yet to take."""

    def __init__(self, markets: Collection[Market]) -> None:
        super().__init__()
        self._trades: list[Trade] = []
        self._interrupted = {market for market in markets if not market.trades_live}
        self._overflowed = False

    def add(self, trade: Trade) -> None:
        """Queue a trade. At `BACKLOG_MAX` the queue is dropped, and the subscriber will be told."""
        if len(self._trades) == BACKLOG_MAX:
            self._overflowed = True
            self._trades.clear()
        if not self._overflowed:
            self._trades.append(trade)
            self.touch()

    def interrupt(self, market: Market) -> None:
        """Note that trades of `market` may have been missed."""
        self._interrupted.add(market)
        self.touch()

    def take(self) -> tuple[list[Trade], list[str]]:
        """The oldest trades, and the venues that have been interrupted since the last call."""
        if self._overflowed:
            raise too_slow()
        batch, self._trades = self._trades[:BATCH_MAX], self._trades[BATCH_MAX:]
        if self._trades:
            self.touch()
        if not (interrupted := self._interrupted):
            return batch, []
        self._interrupted = {market for market in interrupted if not market.trades_live}
        return batch, sorted({market.venue for market in interrupted})
