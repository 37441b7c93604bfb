"""Kraken's WebSocket v2: amounts as JSON numbers, and a checksum of the top ten levels."""

import re
import time
import zlib
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import partial
from typing import override

from crossbook.simulation.dialects import base
from crossbook.simulation.dialects.base import Json, Query, Reply, dumps, padded, rfc3339
from crossbook.simulation.market import Book, Market, Trade
from crossbook.simulation.market.market import SIZE_DECIMALS
from crossbook.simulation.streams import BookStream, TradeStream

DEPTHS = (10, 25, 100, 500, 1000)
_REST_NAMES = {"BTC": "XBT", "DOGE": "XDG"}
_QUOTED_AMOUNT = re.compile(r'("(?:price|qty)":)"([^"]*)"')


class Kraken(base.Dialect):
    """Answers each symbol of a request by itself."""

    socket_paths = "/v2"
    separator = "/"
    listing_paths = ("/0/public/AssetPairs",)

    @override
    def greet(self) -> None:
        self._last_beat_s = 0.0
        status = {"version": "2.0.10", "system": "online", "api_version": "v2"}
        self.session.send(_message("status", "update", [{**status, "connection_id": 2**64 - 59}]))

    @override
    def answer(self, request: Json) -> None:
        if request["method"] == "ping":
            return self._reply(request, method="pong")
        params = request["params"]
        if params["channel"] == "instrument":
            self._reply(request, success=True, result={"channel": "instrument", "snapshot": True})
            pairs = [*map(_instrument, self.markets.values())]
            data = {"assets": [], "pairs": pairs}
            return self.session.send(_message("instrument", "snapshot", data))
        for symbol in params["symbol"]:
            if error := self._refusal(request["method"], params, symbol):
                self._reply(request, error=error, success=False, symbol=symbol)
                continue
            self._reply(request, result={**params, "symbol": symbol}, success=True)
            if request["method"] == "subscribe":
                self._subscribe(params, self.markets[symbol])
            else:
                self.session.unsubscribe(f"{params['channel']}:{symbol}")

    @override
    def complain(self, text: str) -> None:
        self._reply({"method": ""}, error="Malformed request", success=False)

    @override
    def beat(self) -> None:
        if self.session.streams and self.session.last_sent_s <= self._last_beat_s:
            self.say({"channel": "heartbeat"})
        self._last_beat_s = time.monotonic()

    @override
    @staticmethod
    def classify(message: Json, url: str) -> tuple[str, str] | None:
        match message:
            case {"channel": "book" | "trade" as channel, "data": [{"symbol": symbol}, *_]}:
                return symbol, f"{channel}:{symbol}"
        return None

    def _reply(self, request: Json, **fields: Json) -> None:
        echoed = {key: request[key] for key in ("method", "req_id") if key in request}
        now = rfc3339(time.time_ns())
        self.say({**echoed, **fields, "time_in": now, "time_out": now})

    def _refusal(self, method: str, params: Json, symbol: str) -> str | None:
        subscribed = f"{params['channel']}:{symbol}" in self.session.streams
        if params["channel"] not in ("book", "trade"):
            return "Channel not supported"
        if symbol not in self.markets:
            return f"Currency pair not supported {symbol}"
        if params.get("depth", 10) not in DEPTHS:
            return "Subscription depth not supported"
        if {"subscribe": subscribed, "unsubscribe": not subscribed}[method]:
            return "Already subscribed" if subscribed else "Subscription Not Found"
        return None

    def _subscribe(self, params: Json, market: Market) -> None:
        topic = f"{params['channel']}:{market.instrument}"
        if params["channel"] == "book":
            depth = params.get("depth", 10)
            update, snapshot = partial(_update, market), partial(_book, market, "snapshot")
            self.session.subscribe(BookStream(topic, market, update, snapshot, depth))
        else:
            past = partial(_trades, market, "snapshot") if params.get("snapshot") else None
            self.session.subscribe(
                TradeStream(topic, market, lambda new: [_trades(market, "update", new)], past, 50)
            )

    @override
    @classmethod
    def get(cls, markets: Mapping[str, Market], path: str, query: Query) -> Reply:
        pairs = {"".join(_rest_assets(market)): market for market in markets.values()}
        if path in cls.listing_paths:
            result = {name: _asset_pair(market) for name, market in pairs.items()}
            return base.reply({"error": [], "result": result})
        if path != "/0/public/Trades":
            return base.NOT_FOUND
        if (name := query.get("pair", "")) not in pairs:
            return base.reply({"error": ["EQuery:Unknown asset pair"]})
        return base.reply({"error": [], "result": _trade_page(name, pairs[name], query)})


def _message(channel: str, kind: str, data: Json) -> str:
    # Amounts are numbers that keep their trailing zeros, which `json` cannot write.
    return _QUOTED_AMOUNT.sub(r"\1\2", dumps({"channel": channel, "type": kind, "data": data}))


def _checksum(book: Book) -> int:
    # A count of ticks or lots is the decimal without its point and leading zeros.
    top = book.top(10)
    digits = "".join(f"{at}{lots}" for side in (top.asks, top.bids) for at, lots in side.items())
    return zlib.crc32(digits.encode())


def _book(market: Market, kind: str, book: Book) -> str:
    bids, asks = (
        [{"price": price, "qty": size} for price, size in base.rows(market, side, "{:f}".format)]
        for side in book
    )
    data = {"symbol": market.instrument, "bids": bids, "asks": asks}
    checks = {"checksum": _checksum(market.book), "timestamp": rfc3339(market.time_ns)}
    return _message("book", kind, [{**data, **checks}])


def _update(market: Market, changes: Book) -> str:
    # A level that is only pushed beyond the depth gets no removal: the client must cut it.
    told = (
        {price: size for price, size in side.items() if size or price not in resting}
        for side, resting in zip(changes, market.book, strict=True)
    )
    return _book(market, "update", Book(*told))


def _trades(market: Market, kind: str, trades: Sequence[Trade]) -> str:
    data = [
        {
            "symbol": market.instrument,
            "side": trade.side,
            "price": padded(trade.price, market.price_decimals),
            "qty": padded(trade.size),
            "ord_type": "market",
            "trade_id": trade.id,
            "timestamp": rfc3339(trade.time_ns),
        }
        for trade in trades
    ]
    return _message("trade", kind, data)


def _trade_page(name: str, market: Market, query: Query) -> Json:
    count = base.limit(query, 1000, 1000, "count")
    if "since" in query:
        since = Decimal(query["since"])
        since_ns = since if since > 10**12 else since * 10**9
        page = [trade for trade in market.trades if trade.time_ns > since_ns][:count]
    else:
        page = [*market.trades][-count:]
    rows = [
        [padded(t.price), padded(t.size), t.time_ns / 1e9, t.side[0], "m", "", t.id] for t in page
    ]
    return {name: rows, "last": str(page[-1].time_ns) if page else query.get("since", "0")}


def _rest_assets(market: Market) -> list[str]:
    return [_REST_NAMES.get(asset, asset) for asset in (market.base, market.quote)]


def _asset_pair(market: Market) -> Json:
    assets = _rest_assets(market)
    return {
        "altname": "".join(assets),
        "wsname": "/".join(assets),
        "base": assets[0],
        "quote": assets[1],
        "pair_decimals": market.price_decimals,
        "lot_decimals": SIZE_DECIMALS,
        "tick_size": f"{market.price(1):f}",
        "status": "online",
    }


def _instrument(market: Market) -> Json:
    return {
        "symbol": market.instrument,
        "base": market.base,
        "quote": market.quote,
        "status": "online",
        "price_precision": market.price_decimals,
        "price_increment": float(market.price(1)),
        "qty_precision": SIZE_DECIMALS,
        "qty_increment": float(market.size(1)),
    }
