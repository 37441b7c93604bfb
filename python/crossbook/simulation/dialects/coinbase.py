"""Coinbase: Exchange for trades and heartbeats, Advanced Trade for books."""

import itertools
import re
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import override

from crossbook.simulation.dialects import base
from crossbook.simulation.dialects.base import Json, Query, Reply, dumps, rfc3339, trimmed
from crossbook.simulation.market import Book, Market, Trade
from crossbook.simulation.streams import BookStream, TradeStream

SUBSCRIBE_WITHIN_S = 5
_MAKER_SIDE = {"buy": "sell", "sell": "buy"}
_SEQUENCE_NUM = re.compile(r'"sequence_num": ?\d+')


class Coinbase(base.Dialect):
    """The two services share one address here, and a request's shape tells which is meant."""

    separator = "-"
    listing_paths = ("/products", "/api/v3/brokerage/market/products")

    @override
    def greet(self) -> None:
        self._channels: defaultdict[str, set[str]] = defaultdict(set)
        self._sequence_nums = itertools.count()
        self._heartbeats = itertools.count(1)

    @override
    def answer(self, request: Json) -> None:
        subscribing = {"subscribe": True, "unsubscribe": False}[request["type"]]
        products = request.get("product_ids", [])
        if "channels" in request:
            self._answer_exchange(request["channels"], products, subscribing)
        else:
            self._answer_advanced(request["channel"], products, subscribing)

    @override
    def complain(self, text: str) -> None:
        self.say({"type": "error", "message": "Malformed JSON"})

    @override
    def beat(self) -> None:
        if not self._channels and time.monotonic() - self.session.opened_s > SUBSCRIBE_WITHIN_S:
            self.session.abort()
        now = rfc3339(time.time_ns())
        for product in sorted(self._channels.get("heartbeat", ())):
            trades = self.markets[product].trades
            last_id = trades[-1].id if trades else 0
            head = {"type": "heartbeat", "last_trade_id": last_id, "product_id": product}
            self.say({**head, "sequence": _sequence(last_id), "time": now})
        if self._channels.get("heartbeats"):
            event = {"current_time": now, "heartbeat_counter": next(self._heartbeats)}
            self.session.send(self._envelope("heartbeats", event))

    @override
    @staticmethod
    def classify(message: Json, url: str) -> tuple[str, str] | None:
        match message:
            case {"type": "match" | "last_match", "product_id": product}:
                return product, f"matches:{product}"
            case {"channel": "l2_data", "events": [{"product_id": product}]}:
                return product, f"level2:{product}"
        return None

    @override
    def relay(self, topic: str, frame: str) -> str:
        # The recorded numbers also counted channels that this client has not asked for.
        return _SEQUENCE_NUM.sub(lambda _: f'"sequence_num":{next(self._sequence_nums)}', frame)

    def _answer_exchange(self, channels: Json, products: list[str], subscribing: bool) -> None:
        wanted = [
            (channel, product) if isinstance(channel, str) else (channel["name"], product)
            for channel in channels
            for product in (products if isinstance(channel, str) else channel["product_ids"])
        ]
        for channel, product in wanted:
            if channel not in ("matches", "heartbeat"):
                reason = f"{channel} is not a valid channel"
            elif product not in self.markets:
                reason = f"{product} is not a valid product"
            else:
                continue
            self.say({"type": "error", "message": "Failed to subscribe", "reason": reason})
            wanted = []
            break
        for channel, product in wanted:
            self._set(channel, product, subscribing)
        listed = [{"name": name, "product_ids": ids} for name, ids in self._subscribed().items()]
        self.say({"type": "subscriptions", "channels": listed})

    def _answer_advanced(self, channel: str, products: list[str], subscribing: bool) -> None:
        if channel == "heartbeats":
            products = ["heartbeats"]
        elif channel != "level2" or not products or not self.markets.keys() >= set(products):
            return self.say({"type": "error", "message": "failure to subscribe"})
        for product in products:
            self._set(channel, product, subscribing)
        self.session.send(self._envelope("subscriptions", {"subscriptions": self._subscribed()}))

    def _subscribed(self) -> dict[str, list[str]]:
        return {name: sorted(products) for name, products in self._channels.items() if products}

    def _set(self, channel: str, product: str, subscribing: bool) -> None:
        topic = f"{channel}:{product}"
        if not subscribing:
            self._channels[channel].discard(product)
            return self.session.unsubscribe(topic)
        if product in self._channels[channel]:
            return
        self._channels[channel].add(product)
        if channel == "matches":
            update, last = partial(_matches, "match", product), partial(_last_match, product)
            self.session.subscribe(TradeStream(topic, self.markets[product], update, last, depth=1))
        elif channel == "level2":
            market = self.markets[product]
            changes, snapshot = (partial(self._level2, market, t) for t in ("update", "snapshot"))
            self.session.subscribe(BookStream(topic, market, changes, snapshot))

    def _envelope(self, channel: str, event: Json) -> str:
        head = {"channel": channel, "timestamp": rfc3339(time.time_ns())}
        return dumps({**head, "sequence_num": next(self._sequence_nums), "events": [event]})

    def _level2(self, market: Market, kind: str, book: Book) -> str:
        event_time = rfc3339(market.time_ns)
        updates = [
            {"side": side, "event_time": event_time, "price_level": price, "new_quantity": size}
            for side, levels in (("bid", book.bids), ("offer", book.asks))
            for price, size in base.rows(market, levels)
        ]
        event = {"type": kind, "product_id": self.symbol(market), "updates": updates}
        return self._envelope("l2_data", event)

    @override
    @classmethod
    def get(cls, markets: Mapping[str, Market], path: str, query: Query) -> Reply:
        match path.split("/"):
            case ["", "products"]:
                return base.reply([*map(_exchange_listing, markets.values())])
            case ["", "api", "v3", "brokerage", "market", "products"]:
                products = [*map(_advanced_listing, markets.values())]
                return base.reply({"products": products, "num_products": len(products)})
            case ["", "products", product, "trades"] if market := markets.get(product):
                return _trade_page(market, query)
        return base.NOT_FOUND


def _sequence(trade_id: int) -> int:
    """Rises with the trades but skips, as the count of all order events does."""
    return 45_000_000_000 + 7 * trade_id


def _trade(trade: Trade) -> Json:
    return {
        "trade_id": trade.id,
        "side": _MAKER_SIDE[trade.side],
        "size": trimmed(trade.size),
        "price": trimmed(trade.price),
        "time": rfc3339(trade.time_ns),
    }


def _matches(kind: str, product: str, trades: Sequence[Trade]) -> Iterator[str]:
    for trade in trades:
        maker, taker = (str(uuid.UUID(int=seed, version=4)) for seed in (trade.id, trade.time_ns))
        orders = {"maker_order_id": maker, "taker_order_id": taker}
        tail = {"product_id": product, "sequence": _sequence(trade.id)}
        yield dumps({"type": kind, **_trade(trade), **orders, **tail})


def _last_match(product: str, trades: Sequence[Trade]) -> str:
    return next(_matches("last_match", product, trades))


def _trade_page(market: Market, query: Query) -> Reply:
    # The cursors are named for the order of the pages: `after` leads to older trades.
    above, below = int(query.get("before", -1)), int(query.get("after", 2**63))
    chosen = (trade for trade in market.trades if above < trade.id < below)
    page = base.newest(chosen, base.limit(query, 1000, 1000))
    cursors = {"CB-BEFORE": str(page[0].id), "CB-AFTER": str(page[-1].id)} if page else {}
    return Reply(dumps([*map(_trade, page)]), headers=cursors)


def _exchange_listing(market: Market) -> Json:
    return {
        "id": Coinbase.symbol(market),
        "base_currency": market.base,
        "quote_currency": market.quote,
        "quote_increment": trimmed(market.price(1)),
        "base_increment": trimmed(market.size(1)),
        "status": "online",
        "trading_disabled": False,
        "auction_mode": False,
    }


def _advanced_listing(market: Market) -> Json:
    return {
        "product_id": Coinbase.symbol(market),
        "base_currency_id": market.base,
        "quote_currency_id": market.quote,
        "price_increment": trimmed(market.price(1)),
        "base_increment": trimmed(market.size(1)),
        "status": "online",
        "trading_disabled": False,
        "product_type": "SPOT",
        "alias": "",
    }
