"""The VWAP feed: a window for each market, and one more for each instrument on several."""

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from crossbook.feeds.market import Market
from crossbook.feeds.source import Feeds
from crossbook.runtime.service import background
from crossbook.vwap.backfill import backfill
from crossbook.vwap.combined import CombinedVwap
from crossbook.vwap.market import MarketVwap
from crossbook.vwap.printer import Printer
from crossbook.vwap.source import VwapSource
from crossbook.vwap.span import DEFAULT_SPAN, Span

if TYPE_CHECKING:
    from crossbook.vwap.store import RedisStore


class Windows:
    """Windows for all of `feeds`' markets, including those that a replay reveals as it goes."""

    def __init__(
        self,
        feeds: Feeds,
        span: Span = DEFAULT_SPAN,
        on_source: Callable[[VwapSource], None] = lambda source: None,
    ) -> None:
        """`on_source` hears of each window before any trade comes into it."""
        self._feeds, self._span, self._on_source = feeds, span, on_source
        self.markets: list[MarketVwap] = []
        self._by_instrument: dict[str, MarketVwap | CombinedVwap] = {}
        for market in feeds.markets:
            self._add(market)
        feeds.on_market.append(self._add)

    def _add(self, market: Market) -> None:
        vwap = MarketVwap(market, self._span, self._feeds.now_ns)
        self.markets.append(vwap)
        self._start(vwap)
        match self._by_instrument.setdefault(market.instrument, vwap):
            case CombinedVwap() as combined:
                combined.include(vwap)
            case first if first is not vwap:
                combined = CombinedVwap(market.instrument, self._span, [first, vwap])
                self._by_instrument[market.instrument] = combined
                self._start(combined)

    def _start(self, source: VwapSource) -> None:
        self._feeds.on_tick.append(source.tick)
        self._on_source(source)


async def serve(feeds: Feeds, span: Span, printer: Printer, store: RedisStore | None) -> None:
    """Print every value, and keep it in `store`, until cancelled or to the end of a replay."""

    def follow(source: VwapSource) -> None:
        printer.follow(source)
        if store:
            store.follow(source)

    windows = Windows(feeds, span, follow)
    async with (
        printer.running(),
        store.running(feeds) if store else contextlib.nullcontext(),
        background(*(backfill(feeds, vwap) for vwap in windows.markets)),
    ):
        await feeds.run()
