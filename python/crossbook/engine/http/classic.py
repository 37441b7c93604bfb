"""The classic routes."""

from starlette.responses import Response

from crossbook._core.exchange import Commands, State
from crossbook.engine.http.errors import status_of
from crossbook.engine.service import Engine
from crossbook.web.app import Route
from crossbook.web.errors import malformed
from crossbook.web.guard import Access
from crossbook.web.messages import Request, json_response


class ClassicRoutes:
    """What clients of the classic protocol call."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def routes(self) -> list[Route]:
        """All of them."""
        return [
            Route("GET", "/add_pair", self._add_pair, Access.ADMIN),
            Route("GET", "/all_pairs", self._pairs, Access.PUBLIC),
            Route("GET", "/orderbook/{pair_id}", self._book, Access.PUBLIC),
            Route("GET", "/user_open_orders/{user_id}/{pair_id}", self._open_orders),
            Route("GET", "/user_order_sums/{user_id}/{ticker}", self._open_sum),
        ]

    async def _add_pair(self, request: Request) -> Response:
        query = request.query()
        try:
            tickers = query["price_ticker"], query["ref_ticker"]
        except KeyError as error:
            raise malformed(f"the parameter `{error.args[0]}` is missing") from None
        if pair := (await self._state()).classic_pair(*tickers):
            return json_response(pair)
        session, commands = self._engine.session, Commands.classic_pair(*tickers)
        await session.shards.claim(*tickers)
        [(reason, answer)] = await session.sequencer.call(commands)
        # A caller who lost the race to add the pair gets it all the same.
        if pair := (await self._state()).classic_pair(*tickers):
            return json_response(pair)
        return json_response(answer, status_of(reason))

    async def _pairs(self, request: Request) -> Response:
        return json_response(await self._engine.session.shards.classic_pairs())

    async def _book(self, request: Request) -> Response:
        pair_id = self._own_pair(request)
        return json_response((await self._state()).classic_book(pair_id))

    async def _open_orders(self, request: Request) -> Response:
        user, pair_id = request.path_params["user_id"], self._own_pair(request)
        return json_response((await self._state()).classic_open_orders(user, pair_id))

    async def _open_sum(self, request: Request) -> Response:
        user, ticker = request.path_params.values()
        sums = await self._engine.session.shards.open_sums(user)
        return json_response(sums.get(ticker.upper(), "0").encode())

    def _own_pair(self, request: Request) -> str:
        pair_id: str = request.path_params["pair_id"]
        self._engine.session.shards.check_owner(pair_id)
        return pair_id

    async def _state(self) -> State:
        return await self._engine.session.sequencer.committed()
