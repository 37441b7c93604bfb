"""Bybit v5 spot."""

import re
from collections.abc import Iterable, Sequence
from itertools import batched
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

_DEPTHS = (50, 200, 1000)
_TOPICS_PER_REQUEST = 10


class Bybit(Venue):
    """Its stream works in some regions that its REST API refuses."""

    name = "bybit"
    ws_origin = "wss://stream.bybit.com"
    rest_origin = "https://api.bybit.com"
    instruments_request = Request("/v5/market/instruments-info?category=spot")
    quotes = ("USDT", "USDC", "USDE", "BTC", "ETH", "EUR", "BRL", "TRY")
    symbols_per_connection = 100
    connect_rate = Rate(1, burst=20)
    send_rate = Rate(10, burst=30)
    rest_rate = Rate(20, burst=50)
    ping = '{"op":"ping"}'
    unknown_symbol = re.compile(b"Invalid symbol")
    book_frame = b"orderbook."
    history_url = re.compile(r"/recent-trade\?.*symbol=(?P<symbol>[^&]+)")

    @override
    def listings(self, reply: Json) -> Iterable[Listing]:
        for row in reply["result"]["list"]:
            yield Listing(
                row["symbol"], row["baseCoin"], row["quoteCoin"], row["status"] == "Trading"
            )

    @override
    def address(self, symbols: Sequence[str], channels: Channels) -> str:
        return f"{self.ws_origin}/v5/public/spot"

    @override
    def messages(
        self, action: Action, symbols: Sequence[str], channels: Channels
    ) -> Iterable[Json]:
        names = channels.named(f"orderbook.{offered(channels.depth, _DEPTHS)}", "publicTrade")
        topics = [f"{name}.{symbol}" for name in names for symbol in symbols]
        for some in batched(topics, _TOPICS_PER_REQUEST, strict=False):
            yield {"op": action, "args": some}

    @override
    def history_request(self, symbol: str, before_id: int | None, count: int) -> Request:
        query = f"category=spot&symbol={quote(symbol)}&limit={min(count, 60)}"
        return Request(f"/v5/market/recent-trade?{query}")

    @override
    def trades(self, reply: Json) -> Iterable[Trade]:
        for row in reply["result"]["list"]:
            time_ns = int(row["time"]) * MILLISECOND_NS
            fill = trade(row["execId"], row["price"], row["size"], time_ns, row["side"] == "Buy")
            yield fill._replace(block=row.get("isBlockTrade", False))
