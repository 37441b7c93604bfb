"""What the page asks for.

It asks again a few times a second, and nothing is pushed. So an open page adds no work to an order
or a venue's update, and a slow one gets the present, never a backlog.
"""

from starlette.responses import JSONResponse, Response

from crossbook.dashboard.frames import Source
from crossbook.dashboard.page import page_routes
from crossbook.web.app import Route
from crossbook.web.errors import HttpError
from crossbook.web.guard import Access
from crossbook.web.messages import Request


class Dashboard:
    """An aggregator's `instruments`, an engine's `pairs`, or both."""

    def __init__(self, *, simulated: bool = False, **sources: Source) -> None:
        self._simulated, self._sources = simulated, sources

    def routes(self) -> list[Route]:
        """All that the page needs."""
        return [
            *page_routes(has_api="pairs" in self._sources),
            Route("GET", "/dashboard/markets", self._markets, Access.PUBLIC),
            Route("GET", "/dashboard/frame", self._frame, Access.PUBLIC),
            *(route for source in self._sources.values() for route in source.routes()),
        ]

    async def _markets(self, request: Request) -> Response:
        kinds = {kind: await source.describe() for kind, source in self._sources.items()}
        private = request.access >= Access.PRIVATE
        return JSONResponse({"kinds": kinds, "simulated": self._simulated, "private": private})

    async def _frame(self, request: Request) -> Response:
        query = request.query("kind", "name")
        if not (source := self._sources.get(query.get("kind", ""))):
            raise HttpError(404, "not_found", f"`kind` must be {' or '.join(self._sources)}")
        return JSONResponse(await source.frame(query.get("name", "")))
