"""An engine's pairs on the dashboard."""

import json
import time
from datetime import datetime
from decimal import Decimal, localcontext
from weakref import WeakKeyDictionary

from starlette.responses import Response

from crossbook.aggregator.numbers import EXACT
from crossbook.dashboard import frames
from crossbook.dashboard.frames import Json, TapeTrade
from crossbook.engine.errors import UnavailableError
from crossbook.engine.history import History
from crossbook.engine.http.commands import CommandRoutes
from crossbook.engine.http.description import description_routes
from crossbook.engine.service import Engine, Session
from crossbook.web.app import Route
from crossbook.web.errors import HttpError
from crossbook.web.messages import Request, json_array, json_response

PAIRS_MAX = 1000
ORDERS_MAX = 100
VWAP_TRADES = 200
_FEW_TRADES = 10
_WINDOWS_KEPT = 32
_TRADING = {("POST", "/v1/orders"), ("DELETE", "/v1/orders/{order_id}")}


class Pairs:
    """One engine's books. Only with `trading` are there routes for the ticket and open orders."""

    def __init__(self, engine: Engine, *, trading: bool) -> None:
        self._engine, self._trading = engine, trading
        self._windows: WeakKeyDictionary[History, dict[str, list[Json]]] = WeakKeyDictionary()

    def routes(self) -> list[Route]:
        """The API's description, whose place the page takes, and the routes for trading."""
        routes = [r._replace(path="/docs") for r in description_routes() if r.path == "/"]
        if self._trading:
            # The API's own handlers, which need the same token as they do there.
            routes += (
                route._replace(path=route.path.replace("/v1/", "/dashboard/"))
                for route in CommandRoutes(self._engine).routes()
                if (route.method, route.path) in _TRADING
            )
            routes.append(Route("GET", "/dashboard/orders", self._open_orders))
        return routes

    async def describe(self) -> Json:
        """The first pairs with their settings, and whether the page may trade."""
        state = await self._session().sequencer.committed()
        pairs = json.loads(json_array(state.pairs(None, PAIRS_MAX + 1)))
        markets = [{"name": pair["pair"], **pair} for pair in pairs[:PAIRS_MAX]]
        return {"markets": markets, "more": len(pairs) > PAIRS_MAX, "trading": self._trading}

    async def frame(self, name: str) -> Json:
        """With the pair's state."""
        session = self._session()
        depth = json.loads((await session.sequencer.committed()).depth(name, frames.ROWS))
        bids, asks = (
            [("", Decimal(price), Decimal(size)) for price, size in depth[side]]
            for side in ("bids", "asks")
        )
        trades = await self._last_trades(session.history, depth["pair"])
        return {
            "time_ms": time.time_ns() // 10**6,
            "state": depth["state"],
            "book": frames.book(bids, asks),
            "trades": frames.tape(map(_tape_trade, trades[: frames.TRADES])),
            "vwap": _vwap(trades),
        }

    async def _open_orders(self, request: Request) -> Response:
        user = request.query("user_id").get("user_id", "")
        state = await self._session().sequencer.committed()
        orders = state.open_orders(user, limit=ORDERS_MAX + 1)
        more = json.dumps(len(orders) > ORDERS_MAX).encode()
        return json_response(b'{"orders":%b,"more":%b}' % (json_array(orders[:ORDERS_MAX]), more))

    async def _last_trades(self, history: History, pair: str) -> list[Json]:
        """Newest first. Old ones may be on disk, so a few new ones are joined to those known."""
        windows = self._windows.setdefault(history, {})
        known = windows.get(pair, [])
        for limit in (_FEW_TRADES, VWAP_TRADES):
            _, events = await history.trades(pair, None, limit)
            trades = [json.loads(event) for _, event in events]
            if trades and trades[-1] in known:
                trades += known[known.index(trades[-1]) + 1 :]
                break
        if pair not in windows and len(windows) == _WINDOWS_KEPT:
            del windows[next(iter(windows))]
        windows[pair] = trades[:VWAP_TRADES]
        return windows[pair]

    def _session(self) -> Session:
        try:
            return self._engine.session
        except UnavailableError as error:
            if leader := self._engine.leader_url:
                # The page could not follow the API's redirect, nor read it.
                message = f"this engine stands by; the leader is {leader}"
                raise HttpError(503, "not_leader", message) from error
            raise


def _tape_trade(trade: Json) -> TapeTrade:
    time_ms = int(datetime.fromisoformat(trade["time"]).timestamp() * 1000)
    return TapeTrade(time_ms, "", trade["price"], trade["quantity"], trade["taker_side"])


def _vwap(trades: list[Json]) -> Json:
    with localcontext(EXACT):
        amount, quantity = (
            sum((Decimal(trade[field]) for trade in trades), Decimal(0))
            for field in ("amount", "quantity")
        )
    return {
        "value": frames.ratio(amount, quantity),
        "window": str(VWAP_TRADES),
        "count": len(trades),
        "complete": len(trades) == VWAP_TRADES,
    }
