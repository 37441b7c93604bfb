"""OKX v5: books chained by `prevSeqId`, and trades that merge a taker's fills at one price."""

import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import override

from crossbook.simulation.dialects import base
from crossbook.simulation.dialects.base import Json, Query, Reply, dumps, milliseconds, trimmed
from crossbook.simulation.market import Book, Market, Trade
from crossbook.simulation.streams import BookStream, TradeStream

IDLE_S_MAX = 30
_CONNECTION_ID = "32f4414f"


class Okx(base.Dialect):
    """Hangs up on a connection that carries nothing for 30 s."""

    socket_paths = "/ws/v5/public"
    separator = "-"
    listing_paths = ("/api/v5/public/instruments",)

    @override
    def greet(self) -> None:
        self._seq_ids: dict[str, int] = {}

    @override
    def receive(self, text: str) -> None:
        if text == "ping":
            self.session.send("pong")
        else:
            super().receive(text)

    @override
    def answer(self, request: Json) -> None:
        subscribing = {"subscribe": True, "unsubscribe": False}[request["op"]]
        echoed = {"id": request["id"]} if "id" in request else {}
        for arg in request["args"]:
            channel, symbol = arg["channel"], arg["instId"]
            if channel not in ("books", "books5", "trades") or symbol not in self.markets:
                message = f"Wrong URL or channel:{channel},instId:{symbol} doesn't exist."
                self._event("error", **echoed, code="60018", msg=message)
                continue
            self._event(request["op"], **echoed, arg=arg)
            if subscribing:
                self._subscribe(arg, self.markets[symbol])
            else:
                self.session.unsubscribe(f"{channel}:{symbol}")

    @override
    def complain(self, text: str) -> None:
        self._event("error", code="60012", msg=f"Illegal request: {text}")

    @override
    def beat(self) -> None:
        if time.monotonic() - self.session.last_sent_s > IDLE_S_MAX:
            self.session.abort()

    @override
    def request_reconnect(self) -> None:
        message = "The connection will soon be closed for a service upgrade. Please reconnect."
        self._event("notice", code="64008", msg=message)

    @override
    @staticmethod
    def classify(message: Json, url: str) -> tuple[str, str] | None:
        match message:
            case {"arg": {"channel": channel, "instId": symbol}, "data": _}:
                return symbol, f"{channel}:{symbol}"
        return None

    def _event(self, event: str, **fields: Json) -> None:
        self.say({"event": event, **fields, "connId": _CONNECTION_ID})

    def _subscribe(self, arg: Json, market: Market) -> None:
        topic = f"{arg['channel']}:{arg['instId']}"
        if arg["channel"] == "trades":
            self.session.subscribe(TradeStream(topic, market, partial(_trades, arg, market)))
        elif arg["channel"] == "books5":
            top = partial(_top, arg, market)
            self.session.subscribe(BookStream(topic, market, top, top, depth=5, whole=True))
        else:
            update, snapshot = (partial(self._book, arg, market, a) for a in ("update", "snapshot"))
            self.session.subscribe(BookStream(topic, market, update, snapshot, depth=400))

    def _book(self, arg: Json, market: Market, action: str, book: Book) -> str:
        previous = -1 if action == "snapshot" else self._seq_ids[market.instrument]
        self._seq_ids[market.instrument] = market.update_ids[-1]
        data = {**_levels(market, book), "checksum": 0, "prevSeqId": previous}
        return dumps({"arg": arg, "action": action, "data": [data]})

    @override
    @classmethod
    def get(cls, markets: Mapping[str, Market], path: str, query: Query) -> Reply:
        if path in cls.listing_paths:
            return _result([*map(_listing, markets.values())])
        page_max = {"/api/v5/market/trades": 500, "/api/v5/market/history-trades": 100}.get(path)
        if not page_max:
            return base.NOT_FOUND
        if not (market := markets.get(query.get("instId", ""))):
            return base.reply({"code": "51001", "msg": "Instrument ID does not exist", "data": []})
        cursors = query if path.endswith("history-trades") else {}
        above, below = int(cursors.get("before", -1)), int(cursors.get("after", 2**63))
        chosen = (trade for trade in market.trades if above < trade.id < below)
        page = base.newest(chosen, base.limit(query, 100, page_max))
        return _result([_trade(market, trade) for trade in page])


def _result(data: Json) -> Reply:
    return base.reply({"code": "0", "msg": "", "data": data})


def _levels(market: Market, book: Book) -> Json:
    bids, asks = (
        [[price, size, "0", "0" if size == "0" else "1"] for price, size in base.rows(market, side)]
        for side in book
    )
    time_ms = str(milliseconds(market.time_ns))
    return {"asks": asks, "bids": bids, "ts": time_ms, "seqId": market.update_ids[-1]}


def _top(arg: Json, market: Market, book: Book) -> str:
    return dumps({"arg": arg, "data": [{**_levels(market, book), "instId": arg["instId"]}]})


def _trade(market: Market, trade: Trade) -> Json:
    return {
        "instId": Okx.symbol(market),
        "tradeId": str(trade.id),
        "px": trimmed(trade.price),
        "sz": trimmed(trade.size),
        "side": trade.side,
        "ts": str(milliseconds(trade.time_ns)),
        "source": "0",
    }


def _trades(arg: Json, market: Market, trades: Sequence[Trade]) -> Iterator[str]:
    for _, group in itertools.groupby(trades, lambda trade: trade.price):
        *earlier, last = group
        merged = last._replace(size=sum((fill.size for fill in earlier), last.size))
        counts = {"count": str(len(earlier) + 1), "seqId": market.update_ids[-1]}
        yield dumps({"arg": arg, "data": [{**_trade(market, merged), **counts}]})


def _listing(market: Market) -> Json:
    return {
        "instType": "SPOT",
        "instId": Okx.symbol(market),
        "baseCcy": market.base,
        "quoteCcy": market.quote,
        "tickSz": trimmed(market.price(1)),
        "lotSz": trimmed(market.size(1)),
        "minSz": trimmed(market.size(1)),
        "state": "live",
    }
