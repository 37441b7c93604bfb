"""The `/v1` routes that read. Each answer gives the sequence that it reflects."""

import asyncio
import contextlib
import json
from collections.abc import Awaitable, Callable

from starlette.responses import JSONResponse, Response

from crossbook._core.exchange import State
from crossbook.engine.history import Event
from crossbook.engine.http.errors import check_reached
from crossbook.engine.sequencer import Sequencer
from crossbook.engine.service import Engine
from crossbook.web.app import Route
from crossbook.web.errors import HttpError
from crossbook.web.guard import Access
from crossbook.web.messages import Request, json_array, json_response, whole_number

PAGE_LENGTH = 100
PAGE_LENGTH_MAX = 1000
EVENTS_LENGTH = 1000
EVENTS_LENGTH_MAX = 10_000
LEVELS_MAX = 100_000
WAIT_MS_MAX = 30_000
SEQUENCES = range(2**63)

type _Look = Callable[[str, int | None, int], Awaitable[tuple[int, list[Event]]]]


class ReadRoutes:
    """They show only what is in the journal."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._waits: set[asyncio.Timeout] = set()
        self._stopping = False

    def routes(self) -> list[Route]:
        """All of them."""
        return [
            Route("GET", "/v1/orders/{order_id}", self._order),
            Route("GET", "/v1/pairs", self._pairs, Access.PUBLIC),
            Route("GET", "/v1/pairs/{pair}", self._pair, Access.PUBLIC),
            Route("GET", "/v1/pairs/{pair}/depth", self._depth, Access.PUBLIC),
            Route("GET", "/v1/pairs/{pair}/trades", self._trades, Access.PUBLIC),
            Route("GET", "/v1/users/{user_id}/orders", self._open_orders),
            Route("GET", "/v1/users/{user_id}/fills", self._fills),
            Route("GET", "/v1/users/{user_id}/open_sums", self._open_sums),
            Route("GET", "/v1/events", self._events),
            Route("GET", "/v1/shards", self._shards),
        ]

    def stop_waiting(self) -> None:
        """Answer those who wait for events now, so that they do not hold up a stop."""
        self._stopping = True
        for wait in self._waits:
            if not wait.expired():
                wait.reschedule(0)

    async def _pairs(self, request: Request) -> Response:
        query = request.query("after", "limit")
        limit, state = _limit(query), await self._state()
        pairs = state.pairs(query.get("after"), limit + 1)
        return _page(state.sequence, b"pairs", pairs, limit, cursor="pair")

    async def _pair(self, request: Request) -> Response:
        state = await self._state()
        return _reading(state.sequence, b"pair", state.pair(request.path_params["pair"]))

    async def _depth(self, request: Request) -> Response:
        query = request.query("levels")
        levels = whole_number(query, "levels", PAGE_LENGTH, range(1, LEVELS_MAX + 1))
        return json_response((await self._state()).depth(request.path_params["pair"], levels))

    async def _order(self, request: Request) -> Response:
        query = request.query("user_id")
        sequence, order = await self._engine.session.history.order(request.path_params["order_id"])
        if not order or (query and json.loads(order)["user_id"] != query["user_id"]):
            raise HttpError(404, "unknown_order", "no order has this id")
        return _reading(sequence, b"order", order)

    async def _open_orders(self, request: Request) -> Response:
        user, query = request.path_params["user_id"], request.query("pair", "after", "limit")
        limit, state = _limit(query), await self._state()
        orders = state.open_orders(user, query.get("pair"), query.get("after"), limit + 1)
        return _page(state.sequence, b"orders", orders, limit, cursor="order_id")

    async def _open_sums(self, request: Request) -> Response:
        state = await self._state()
        sums = json.dumps(state.open_sums(request.path_params["user_id"]), separators=(",", ":"))
        return _reading(state.sequence, b"open_sums", sums.encode())

    async def _trades(self, request: Request) -> Response:
        return await _newest_first(request, b"trades", self._engine.session.history.trades)

    async def _fills(self, request: Request) -> Response:
        return await _newest_first(request, b"fills", self._engine.session.history.fills)

    async def _events(self, request: Request) -> Response:
        query = request.query("after", "limit", "wait_ms")
        after = whole_number(query, "after", 0, SEQUENCES)
        limit = whole_number(query, "limit", EVENTS_LENGTH, range(1, EVENTS_LENGTH_MAX + 1))
        wait_ms = whole_number(query, "wait_ms", 0, range(WAIT_MS_MAX + 1))
        session = self._engine.session
        check_reached(after, session.sequencer.sequence)
        if wait_ms and after == session.sequencer.sequence and not self._stopping:
            await self._wait(session.sequencer, after, wait_ms / 1000)
        events = json_array(event for _, event in await session.history.events(after, limit))
        return _reading(session.sequencer.sequence, b"events", events)

    async def _shards(self, request: Request) -> Response:
        session = self._engine.session
        directory = await session.shards.describe()
        return JSONResponse({"sequence": session.sequencer.sequence, **directory})

    async def _wait(self, sequencer: Sequencer, after: int, timeout_s: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout_s) as wait:
                self._waits.add(wait)
                try:
                    await sequencer.until(lambda: sequencer.sequence > after)
                finally:
                    self._waits.remove(wait)

    async def _state(self) -> State:
        return await self._engine.session.sequencer.committed()


async def _newest_first(request: Request, name: bytes, look: _Look) -> Response:
    [subject], query = request.path_params.values(), request.query("before", "limit")
    before, limit = whole_number(query, "before", SEQUENCES[-1], SEQUENCES), _limit(query)
    sequence, events = await look(subject, before, limit + 1)
    return _page(sequence, name, [event for _, event in events], limit, cursor="sequence")


def _limit(query: dict[str, str]) -> int:
    return whole_number(query, "limit", PAGE_LENGTH, range(1, PAGE_LENGTH_MAX + 1))


def _reading(sequence: int, name: bytes, value: bytes) -> Response:
    return json_response(b'{"sequence":%d,"%b":%b}' % (sequence, name, value))


def _page(sequence: int, name: bytes, items: list[bytes], limit: int, *, cursor: str) -> Response:
    """`items` has one more than `limit` if there is a next page, which `cursor` leads to."""
    last = json.loads(items[limit - 1])[cursor] if len(items) > limit else None
    fields = sequence, name, json_array(items[:limit]), json.dumps(last).encode()
    return json_response(b'{"sequence":%d,"%b":%b,"next":%b}' % fields)
