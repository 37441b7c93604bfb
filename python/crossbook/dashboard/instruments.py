"""An aggregator's instruments on the dashboard."""

import heapq
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict
from decimal import Decimal
from operator import itemgetter
from typing import Any

from starlette.responses import JSONResponse, Response

from crossbook.aggregator.book import FeedStatus
from crossbook.aggregator.errors import NotServedError
from crossbook.aggregator.instrument import Instrument
from crossbook.aggregator.numbers import from_units, text
from crossbook.aggregator.service import Aggregator
from crossbook.dashboard import frames
from crossbook.dashboard.frames import Json, TapeTrade
from crossbook.feeds.market import Market, Trade
from crossbook.web.app import Route
from crossbook.web.errors import HttpError, malformed
from crossbook.web.guard import Access
from crossbook.web.messages import Request

_MS = 10**6


class Instruments:
    """Consolidated books. There are none until it `follow`s an aggregator."""

    def __init__(self) -> None:
        self._aggregator: Aggregator | None = None
        self._recent: dict[Market, deque[tuple[Any, ...]]] = {}
        """The latest trades as the feed gave them, repeats included."""

    def follow(self, aggregator: Aggregator) -> None:
        """Show `aggregator`, which is about to run."""
        self._aggregator = aggregator
        for market in aggregator.feeds.markets:
            self._keep_trades(market)
        aggregator.feeds.on_market.append(self._keep_trades)

    def routes(self) -> list[Route]:
        """The cost to fill a size."""
        return [Route("GET", "/dashboard/quote", self._quote, Access.PUBLIC)]

    async def describe(self) -> Json:
        """The instruments' names, and whether they come from a capture."""
        if not (aggregator := self._aggregator):
            return {"markets": []}
        markets = [{"name": name} for name in aggregator.instruments]
        return {"markets": markets, "replay": aggregator.feeds.replaying}

    async def frame(self, name: str) -> Json:
        """With the state of each venue's feed."""
        instrument = self._instrument(name)
        book, vwap = instrument.top(frames.ROWS), instrument.vwap.value()
        feeds = zip(instrument.markets, book.feeds, strict=True)
        return {
            "time_ms": book.time_ns // _MS,
            "book": frames.book(book.bids, book.asks),
            "trades": frames.tape(self._trades(instrument)),
            "vwap": {
                "value": text(vwap.vwap),
                "window": vwap.window,
                "count": vwap.count,
                "complete": vwap.complete,
            },
            "feeds": [_feed(market, status, book.time_ns) for market, status in feeds],
        }

    async def _quote(self, request: Request) -> Response:
        query = request.query("name", "quantity")
        instrument, sides = self._instrument(query.get("name", "")), {}
        for side in ("buy", "sell"):
            try:
                quote = instrument.quote(side, query.get("quantity"))
            except ValueError as error:
                raise malformed(str(error)) from error
            sides[side] = asdict(quote, dict_factory=_with_plain_decimals)
        return JSONResponse(sides)

    def _instrument(self, name: str) -> Instrument:
        if not self._aggregator:
            raise HttpError(503, "unavailable", "the aggregator is starting")
        try:
            return self._aggregator.instrument(name)
        except NotServedError as error:
            raise HttpError(404, "not_found", str(error)) from error

    def _keep_trades(self, market: Market) -> None:
        recent = self._recent[market] = deque(maxlen=frames.TRADES)

        def add_page(page: list[Trade]) -> None:
            # By time and then id, since a venue may have restarted its ids.
            oldest_first = sorted({*recent, *page[-frames.TRADES :]}, key=itemgetter(3, 0))
            recent.clear()
            recent.extend(oldest_first)

        market.on_trade.append(lambda *trade: recent.append(trade))
        market.on_history.append(add_page)

    def _trades(self, instrument: Instrument) -> Iterator[TapeTrade]:
        once = {
            (market.name, trade.id): (trade, market.venue)
            for market in instrument.markets
            for trade in map(Trade._make, self._recent[market])
            if not trade.block
        }
        newest = heapq.nlargest(frames.TRADES, once.values(), lambda row: (row[0].time_ns, row))
        for trade, venue in newest:
            price, size = text(from_units(trade.price)), text(from_units(trade.size))
            side = "buy" if trade.taker_bought else "sell"
            yield TapeTrade(trade.time_ns // _MS, venue, price, size, side)


def _feed(market: Market, status: FeedStatus, now_ns: int) -> Json:
    sent_ns, received_ns = status.venue_time_ns, status.receive_time_ns
    return {
        "venue": status.venue,
        "state": status.state,
        "reason": market.book.reason,
        "complete": status.complete,
        "lag_ms": (received_ns - sent_ns) // _MS if sent_ns and received_ns else None,
        "age_ms": (now_ns - received_ns) // _MS if received_ns else None,
    }


def _with_plain_decimals(fields: list[tuple[str, Any]]) -> Json:
    return {name: text(value) if isinstance(value, Decimal) else value for name, value in fields}
