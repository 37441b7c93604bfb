"""Coinbase: books from Advanced Trade, and trades from Exchange."""

import re
from collections.abc import Iterable, Sequence
from typing import override
from urllib.parse import quote

from crossbook.feeds.limits import Rate
from crossbook.feeds.market import Trade
from crossbook.feeds.venues.base import (
    Action,
    Channels,
    Json,
    Listing,
    Request,
    Venue,
    rfc3339_ns,
    trade,
)


class Coinbase(Venue):
    """Advanced Trade's books are sequenced and need no key. Exchange's trades can be paged."""

    name = "coinbase"
    ws_origin = "wss://ws-feed.exchange.coinbase.com"
    rest_origin = "https://api.exchange.coinbase.com"
    instruments_request = Request("/products")
    separator = "-"
    contiguous_ids = True
    trades_apart = True
    # One lost message casts doubt on every book of its connection.
    symbols_per_connection = 20
    # A new connection sends two messages, and an address may send eight a second.
    connect_rate = Rate(2, burst=2)
    send_rate = Rate(3, burst=4)
    rest_rate = Rate(5, burst=10)
    sends_heartbeats = True
    unknown_symbol = re.compile(b"not a valid product|is delisted")
    book_frame = b"l2_data"
    history_url = re.compile(r"/products/(?P<symbol>[^/]+)/trades")

    @override
    def listings(self, reply: Json) -> Iterable[Listing]:
        for row in reply:
            trading = row["status"] == "online" and not row.get("trading_disabled")
            yield Listing(row["id"], row["base_currency"], row["quote_currency"], trading)

    @override
    def address(self, symbols: Sequence[str], channels: Channels) -> str:
        return "wss://advanced-trade-ws.coinbase.com" if channels.depth else self.ws_origin

    @override
    def messages(
        self, action: Action, symbols: Sequence[str], channels: Channels
    ) -> Iterable[Json]:
        request = {"type": action, "product_ids": symbols}
        if channels.depth:
            yield request | {"channel": "level2"}
        else:
            yield request | {"channels": ["matches", "heartbeat"]}

    @override
    def subscribe(self, symbols: Sequence[str], channels: Channels) -> Iterable[Json]:
        yield from super().subscribe(symbols, channels)
        if channels.depth:
            yield {"type": "subscribe", "product_ids": symbols, "channel": "heartbeats"}

    @override
    def history_request(self, symbol: str, before_id: int | None, count: int) -> Request:
        # Coinbase's "after" means further down a list that starts with the newest.
        cursor = "" if before_id is None else f"&after={before_id}"
        return Request(f"/products/{quote(symbol)}/trades?limit={count}{cursor}")

    @override
    def trades(self, reply: Json) -> Iterable[Trade]:
        for row in reply:
            time_ns, maker_sold = rfc3339_ns(row["time"]), row["side"] == "sell"
            yield trade(row["trade_id"], row["price"], row["size"], time_ns, maker_sold)
