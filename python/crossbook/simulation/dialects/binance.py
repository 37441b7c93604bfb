"""Binance spot: streams named in the URL or subscribed later, and diffs over a REST snapshot."""

import json
import re
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import override
from urllib.parse import parse_qs, unquote, urlsplit

from crossbook.simulation.dialects import base
from crossbook.simulation.dialects.base import Json, Query, Reply, dumps, milliseconds, padded
from crossbook.simulation.market import Book, Market, Trade
from crossbook.simulation.streams import BookStream, TradeStream

MESSAGES_PER_S_MAX = 5
_STREAM = re.compile(r"(?P<symbol>[^@A-Z]+)@(?:(?P<trade>trade)|depth(?P<depth>5|10|20)?(@100ms)?)")


class Binance(base.Dialect):
    """Acknowledges any stream, and stays silent on those that do not exist."""

    socket_paths = r"/ws(/.*)?|/stream"
    listing_paths = ("/api/v3/exchangeInfo",)

    @override
    def greet(self) -> None:
        url = urlsplit(self.session.target)
        self._wrapped = url.path == "/stream"
        self._arrivals_s: deque[float] = deque(maxlen=MESSAGES_PER_S_MAX + 1)
        names = parse_qs(url.query).get("streams", [""])[0] if self._wrapped else url.path[4:]
        for name in unquote(names).split("/"):
            self._subscribe(name)

    @override
    def answer(self, request: Json) -> None:
        self._arrivals_s.append(now_s := time.monotonic())
        if len(self._arrivals_s) > MESSAGES_PER_S_MAX and now_s - self._arrivals_s[0] < 1:
            return self.session.abort()
        act = {"SUBSCRIBE": self._subscribe, "UNSUBSCRIBE": self.session.unsubscribe}
        for name in request["params"]:
            act[request["method"]](name)
        self.say({"result": None, "id": request.get("id")})

    @override
    def complain(self, text: str) -> None:
        self.say({"error": {"code": 2, "msg": "Invalid request"}, "id": None})

    @override
    def request_reconnect(self) -> None:
        notice = {"e": "serverShutdown", "E": milliseconds(time.time_ns())}
        self.session.send(self._frame("!serverShutdown", notice))

    @override
    @staticmethod
    def classify(message: Json, url: str) -> tuple[str, str] | None:
        if "stream" in message:
            name = message["stream"]
        elif channel := {"depthUpdate": "depth", "trade": "trade"}.get(message.get("e")):
            name = f"{message['s'].lower()}@{channel}"
        elif "lastUpdateId" in message:
            name = url.rpartition("/")[2]
        else:
            return None
        return name.partition("@")[0].upper(), name.removesuffix("@100ms")

    @override
    def relay(self, topic: str, frame: str) -> str:
        message = json.loads(frame)
        return self._frame(topic, message["data"] if "stream" in message else message)

    def _subscribe(self, name: str) -> None:
        parts = _STREAM.fullmatch(name)
        if not parts or not (market := self.markets.get(parts["symbol"].upper())):
            return
        if parts["trade"]:
            self.session.subscribe(TradeStream(name, market, partial(self._trades, name, market)))
        elif parts["depth"]:
            top = partial(self._top, name, market)
            self.session.subscribe(
                BookStream(name, market, top, depth=int(parts["depth"]), whole=True)
            )
        else:
            self.session.subscribe(BookStream(name, market, partial(self._diff, name, market)))

    def _frame(self, name: str, payload: Json) -> str:
        return dumps({"stream": name, "data": payload} if self._wrapped else payload)

    def _top(self, name: str, market: Market, book: Book) -> str:
        return self._frame(name, _depth(market, book))

    def _diff(self, name: str, market: Market, changes: Book) -> str:
        bids, asks = (base.rows(market, side, padded) for side in changes)
        head = {"e": "depthUpdate", "E": milliseconds(market.time_ns), "s": self.symbol(market)}
        ids = {"U": market.update_ids[0], "u": market.update_ids[-1]}
        return self._frame(name, {**head, **ids, "b": bids, "a": asks})

    def _trades(self, name: str, market: Market, trades: Sequence[Trade]) -> Iterator[str]:
        for trade in trades:
            time_ms = milliseconds(trade.time_ns)
            head = {"e": "trade", "E": time_ms, "s": self.symbol(market), "t": trade.id}
            amounts = {"p": padded(trade.price), "q": padded(trade.size)}
            tail = {"T": time_ms, "m": trade.side == "sell", "M": True}
            yield self._frame(name, {**head, **amounts, **tail})

    @override
    @classmethod
    def get(cls, markets: Mapping[str, Market], path: str, query: Query) -> Reply:
        market = markets.get(query.get("symbol", ""))
        if path in cls.listing_paths and (market or "symbol" not in query):
            listed = [market] if market else markets.values()
            return base.reply({"timezone": "UTC", "symbols": [*map(_listing, listed)]})
        if not market:
            return base.reply({"code": -1121, "msg": "Invalid symbol."}, 400)
        match path:
            case "/api/v3/depth":
                return base.reply(_depth(market, market.book.top(base.limit(query, 100, 5000))))
            case "/api/v3/historicalTrades" if "fromId" in query:
                later = [trade for trade in market.trades if trade.id >= int(query["fromId"])]
                page = later[: base.limit(query, 500, 1000)]
            case "/api/v3/trades" | "/api/v3/historicalTrades":
                page = [*market.trades][-base.limit(query, 500, 1000) :]
            case _:
                return base.NOT_FOUND
        return base.reply([*map(_past_trade, page)])


def _depth(market: Market, book: Book) -> Json:
    bids, asks = (base.rows(market, side, padded) for side in book)
    return {"lastUpdateId": market.update_ids[-1], "bids": bids, "asks": asks}


def _listing(market: Market) -> Json:
    return {
        "symbol": Binance.symbol(market),
        "status": "TRADING",
        "baseAsset": market.base,
        "quoteAsset": market.quote,
        "filters": [
            {"filterType": "PRICE_FILTER", "tickSize": padded(market.price(1))},
            {"filterType": "LOT_SIZE", "stepSize": padded(market.size(1))},
        ],
    }


def _past_trade(trade: Trade) -> Json:
    return {
        "id": trade.id,
        "price": padded(trade.price),
        "qty": padded(trade.size),
        "quoteQty": f"{trade.price * trade.size:.8f}",
        "time": milliseconds(trade.time_ns),
        "isBuyerMaker": trade.side == "sell",
        "isBestMatch": True,
    }
