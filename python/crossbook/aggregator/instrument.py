"""One instrument as its feeds keep it: books, trades, candles and VWAP across venues."""

import contextlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import partial

from crossbook.aggregator.candles import CandleSeries
from crossbook.aggregator.consolidation import Consolidation
from crossbook.aggregator.numbers import Number
from crossbook.aggregator.topic import SharedTopics, Topic
from crossbook.aggregator.trades import Tape, TradeQueue
from crossbook.feeds.market import Market
from crossbook.vwap import CombinedVwap, MarketVwap, Span, VwapSource


class BookTopic(Topic):
    """One shape of an instrument's book, in `view`."""

    def __init__(
        self, books: Consolidation, depth: int, venues: Collection[str], grouping: Number | None
    ) -> None:
        super().__init__()
        self._books, self._shape = books, (depth, venues, grouping)
        self._market_count = len(books.markets)
        self.view = books.view(*self._shape)

    def refresh(self) -> bool:
        """Consolidate now, and say whether a row or a venue's state has changed."""
        if self._market_count != len(self._books.markets):
            self._market_count = len(self._books.markets)
            self.view = self._books.view(*self._shape)
        return self.view.refresh()

    def message(self, *, heartbeat: bool = False) -> bytes:
        """The view as a `crossbook.v1.Book`."""
        return self.view.message(self._books.sequence, self._books.now_ns(), heartbeat)


class Instrument(Consolidation):
    """Subscribers who ask for the same thing share one topic, so its work is done once."""

    def __init__(
        self, name: str, fees: Mapping[str, Number], window: Span, now_ns: Callable[[], int]
    ) -> None:
        super().__init__(name, fees, now_ns)
        self.on_book: list[Callable[[], object]] = []
        """Called inside the feed, after each update to any venue's book."""
        self.tape = Tape(name, now_ns)
        self.vwap = CombinedVwap(name, window)
        """Across venues. Its `parts` are each venue's."""
        self.vwap.on_change.append(partial(self._vwap_changed, self.vwap))
        self.on_vwap: list[Callable[[VwapSource], object]] = []
        """Called inside the feed, with `vwap` or one of its parts when that changes."""
        self.vwap_topic = Topic()
        self._books = SharedTopics[BookTopic]()
        self._candles = SharedTopics[CandleSeries]()

    def follow(self, market: Market) -> None:
        """Take the book and the trades of `market` too."""
        self._include(market)
        market.on_book.append(self._book_changed)
        self.tape.follow(market)

    def follow_vwap(self, market: Market) -> None:
        """Count the trades of `market` in the VWAP."""
        part = MarketVwap(market, self.vwap.window.span, self.now_ns)
        self.vwap.include(part)
        part.on_change.append(partial(self._vwap_changed, part))

    def tick(self, now_ns: int) -> None:
        """Let time windows slide and candles close."""
        for source in (*self.vwap.parts, self.vwap):
            source.tick(now_ns)
        for series in self._candles.open.values():
            series.close_until(now_ns)

    def books(
        self, depth: int, venues: Collection[str] = (), grouping: Number | None = None
    ) -> AbstractContextManager[BookTopic]:
        """Subscribe to the book, in a shape as for `top`."""

        @contextlib.contextmanager
        def opener() -> Iterator[BookTopic]:
            topic = BookTopic(self, depth, venues, grouping)
            self.on_book.append(topic.touch)
            try:
                yield topic
            finally:
                self.on_book.remove(topic.touch)

        return self._books.use((depth, self._chosen(venues), grouping), opener)

    def trades(self, venues: Collection[str] = ()) -> AbstractContextManager[TradeQueue]:
        """Subscribe to every trade from now on."""
        return self.tape.heard_by(TradeQueue(self.select(venues)), self._chosen(venues))

    def candles(
        self, interval_s: int, venues: Collection[str] = ()
    ) -> AbstractContextManager[CandleSeries]:
        """Subscribe to candles of the trades from now on."""
        chosen = self._chosen(venues)

        def opener() -> AbstractContextManager[CandleSeries]:
            series = CandleSeries(self.select(venues), interval_s, self.now_ns)
            return self.tape.heard_by(series, chosen)

        return self._candles.use((interval_s, chosen), opener)

    def _chosen(self, venues: Collection[str]) -> frozenset[str]:
        return frozenset(market.venue for market in self.select(venues) if venues)

    def _book_changed(self) -> None:
        self.sequence += 1
        for listener in self.on_book:
            listener()

    def _vwap_changed(self, source: VwapSource, _added: object) -> None:
        self.vwap_topic.touch()
        for listener in self.on_vwap:
            listener(source)
