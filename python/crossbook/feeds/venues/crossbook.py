"""A crossbook engine, through its /v1 API."""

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


class Crossbook(Venue):
    """Books come whole, whatever depth is asked for. A trade's id is its event's sequence."""

    name = "crossbook"
    ws_origin = "ws://localhost:3000"
    rest_origin = "http://localhost:3000"
    self_hosted = True
    instruments_request = Request("/v1/pairs?limit=1000")
    separator = "-"
    symbols_per_connection = 100
    connect_rate = Rate(10, burst=20)
    send_rate = Rate(200, burst=200)
    rest_rate = Rate(100, burst=100)
    unknown_symbol = re.compile(b'"unknown_pair"')
    book_frame = b'"bids"'
    vouches_for_books = True
    history_url = re.compile(r"/v1/pairs/(?P<symbol>[^/]+)/trades")

    @override
    def listings(self, reply: Json) -> Iterable[Listing]:
        # Part of a list would refuse good symbols. With none, the stream refuses the bad ones.
        for row in [] if reply["next"] else reply["pairs"]:
            yield Listing(row["pair"], row["base"], row["quote"])

    @override
    def address(self, symbols: Sequence[str], channels: Channels) -> str:
        return f"{self.ws_origin}/v1/ws"

    @override
    def messages(
        self, action: Action, symbols: Sequence[str], channels: Channels
    ) -> Iterable[Json]:
        for symbol in symbols:
            for channel in channels.named("book", "trades"):
                yield {"action": action, "channel": channel, "pair": symbol}

    @override
    def history_request(self, symbol: str, before_id: int | None, count: int) -> Request:
        cursor = "" if before_id is None else f"&before={before_id}"
        return Request(f"/v1/pairs/{quote(symbol)}/trades?limit={count}{cursor}")

    @override
    def trades(self, reply: Json) -> Iterable[Trade]:
        for row in reply["trades"]:
            time_ns, taker_bought = rfc3339_ns(row["time"]), row["taker_side"] == "buy"
            yield trade(row["sequence"], row["price"], row["quantity"], time_ns, taker_bought)
