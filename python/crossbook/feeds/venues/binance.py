"""Binance spot, and Binance.US at its own addresses."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import override
from urllib.parse import quote

from crossbook.feeds.limits import Rate
from crossbook.feeds.market import Trade
from crossbook.feeds.venues.base import (
    MILLISECOND_NS,
    Channels,
    Json,
    Listing,
    Request,
    Venue,
    offered,
    trade,
)

_WHOLE_BOOK_DEPTHS = (5, 10, 20)
_SNAPSHOT_WEIGHTS = {100: 5, 500: 25, 1000: 50, 5000: 250}
_PAGE = 1000


class Binance(Venue):
    """Streams are named in the URL, so a new connection sends nothing."""

    name = "binance"
    ws_origin = "wss://stream.binance.com:9443"
    rest_origin = "https://api.binance.com"
    instruments_request = Request("/api/v3/exchangeInfo?showPermissionSets=false", weight=20)
    quotes = ("USDT", "USDC", "FDUSD", "TUSD", "USD", "BTC", "ETH", "BNB", "EUR", "TRY", "BRL")
    contiguous_ids = True
    symbols_per_connection = 100
    connect_rate = Rate(0.8, burst=30)
    # Five messages a second are allowed, with pings and pongs.
    send_rate = Rate(1, burst=2)
    ping_interval_min_s = 1.0
    rest_rate = Rate(60, burst=2000)
    book_frame = b"depth"
    whole_book_depth = _WHOLE_BOOK_DEPTHS[-1]
    snapshot_url = re.compile(r"/depth\?(?=.*symbol=(?P<symbol>[^&]+))(?:.*limit=(?P<depth>\d+))?")
    snapshot_wait_s = 0.5
    history_url = re.compile(r"/(?:historicalT|t)rades\?.*symbol=(?P<symbol>[^&]+)")

    @override
    def listings(self, reply: Json) -> Iterable[Listing]:
        for row in reply["symbols"]:
            yield Listing(
                row["symbol"], row["baseAsset"], row["quoteAsset"], row["status"] == "TRADING"
            )

    @override
    def address(self, symbols: Sequence[str], channels: Channels) -> str:
        streams = [_book_stream(symbol, channels.depth) for symbol in symbols if channels.depth]
        streams += [f"{symbol.lower()}@trade" for symbol in symbols if channels.trades]
        return f"{self.ws_origin}/stream?streams={quote('/'.join(streams), safe='/@')}"

    @override
    def subscribe(self, symbols: Sequence[str], channels: Channels) -> Iterator[Json]:
        return iter(())

    @override
    def resubscribe(self, symbol: str, depth: int) -> Iterator[Json]:
        for number, method in enumerate(("UNSUBSCRIBE", "SUBSCRIBE"), 1):
            yield {"method": method, "params": [_book_stream(symbol, depth)], "id": number}

    @override
    def snapshot_request(self, symbol: str, depth: int) -> Request | None:
        if depth <= _WHOLE_BOOK_DEPTHS[-1]:
            return None
        limit = offered(depth, list(_SNAPSHOT_WEIGHTS))
        return Request(
            f"/api/v3/depth?symbol={quote(symbol)}&limit={limit}", _SNAPSHOT_WEIGHTS[limit]
        )

    @override
    def history_request(self, symbol: str, before_id: int | None) -> Request:
        query = f"symbol={quote(symbol)}&limit={_PAGE}"
        if before_id is None:
            return Request(f"/api/v3/trades?{query}", weight=25)
        return Request(
            f"/api/v3/historicalTrades?{query}&fromId={max(0, before_id - _PAGE)}", weight=25
        )

    @override
    def trades(self, reply: Json) -> Iterable[Trade]:
        for row in reply:
            time_ns = row["time"] * MILLISECOND_NS
            yield trade(row["id"], row["price"], row["qty"], time_ns, not row["isBuyerMaker"])


def _book_stream(symbol: str, depth: int) -> str:
    levels = offered(depth, _WHOLE_BOOK_DEPTHS) if depth <= _WHOLE_BOOK_DEPTHS[-1] else ""
    return f"{symbol.lower()}@depth{levels}@100ms"
