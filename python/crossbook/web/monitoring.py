"""The routes that a supervisor, a load balancer and Prometheus call."""

from collections.abc import Callable

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.responses import Response

from crossbook.web.app import Route
from crossbook.web.errors import HttpError
from crossbook.web.guard import Access
from crossbook.web.messages import Request, json_response


def monitoring_routes(trouble: Callable[[], str | None]) -> list[Route]:
    """`/healthz`, `/readyz` and `/metrics`. `trouble` says why the service is not ready, if so."""

    async def alive(request: Request) -> Response:
        return json_response(b'{"status":"ok"}')

    async def ready(request: Request) -> Response:
        if why := trouble():
            raise HttpError(503, "unavailable", why)
        return await alive(request)

    async def scrape(request: Request) -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return [
        Route("GET", "/healthz", alive, Access.PUBLIC),
        Route("GET", "/readyz", ready, Access.PUBLIC),
        Route("GET", "/metrics", scrape),
    ]
