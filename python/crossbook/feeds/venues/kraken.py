"""Kraken spot, over WebSocket v2."""

import re
from collections.abc import Iterable, Sequence
from typing import override
from urllib.parse import quote

from crossbook._core.feeds import to_units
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
    offered,
    trade,
)

_DEPTHS = (10, 25, 100, 500, 1000)
_REST_NAMES = {"BTC": "XBT", "DOGE": "XDG"}
_STREAM_NAMES = {rest: stream for stream, rest in _REST_NAMES.items()}


class Kraken(Venue):
    """Its REST API has older names for two assets, which the stream refuses."""

    name = "kraken"
    ws_origin = "wss://ws.kraken.com"
    rest_origin = "https://api.kraken.com"
    instruments_request = Request("/0/public/AssetPairs")
    separator = "/"
    symbols_per_connection = 20
    connect_rate = Rate(0.2, burst=25)
    send_rate = Rate(5, burst=20)
    rest_rate = Rate(1, burst=5)
    ping = '{"method":"ping"}'
    unknown_symbol = re.compile(b"pair not supported")
    book_frame = b'"book"'
    history_url = re.compile(r"/Trades\?.*pair=(?P<symbol>[^&]+)")

    @override
    def spell(self, base: str, quote: str) -> str:
        return "/".join(_STREAM_NAMES.get(asset, asset) for asset in (base.upper(), quote.upper()))

    @override
    def key(self, symbol: str) -> str:
        return re.sub("^XBT|^XDG|XBT$", lambda old: _STREAM_NAMES[old[0]], super().key(symbol))

    @override
    def listings(self, reply: Json) -> Iterable[Listing]:
        for row in reply["result"].values():
            if "wsname" in row:
                symbol = self.spell(*row["wsname"].split("/"))
                base, _, counter = symbol.partition("/")
                yield Listing(symbol, base, counter, row.get("status") != "delisted")

    @override
    def address(self, symbols: Sequence[str], channels: Channels) -> str:
        return f"{self.ws_origin}/v2"

    @override
    def messages(
        self, action: Action, symbols: Sequence[str], channels: Channels
    ) -> Iterable[Json]:
        if channels.depth:
            book = {"channel": "book", "symbol": symbols, "depth": offered(channels.depth, _DEPTHS)}
            yield {"method": action, "params": book}
        if channels.trades:
            yield {"method": action, "params": {"channel": "trade", "symbol": symbols}}

    @override
    def history_request(self, symbol: str, before_id: int | None, count: int) -> Request:
        pair = "".join(_REST_NAMES.get(asset, asset) for asset in symbol.split("/"))
        return Request(f"/0/public/Trades?pair={quote(pair)}&count={count}")

    @override
    def trades(self, reply: Json) -> Iterable[Trade]:
        [rows] = (rows for key, rows in reply["result"].items() if key != "last")
        for price, size, seconds, side, _, _, trade_id, *_ in rows:
            time_ns = to_units(str(seconds)) // SECOND_NS
            yield trade(trade_id, price, size, time_ns, side == "b")
