"""Live feeds: checking the symbols, sharing them among connections, and running those."""

import asyncio
import logging
import time
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Self, override

import httpx2

from crossbook.feeds import symbols
from crossbook.feeds.errors import FeedError
from crossbook.feeds.live.access import USER_AGENT, Access
from crossbook.feeds.live.connection import Connection
from crossbook.feeds.live.session import Session
from crossbook.feeds.market import Market, Trade
from crossbook.feeds.recorder import Recorder
from crossbook.feeds.replies import read_reply, take_history
from crossbook.feeds.settings import FeedSettings
from crossbook.feeds.source import TICK_NS, Feeds
from crossbook.feeds.venues import venue_named
from crossbook.feeds.venues.base import Channels, Venue
from crossbook.runtime.logs import redact
from crossbook.runtime.service import background

log = logging.getLogger(__name__)

_PAGE_TRADES = 1000
"""No venue takes a larger limit."""


class LiveFeeds(Feeds):
    """Markets fed by their venues."""

    def __init__(
        self, venues: Iterable[Venue], settings: FeedSettings, recorder: Recorder | None
    ) -> None:
        super().__init__()
        self._access = {
            venue.name: Access(venue, settings, self._http, recorder) for venue in venues
        }
        self._connections: list[Connection] = []
        self._client: httpx2.AsyncClient | None = None
        if recorder:
            recorder.on_rotate.append(self._restate)

    @classmethod
    async def open(
        cls,
        names: Iterable[str],
        settings: FeedSettings,
        *,
        books: bool = True,
        trades: bool = True,
        recorder: Recorder | None = None,
    ) -> Self:
        """Check each `VENUE:SYMBOL` against its venue's instrument list."""
        named = [symbols.parse_name(name) for name in names]
        if not named:
            raise FeedError("name at least one market, such as binance:ETH/BTC")
        for name in (*settings.ws_urls, *settings.rest_urls):
            venue_named(name)
        feeds = cls(dict.fromkeys(venue for venue, _ in named), settings, recorder)
        try:
            fetched = await asyncio.gather(*map(_catalogue, feeds._access.values()))
        finally:
            await feeds._close_http()
        catalogues = dict(zip(feeds._access, fetched, strict=True))
        markets: dict[str, Market] = {}
        for venue, symbol in named:
            catalogue = catalogues[venue.name]
            listing = catalogue.require(symbol) if catalogue else symbols.guess(venue, symbol)
            market = symbols.market_of(venue, listing.symbol, listing.instrument)
            market.book.guard(settings.shown_depth)
            markets.setdefault(market.name, market)
        feeds.markets += markets.values()
        feeds._connect(books=books, trades=trades)
        return feeds

    def _connect(self, *, books: bool, trades: bool) -> None:
        for access in self._access.values():
            venue = access.venue
            wanted = Channels(access.subscribed_depth() if books else 0, trades)
            markets = [market for market in self.markets if market.venue == venue.name]
            apart = [wanted._replace(trades=False), wanted._replace(depth=0)]
            for channels in filter(any, apart if venue.trades_apart else [wanted]):
                for some in batched(markets, venue.symbols_per_connection, strict=False):
                    self._connections.append(Connection(access, channels, some))

    @override
    def now_ns(self) -> int:
        return time.time_ns()

    @override
    async def run(self) -> None:
        refusals: asyncio.Queue[FeedError] = asyncio.Queue()

        async def keep(connection: Connection) -> None:
            refusals.put_nowait(await connection.run())

        try:
            async with background(self._tick(), *map(keep, self._connections)):
                reasons = [await refusals.get() for _ in self._connections]
        finally:
            await self._close_http()
        raise reasons[0]

    @override
    async def history(self, market: Market, before_id: int | None = None) -> list[Trade]:
        access = self._access[market.venue]
        if not access.has_rest:
            return []
        request = access.venue.history_request(market.symbol, before_id, _PAGE_TRADES)
        _, body, _ = await access.get(request)
        return take_history(access.venue, market, body, before_id)

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep((TICK_NS - time.time_ns() % TICK_NS) / 1e9 + 0.001)
            now_ns = time.time_ns()
            for session in self._sessions():
                session.check(now_ns)
            for tell in self.on_tick:
                tell(now_ns)

    def _restate(self) -> None:
        for session in self._sessions():
            session.restate()

    def _sessions(self) -> Iterator[Session]:
        return (connection.session for connection in self._connections if connection.session)

    def _http(self) -> httpx2.AsyncClient:
        if not self._client:
            try:
                self._client = httpx2.AsyncClient(headers={"User-Agent": USER_AGENT}, timeout=10)
            except (ValueError, httpx2.InvalidURL) as error:
                raise FeedError(f"check the proxy variables: {redact(str(error))}") from error
        return self._client

    async def _close_http(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.aclose()


async def _catalogue(access: Access) -> symbols.Catalogue | None:
    venue = access.venue
    if not access.has_rest:
        log.warning(
            "%s has --ws-url but no --rest-url, so only its stream is used:"
            " symbols go unchecked, and no deep snapshots or past trades are fetched",
            venue.name,
        )
        return None
    try:
        _, body, _ = await access.get(venue.instruments_request, recorded=False)
        listings = read_reply(venue, venue.listings, body)
        return symbols.Catalogue(venue, listings) if listings else None
    except FeedError as error:
        log.warning("symbols go unchecked, with no instrument list: %s", error)
        return None
