"""OKX v5 spot."""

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
    trade,
)


class Okx(Venue):
    """Books have 400 levels a side, whatever depth is asked for."""

    name = "okx"
    ws_origin = "wss://ws.okx.com"
    rest_origin = "https://openapi.okx.com"
    instruments_request = Request("/api/v5/public/instruments?instType=SPOT")
    separator = "-"
    contiguous_ids = True
    symbols_per_connection = 25
    connect_rate = Rate(1, burst=2)
    # 480 requests an hour are allowed.
    send_rate = Rate(400 / 3600, burst=80)
    rest_rate = Rate(5, burst=10)
    ping = "ping"
    unknown_symbol = re.compile(b'"60018"')
    book_frame = b'"books"'
    history_url = re.compile(r"/market/(?:history-)?trades\?.*instId=(?P<symbol>[^&]+)")

    @override
    def listings(self, reply: Json) -> Iterable[Listing]:
        for row in _rows(reply):
            yield Listing(row["instId"], row["baseCcy"], row["quoteCcy"], row["state"] == "live")

    @override
    def address(self, symbols: Sequence[str], channels: Channels) -> str:
        return f"{self.ws_origin}/ws/v5/public"

    @override
    def messages(
        self, action: Action, symbols: Sequence[str], channels: Channels
    ) -> Iterable[Json]:
        for channel in channels.named("books", "trades"):
            topics = [{"channel": channel, "instId": symbol} for symbol in symbols]
            yield {"op": action, "args": topics}

    @override
    def history_request(self, symbol: str, before_id: int | None, count: int) -> Request:
        if before_id is None:
            return Request(f"/api/v5/market/trades?instId={quote(symbol)}&limit={min(count, 500)}")
        query = f"instId={quote(symbol)}&after={before_id}&limit={min(count, 100)}"
        return Request(f"/api/v5/market/history-trades?{query}")

    @override
    def trades(self, reply: Json) -> Iterable[Trade]:
        for row in _rows(reply):
            time_ns = int(row["ts"]) * MILLISECOND_NS
            yield trade(row["tradeId"], row["px"], row["sz"], time_ns, row["side"] == "buy")


def _rows(reply: Json) -> Json:
    # A failure can come with HTTP 200 and no rows.
    if reply["code"] != "0":
        raise ValueError(reply["msg"])
    return reply["data"]
