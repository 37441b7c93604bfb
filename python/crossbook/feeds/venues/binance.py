"""Binance spot, and Binance.US at its own addresses."""

import re
from collections.abc import Iterable, Sequence
from typing import override
from urllib.parse import quote

from crossbook.feeds.limits import Rate
from crossbook.feeds.market import Trade
from crossbook.feeds.venues.base import (
    MILLISECOND_NS,
    Action,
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
_SNAPSHOT_DEPTH_DEFAULT = 100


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
    snapshot_url = re.compile(r"/depth\?.*symbol=(?P<symbol>[^&]+)")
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
        streams = quote("/".join(_streams(symbols, channels)), safe="/@")
        return f"{self.ws_origin}/stream?streams={streams}"

    @override
    def messages(
        self, action: Action, symbols: Sequence[str], channels: Channels
    ) -> Iterable[Json]:
        number = 1 if action == "unsubscribe" else 2
        yield {"method": action.upper(), "params": _streams(symbols, channels), "id": number}

    @override
    def subscribe(self, symbols: Sequence[str], channels: Channels) -> Iterable[Json]:
        return ()

    @override
    def snapshot_request(self, symbol: str, depth: int) -> Request | None:
        if depth <= _WHOLE_BOOK_DEPTHS[-1]:
            return None
        limit = offered(depth, list(_SNAPSHOT_WEIGHTS))
        return Request(
            f"/api/v3/depth?symbol={quote(symbol)}&limit={limit}", _SNAPSHOT_WEIGHTS[limit]
        )

    @override
    def snapshot_depth(self, url: str) -> int:
        limit = re.search(r"limit=(\d{1,9})", url)
        return int(limit[1]) if limit else _SNAPSHOT_DEPTH_DEFAULT

    @override
    def history_request(self, symbol: str, before_id: int | None, count: int) -> Request:
        query = f"symbol={quote(symbol)}&limit={count}"
        if before_id is None:
            return Request(f"/api/v3/trades?{query}", weight=25)
        return Request(
            f"/api/v3/historicalTrades?{query}&fromId={max(0, before_id - count)}", weight=25
        )

    @override
    def trades(self, reply: Json) -> Iterable[Trade]:
        for row in reply:
            time_ns = row["time"] * MILLISECOND_NS
            yield trade(row["id"], row["price"], row["qty"], time_ns, not row["isBuyerMaker"])


def _streams(symbols: Sequence[str], channels: Channels) -> list[str]:
    depth = channels.depth
    levels = offered(depth, _WHOLE_BOOK_DEPTHS) if depth <= _WHOLE_BOOK_DEPTHS[-1] else ""
    names = channels.named(f"depth{levels}@100ms", "trade")
    return [f"{symbol.lower()}@{name}" for name in names for symbol in symbols]
