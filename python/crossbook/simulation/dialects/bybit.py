"""Bybit v5 spot: books numbered one by one per topic, and trades whose ids jump."""

import itertools
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import override

from crossbook.simulation.dialects import base
from crossbook.simulation.dialects.base import Json, Query, Reply, dumps, milliseconds, trimmed
from crossbook.simulation.market import Book, Market, Trade, TradeIds
from crossbook.simulation.streams import BookStream, TradeStream

ARGS_MAX = 10
_TOPIC = re.compile(r"(?:orderbook\.(?P<depth>1|50|200|1000)|publicTrade)\.(?P<symbol>.+)")


class Bybit(base.Dialect):
    """Refuses a whole request for one bad topic."""

    trade_ids = TradeIds(start=2_290_000_001_189_000_000, step_max=3)
    socket_paths = "/v5/public/spot"
    listing_paths = ("/v5/market/instruments-info",)

    @override
    def answer(self, request: Json) -> None:
        if request["op"] == "ping":
            return self._reply(request, True, "pong")
        act = {"subscribe": self._subscribe, "unsubscribe": self.session.unsubscribe}[request["op"]]
        if len(request["args"]) > ARGS_MAX:
            return self._reply(request, False, f"args size >{ARGS_MAX}")
        for topic in request["args"]:
            parts = _TOPIC.fullmatch(topic)
            if not parts or parts["symbol"] not in self.markets:
                return self._reply(request, False, f"Invalid symbol :[{topic}]")
            if request["op"] == "subscribe" and topic in self.session.streams:
                return self._reply(request, False, f"error:already subscribed,topic:{topic}")
        self._reply(request, True, request["op"])
        for topic in request["args"]:
            act(topic)

    @override
    def complain(self, text: str) -> None:
        self._reply({"op": ""}, False, "Invalid request")

    @override
    @staticmethod
    def classify(message: Json, url: str) -> tuple[str, str] | None:
        parts = _TOPIC.fullmatch(message.get("topic", ""))
        return (parts["symbol"], parts[0]) if parts else None

    def _reply(self, request: Json, success: bool, text: str) -> None:
        echoed = {key: request[key] for key in ("req_id", "op") if key in request}
        self.say({"success": success, "ret_msg": text, "conn_id": "d9avt8shteepr00g", **echoed})

    def _subscribe(self, topic: str) -> None:
        parts = _TOPIC.fullmatch(topic)
        assert parts
        market = self.markets[parts["symbol"]]
        if not parts["depth"]:
            return self.session.subscribe(
                TradeStream(topic, market, partial(_trades, topic, market))
            )
        depth = int(parts["depth"])
        frame = partial(_book, topic, market, itertools.count(market.update_ids[-1]))
        snapshot = partial(frame, "snapshot")
        update = snapshot if depth == 1 else partial(frame, "delta")
        self.session.subscribe(BookStream(topic, market, update, snapshot, depth, whole=depth == 1))

    @override
    @classmethod
    def get(cls, markets: Mapping[str, Market], path: str, query: Query) -> Reply:
        if path in cls.listing_paths:
            return _result([*map(_listing, markets.values())])
        if path != "/v5/market/recent-trade":
            return base.NOT_FOUND
        if not (market := markets.get(query.get("symbol", ""))):
            return base.reply({"retCode": 10001, "retMsg": "Not supported symbols", "result": {}})
        page = base.newest(market.trades, base.limit(query, 60, 60))
        return _result([_past_trade(market, trade) for trade in page])


def _result(rows: Json) -> Reply:
    head = {"retCode": 0, "retMsg": "OK", "result": {"category": "spot", "list": rows}}
    return base.reply({**head, "retExtInfo": {}, "time": milliseconds(time.time_ns())})


def _book(topic: str, market: Market, numbers: Iterator[int], kind: str, book: Book) -> str:
    bids, asks = (base.rows(market, side) for side in book)
    ids = {"u": next(numbers), "seq": market.update_ids[-1]}
    data = {"s": Bybit.symbol(market), "b": bids, "a": asks, **ids}
    time_ms = milliseconds(market.time_ns)
    return dumps({"topic": topic, "ts": time_ms, "type": kind, "data": data, "cts": time_ms})


def _trades(topic: str, market: Market, trades: Sequence[Trade]) -> list[str]:
    data = [
        {
            "i": str(trade.id),
            "T": milliseconds(trade.time_ns),
            "p": trimmed(trade.price),
            "v": trimmed(trade.size),
            "S": trade.side.title(),
            "seq": market.update_ids[-1],
            "s": Bybit.symbol(market),
            "BT": trade.block,
            "RPI": False,
        }
        for trade in trades
    ]
    time_ms = milliseconds(market.time_ns)
    return [dumps({"topic": topic, "ts": time_ms, "type": "snapshot", "data": data})]


def _past_trade(market: Market, trade: Trade) -> Json:
    return {
        "execId": str(trade.id),
        "symbol": Bybit.symbol(market),
        "price": trimmed(trade.price),
        "size": trimmed(trade.size),
        "side": trade.side.title(),
        "time": str(milliseconds(trade.time_ns)),
        "isBlockTrade": trade.block,
        "isRPITrade": False,
    }


def _listing(market: Market) -> Json:
    return {
        "symbol": Bybit.symbol(market),
        "baseCoin": market.base,
        "quoteCoin": market.quote,
        "status": "Trading",
        "lotSizeFilter": {"basePrecision": trimmed(market.size(1))},
        "priceFilter": {"tickSize": trimmed(market.price(1))},
    }
