"""Bitstamp."""

import re
from collections.abc import Iterable, Sequence
from typing import override
from urllib.parse import quote

from crossbook.feeds.limits import Rate
from crossbook.feeds.market import Trade
from crossbook.feeds.venues.base import (
    SECOND_NS,
    Action,
    Channels,
    Json,
    Listing,
    Request,
    Venue,
    trade,
)

_WHOLE_BOOK_DEPTH = 100


class Bitstamp(Venue):
    """A lost diff cannot be seen, so a new snapshot every minute bounds how long it matters."""

    name = "bitstamp"
    ws_origin = "wss://ws.bitstamp.net"
    rest_origin = "https://www.bitstamp.net"
    instruments_request = Request("/api/v2/markets/")
    quotes = ("USD", "EUR", "GBP", "USDT", "USDC", "BTC", "ETH")
    symbols_per_connection = 100
    connect_rate = Rate(1, burst=20)
    send_rate = Rate(50, burst=200)
    rest_rate = Rate(15, burst=100)
    ping = '{"event":"bts:heartbeat"}'
    book_frame = b'"bids"'
    shows_loss = False
    whole_book_depth = _WHOLE_BOOK_DEPTH
    snapshot_url = re.compile(r"/order_book/(?P<symbol>[^/?]+)")
    # A snapshot can be 2 s old, and must not be older than the subscription.
    snapshot_wait_s = 2.5
    refresh_s = 60
    history_url = re.compile(r"/transactions/(?P<symbol>[^/?]+)")

    @override
    def cased(self, symbol: str) -> str:
        return symbol.lower()

    @override
    def listings(self, reply: Json) -> Iterable[Listing]:
        for row in reply:
            if row.get("market_type", "SPOT") == "SPOT":
                assets = row["base_currency"], row["counter_currency"]
                yield Listing(row["market_symbol"], *assets, row["trading"] == "Enabled")

    @override
    def address(self, symbols: Sequence[str], channels: Channels) -> str:
        return self.ws_origin

    @override
    def messages(
        self, action: Action, symbols: Sequence[str], channels: Channels
    ) -> Iterable[Json]:
        book = "order_book" if channels.depth <= _WHOLE_BOOK_DEPTH else "diff_order_book"
        for symbol in symbols:
            for channel in channels.named(book, "live_trades"):
                yield {"event": f"bts:{action}", "data": {"channel": f"{channel}_{symbol}"}}

    @override
    def snapshot_request(self, symbol: str, depth: int) -> Request:
        # The whole-book channel needs one too, if a quiet market sends nothing at first.
        return Request(f"/api/v2/order_book/{quote(symbol)}/")

    @override
    def history_request(self, symbol: str, before_id: int | None, count: int) -> Request:
        # There is no paging, but a longer period reaches further back.
        period = "hour" if before_id is None else "day"
        return Request(f"/api/v2/transactions/{quote(symbol)}/?time={period}")

    @override
    def trades(self, reply: Json) -> Iterable[Trade]:
        for row in reply:
            time_ns = int(row["date"]) * SECOND_NS
            yield trade(row["tid"], row["price"], row["amount"], time_ns, int(row["type"]) == 0)
