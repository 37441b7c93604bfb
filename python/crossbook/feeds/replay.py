"""Playing a capture through the same decoders as live traffic, on the capture's clock."""

import asyncio
import contextlib
import itertools
import logging
import time
from collections.abc import Iterable
from pathlib import Path
from typing import override
from urllib.parse import unquote, urlsplit

from crossbook.feeds import capture, symbols
from crossbook.feeds.capture import Record, Row
from crossbook.feeds.errors import FeedError, excerpt
from crossbook.feeds.market import Market, Trade
from crossbook.feeds.replies import read_reply, take_history, take_snapshot
from crossbook.feeds.source import TICK_NS, Feeds
from crossbook.feeds.stream import Stream
from crossbook.feeds.venues import VENUES
from crossbook.feeds.venues.base import Venue

log = logging.getLogger(__name__)

# Instrument lists and `open` records, which say how symbols split, come first in a capture.
_HEAD_RECORDS = 1000
# A longer gap between records is an outage, or two recordings joined. The clock jumps the rest.
_GAP_TICKED_NS = 3600 * 10**9


class Replay(Feeds):
    """A capture's markets: those named, or else all of them as they appear."""

    replaying = True

    def __init__(
        self, path: Path, names: Iterable[str] = (), *, speed: float = 0, ends_matter: bool = True
    ) -> None:
        """Unless `ends_matter`, a book is judged as of its connection's last record."""
        super().__init__()
        self._path, self._speed, self._ends_matter = path, speed, ends_matter
        self._catalogues = {name: symbols.Catalogue(venue) for name, venue in VENUES.items()}
        self._markets: dict[tuple[str, str], Market] = {}
        self._seen: set[Market] = set()
        self._streams: dict[tuple[str, str, int], Stream] = {}
        self._running = asyncio.Event()
        self._paused = False
        self._started_s = 0.0

        named = [symbols.parse_name(name) for name in names]
        self._takes_all = not named
        batches = capture.read_batches(path)
        head: list[Row] = []
        while len(head) < _HEAD_RECORDS and (batch := next(batches, None)) is not None:
            head += batch
        self._batches = itertools.chain([head], batches)
        self._now_ns = self._first_ns = head[0][0]
        self._tick_ns = self._first_ns - self._first_ns % TICK_NS + TICK_NS
        for row in head:
            if row[2] != "ws":
                self._learn_listings(Record._make(row))
        for venue, symbol in named:
            listing = self._catalogues[venue.name].find(symbol) or symbols.guess(venue, symbol)
            if (venue.name, listing.symbol.upper()) not in self._markets:
                self._add(venue, listing.symbol, listing.instrument)
                self._catalogues[venue.name].add([listing])

    @override
    def now_ns(self) -> int:
        return self._now_ns

    @override
    async def history(self, market: Market, before_id: int | None = None) -> list[Trade]:
        # The pages that were recorded reach `on_history` at their own times.
        return []

    @override
    def pause(self) -> None:
        self._paused = True
        self._running.clear()

    @override
    def resume(self) -> None:
        self._paused = False
        self._running.set()

    @override
    async def run(self) -> None:
        self._started_s = time.monotonic()
        streams, stranger = self._streams, None
        for batch in self._batches:
            for row in batch:
                t, venue, kind, url, data, connection, _ = row
                if t >= self._tick_ns or self._speed or self._paused:
                    await self._advance(t)
                if t > self._now_ns:
                    self._now_ns = t
                if kind == "ws" and (stream := streams.get((venue, url, connection))):
                    stream.heard_ns = t
                    stream.feed(data, t)
                elif venue in VENUES:
                    self._play(VENUES[venue], Record._make(row))
                else:
                    stranger = venue
            await asyncio.sleep(0)
        if stranger is not None:
            log.warning("skipped the records of unknown venues, such as %.40r", stranger)
        self._report_absent()

    async def _advance(self, to_ns: int) -> None:
        """Run the ticks that are due by `to_ns`, at the replay's pace."""
        jump_ns = self._tick_ns + _GAP_TICKED_NS
        while True:
            if self._paused:
                await self._running.wait()
            if self._speed:
                due_s = (min(self._tick_ns, to_ns) - self._first_ns) / 1e9 / self._speed
                if (wait_s := self._started_s + due_s - time.monotonic()) > 0:
                    await asyncio.sleep(wait_s)
            if self._tick_ns > to_ns:
                return
            self._now_ns = self._tick_ns
            for stream in self._streams.values():
                stream.check(self._now_ns if self._ends_matter else stream.heard_ns)
            for tell in self.on_tick:
                tell(self._now_ns)
            self._tick_ns += TICK_NS
            if self._tick_ns == jump_ns:
                self._tick_ns = max(jump_ns, to_ns - to_ns % TICK_NS)
                self._first_ns += self._tick_ns - jump_ns

    def _play(self, venue: Venue, record: Record) -> None:
        key = venue.name, record.url, record.connection
        match record.kind:
            case "ws":
                stream = Stream(venue, record.url, None, [], lambda name: self._find(venue, name))
                self._streams[key] = stream
                stream.heard_ns = record.t
                stream.feed(record.data, record.t)
            case "pong" if key in self._streams:
                self._streams[key].heard_ns = record.t
            case "open":
                self._open(venue, record)
            case "close" if key in self._streams and record.data != capture.STOPPED:
                self._streams.pop(key).close(excerpt(record.data))
            case "rest" if record.status in (None, 200):
                self._take_reply(venue, record)

    def _open(self, venue: Venue, record: Record) -> None:
        opening = self._read_opening(record)
        key = venue.name, record.url, record.connection
        if opening.continued and key in self._streams:
            return
        self._catalogues[venue.name].add(opening.listings)
        found = (self._find(venue, listing.symbol) for listing in opening.listings)
        markets = [market for market in found if market]
        # A recording that was stopped or killed leaves streams that this one takes over from.
        for old_key, old in list(self._streams.items()):
            if old_key == key or old.overlaps(markets, opening.channels):
                self._streams.pop(old_key).close("the recording was interrupted")
        for market in markets:
            market.book.guard(opening.shown_depth)
        stream = self._streams[key] = Stream(venue, record.url, opening.channels, markets)
        stream.heard_ns = record.t
        stream.open()

    def _read_opening(self, record: Record) -> capture.Opening:
        try:
            return capture.Opening.parse(record.data)
        except ValueError as error:
            raise FeedError(f"cannot replay {self._path}: {error}") from error

    def _take_reply(self, venue: Venue, record: Record) -> None:
        is_book = venue.snapshot_url and venue.snapshot_url.search(record.url)
        asked = is_book or (venue.history_url and venue.history_url.search(record.url))
        if not asked:
            return
        # A request may spell a symbol otherwise than the stream does.
        symbol = unquote(asked["symbol"])
        listing = self._catalogues[venue.name].find(symbol)
        if not (market := self._find(venue, listing.symbol if listing else symbol)):
            return
        if is_book:
            take_snapshot(venue, market, record.url, record.data, record.t)
            return
        try:
            take_history(venue, market, record.data, None)
        except FeedError as error:
            log.warning("%s", error)

    def _learn_listings(self, record: Record) -> None:
        if not (venue := VENUES.get(record.venue)):
            return
        catalogue = self._catalogues[venue.name]
        if record.kind == "open":
            catalogue.add(self._read_opening(record).listings)
        elif record.kind == "rest" and urlsplit(venue.instruments_request.path).path in record.url:
            with contextlib.suppress(FeedError):
                catalogue.add(read_reply(venue, venue.listings, record.data))

    def _find(self, venue: Venue, symbol: str) -> Market | None:
        market = self._markets.get((venue.name, symbol.upper()))
        if not market and self._takes_all and symbol.isprintable():
            listing = self._catalogues[venue.name].find(symbol) or symbols.split(venue, symbol)
            spelled = venue.cased(symbol)
            market = self._add(venue, spelled, listing.instrument if listing else spelled)
            for tell in self.on_market:
                tell(market)
        if market:
            self._seen.add(market)
        return market

    def _add(self, venue: Venue, symbol: str, instrument: str) -> Market:
        market = symbols.market_of(venue, symbol, instrument)
        self._markets[venue.name, symbol.upper()] = market
        self.markets.append(market)
        return market

    def _report_absent(self) -> None:
        absent = ", ".join(market.name for market in self.markets if market not in self._seen)
        problem = f"{self._path} has nothing for {absent}; crossbook replay lists what it has"
        if absent and not self._seen:
            raise FeedError(problem)
        if absent:
            log.warning("%s", problem)
