"""Bitstamp: one channel a request, with no sequence numbers or checksums."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import override

from crossbook.simulation.dialects import base
from crossbook.simulation.dialects.base import Json, Query, Reply, dumps
from crossbook.simulation.market import Book, Market, Trade, TradeIds
from crossbook.simulation.market.market import SIZE_DECIMALS
from crossbook.simulation.streams import BookStream, TradeStream

_CHANNEL = re.compile(r"(order_book|diff_order_book|live_trades)_(.+)")
_PERIODS_S = {"minute": 60, "hour": 3600, "day": 86_400}


class Bitstamp(base.Dialect):
    """Acknowledges unlisted markets, and stays silent on them."""

    trade_ids = TradeIds(step_max=40)
    listing_paths = ("/api/v2/markets",)

    @override
    @classmethod
    def symbol(cls, market: Market) -> str:
        return super().symbol(market).lower()

    @override
    def answer(self, request: Json) -> None:
        if request["event"] == "bts:heartbeat":
            return self._event("heartbeat", "", {"status": "success"})
        channel = request["data"]["channel"]
        parts = _CHANNEL.fullmatch(channel)
        if parts and request["event"] == "bts:subscribe":
            self._event("subscription_succeeded", channel, {})
            if market := self.markets.get(parts[2]):
                self._subscribe(channel, parts[1], market)
        elif parts and request["event"] == "bts:unsubscribe":
            self.session.unsubscribe(channel)
            self._event("unsubscription_succeeded", channel, {})
        else:
            self._event("error", "", {"code": None, "message": "Bad subscription string."})

    @override
    def complain(self, text: str) -> None:
        self._event("error", "", {"code": None, "message": "Incorrect JSON format."})

    @override
    def request_reconnect(self) -> None:
        self._event("request_reconnect", "", "")

    @override
    @staticmethod
    def classify(message: Json, url: str) -> tuple[str, str] | None:
        parts = _CHANNEL.fullmatch(message.get("channel", ""))
        return (parts[2], parts[0]) if parts and message["event"] in ("data", "trade") else None

    def _event(self, name: str, channel: str, data: Json) -> None:
        self.say({"event": f"bts:{name}", "channel": channel, "data": data})

    def _subscribe(self, channel: str, kind: str, market: Market) -> None:
        def levels(book: Book) -> str:
            return dumps({"data": _book(market, book), "channel": channel, "event": "data"})

        if kind == "live_trades":
            self.session.subscribe(TradeStream(channel, market, partial(_trades, channel)))
        elif kind == "order_book":
            self.session.subscribe(BookStream(channel, market, levels, depth=100, whole=True))
        else:
            self.session.subscribe(BookStream(channel, market, levels))

    @override
    @classmethod
    def get(cls, markets: Mapping[str, Market], path: str, query: Query) -> Reply:
        match path.split("/"):
            case ["", "api", "v2", "markets"]:
                return base.reply([*map(_listing, markets.values())])
            case ["", "api", "v2", "order_book", symbol] if market := markets.get(symbol):
                return base.reply(_book(market, market.book))
            case ["", "api", "v2", "transactions", symbol] if market := markets.get(symbol):
                since_ns = time.time_ns() - _PERIODS_S[query.get("time", "hour")] * 10**9
                recent = [trade for trade in reversed(market.trades) if trade.time_ns >= since_ns]
                return base.reply([*map(_past_trade, recent)])
        return base.NOT_FOUND


def _times(time_ns: int) -> dict[str, str]:
    return {"timestamp": str(time_ns // 10**9), "microtimestamp": str(time_ns // 1000)}


def _book(market: Market, book: Book) -> Json:
    bids, asks = (base.rows(market, side, "{:f}".format) for side in book)
    return {**_times(market.time_ns), "bids": bids, "asks": asks}


def _trades(channel: str, trades: Sequence[Trade]) -> Iterator[str]:
    for trade in trades:
        data = {
            "id": trade.id,
            **_times(trade.time_ns),
            "amount": float(trade.size),
            "amount_str": f"{trade.size:f}",
            "price": float(trade.price),
            "price_str": f"{trade.price:f}",
            "type": int(trade.side == "sell"),
            "buy_order_id": 2 * trade.id + (trade.side == "buy"),
            "sell_order_id": 2 * trade.id + (trade.side == "sell"),
        }
        yield dumps({"data": data, "channel": channel, "event": "trade"})


def _listing(market: Market) -> Json:
    return {
        "name": market.instrument,
        "market_symbol": Bitstamp.symbol(market),
        "base_currency": market.base,
        "base_decimals": SIZE_DECIMALS,
        "counter_currency": market.quote,
        "counter_decimals": market.price_decimals,
        "trading": "Enabled",
        "market_type": "SPOT",
    }


def _past_trade(trade: Trade) -> Json:
    return {
        "date": str(trade.time_ns // 10**9),
        "tid": str(trade.id),
        "price": f"{trade.price:f}",
        "amount": f"{trade.size:f}",
        "type": str(int(trade.side == "sell")),
    }
