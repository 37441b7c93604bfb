"""One instrument on one venue: the truth that the simulator tells in each venue's words."""

import math
import random
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Literal, NamedTuple

from crossbook.matching import Side
from crossbook.simulation.market.book import Book, Levels
from crossbook.simulation.market.prices import Prices
from crossbook.simulation.market.traders import Traders

SIZE_DECIMALS = 8
TRADES_KEPT_MAX = 50_000
_TYPICAL_ORDER_USD = 4_000
_HISTORY_GAP_NS = 250_000_000

type Amount = Decimal | int | str
type TakerSide = Literal["buy", "sell"]


class Trade(NamedTuple):
    """A fill. Those of one taker's order share their `time_ns`."""

    id: int
    time_ns: int
    price: Decimal
    size: Decimal
    side: TakerSide
    block: bool = False


class TradeIds(NamedTuple):
    """How a venue numbers its trades: upward from `start`, by 1 to `step_max` each."""

    start: int = 500_000_000
    step_max: int = 1


class Market:
    """A book and its trades. Listeners hear of each change, and of the trades that came with it."""

    def __init__(
        self, base: str, quote: str, prices: Prices, seed: str, trade_ids: TradeIds
    ) -> None:
        self.base, self.quote = base, quote
        self.instrument = f"{base}/{quote}"
        self._prices = prices
        self._random = random.Random(seed)
        self.price_decimals = max(2, 5 - math.floor(math.log10(self._fair())))
        self.book = Book({}, {})
        self.trades: deque[Trade] = deque(maxlen=TRADES_KEPT_MAX)
        self.update_ids = range(1_000_000, 1_000_001)
        """The ids of the latest change to the book, one for each level that it touched."""
        self.time_ns = 0
        """When the latest change happened: whole microseconds, and never the same twice."""
        self.listeners: list[Callable[[Sequence[Trade]], None]] = []
        self._trade_ids = trade_ids
        self._traders: Traders | None = None

    def open(self, levels: int, history: int) -> None:
        """Bring in traders with about `levels` levels a side, and make up `history` past trades."""
        typical_lots = _TYPICAL_ORDER_USD / self._prices.usd(self.base) * 10**SIZE_DECIMALS
        self._traders = Traders(self._random, levels, round(typical_lots))
        self._advance_clock()
        for age in range(history, 0, -1):
            ticks = round(self._fair_ticks() * self._random.gauss(1, 0.00005))
            self._record(
                self.time_ns - age * _HISTORY_GAP_NS,
                self.price(ticks),
                self.size(self._traders.size()),
                self._random.choice(("buy", "sell")),
            )
        self._traders.quote(self._fair_ticks())
        self._publish(self._traders.book())

    def step(self) -> None:
        """Let the traders act once. The top of the book always changes."""
        assert self._traders, "the market is not open"
        self._advance_clock()
        trades = []
        if execution := self._traders.take():
            side: TakerSide = "buy" if execution[0] == Side.BUY else "sell"
            trades = [
                self._record(self.time_ns, self.price(ticks), self.size(lots), side)
                for ticks, lots in execution[1]
            ]
        self._traders.quote(self._fair_ticks())
        self._publish(self._traders.book(), trades)

    def show(
        self, bids: Iterable[tuple[Amount, Amount]], asks: Iterable[tuple[Amount, Amount]]
    ) -> None:
        """Publish exactly this book, crossed or not. The next step returns to the traders' book."""
        book = Book(self._levels(bids, descending=True), self._levels(asks, descending=False))
        self._advance_clock()
        self._publish(book)

    def trade(
        self, price: Amount, size: Amount, side: TakerSide = "buy", *, block: bool = False
    ) -> Trade:
        """Publish a trade that leaves the book as it is."""
        self._advance_clock()
        trade = self._record(self.time_ns, Decimal(price), Decimal(size), side, block=block)
        self._publish(self.book, [trade])
        return trade

    def bids(self, depth: int | None = None) -> list[tuple[Decimal, Decimal]]:
        """The true bids as prices and sizes, best first."""
        return self._decimals(self.book.top(depth).bids)

    def asks(self, depth: int | None = None) -> list[tuple[Decimal, Decimal]]:
        """The true asks as prices and sizes, best first."""
        return self._decimals(self.book.top(depth).asks)

    def price(self, ticks: int) -> Decimal:
        """A price with all of this market's decimals."""
        return Decimal(ticks).scaleb(-self.price_decimals)

    def size(self, lots: int) -> Decimal:
        """A size with all of this market's decimals."""
        return Decimal(lots).scaleb(-SIZE_DECIMALS)

    def _fair(self) -> float:
        return self._prices.usd(self.base) / self._prices.usd(self.quote)

    def _fair_ticks(self) -> float:
        return self._fair() * 10.0**self.price_decimals

    def _advance_clock(self) -> None:
        self.time_ns = max(time.time_ns() // 1000 * 1000, self.time_ns + 1000)

    def _record(
        self, time_ns: int, price: Decimal, size: Decimal, side: TakerSide, *, block: bool = False
    ) -> Trade:
        previous_id = self.trades[-1].id if self.trades else self._trade_ids.start
        trade_id = previous_id + self._random.randint(1, self._trade_ids.step_max)
        self.trades.append(Trade(trade_id, time_ns, price, size, side, block))
        return self.trades[-1]

    def _publish(self, book: Book, trades: Sequence[Trade] = ()) -> None:
        if touched := sum(map(len, book.changes_since(self.book))):
            self.update_ids = range(self.update_ids.stop, self.update_ids.stop + touched)
            self.book = book
        for listener in tuple(self.listeners):
            listener(trades)

    def _levels(self, rows: Iterable[tuple[Amount, Amount]], *, descending: bool) -> Levels:
        levels = [
            (_count(price, self.price_decimals), _count(size, SIZE_DECIMALS))
            for price, size in rows
        ]
        return dict(sorted(levels, reverse=descending))

    def _decimals(self, levels: Levels) -> list[tuple[Decimal, Decimal]]:
        return [(self.price(ticks), self.size(lots)) for ticks, lots in levels.items()]


def _count(amount: Amount, decimals: int) -> int:
    steps = Decimal(amount).scaleb(decimals)
    if steps != int(steps):
        raise ValueError(f"{amount} has more than this market's {decimals} decimals")
    return int(steps)
