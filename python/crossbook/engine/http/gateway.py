"""An engine together with its HTTP server."""

import contextlib
import re
import socket
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from crossbook.engine.errors import UnavailableError
from crossbook.engine.http.classic import ClassicRoutes
from crossbook.engine.http.commands import CommandRoutes
from crossbook.engine.http.description import description_routes
from crossbook.engine.http.errors import explain
from crossbook.engine.http.reads import ReadRoutes
from crossbook.engine.http.websocket import socket_route
from crossbook.engine.service import Engine
from crossbook.errors import CrossbookError
from crossbook.runtime.exposure import Exposure
from crossbook.web.app import App, Route
from crossbook.web.guard import Guard
from crossbook.web.listener import Listener, bind
from crossbook.web.monitoring import monitoring_routes
from crossbook.web.server import serve


@dataclass(frozen=True, kw_only=True)
class HttpSettings:
    """Where the engine listens, and who may call it."""

    exposure: Exposure = field(default_factory=Exposure)
    port: int = 3000
    admin_token: str | None = field(default=None, repr=False)
    public_token: str | None = field(default=None, repr=False)
    advertise_url: str | None = None
    """Where other machines reach this engine, if not at the address that it listens on."""

    def __post_init__(self) -> None:
        if self.advertise_url and not re.fullmatch(r"https?://[!-?A-~]+", self.advertise_url):
            raise CrossbookError("--advertise-url takes an address like http://engine-1:3000")


@contextlib.asynccontextmanager
async def serve_engine(
    engine: Engine, settings: HttpSettings, more_routes: Iterable[Route] = ()
) -> AsyncIterator[str]:
    """Run `engine`, and serve it for as long as the block runs. Gives the server's URL.

    One of `more_routes` replaces a route of the engine that has its method and path.
    """
    guard = Guard(settings.exposure.token, settings.admin_token, settings.public_token)
    reads = ReadRoutes(engine)
    routes = [
        *CommandRoutes(engine).routes(),
        *reads.routes(),
        socket_route(engine),
        *ClassicRoutes(engine).routes(),
        *monitoring_routes(partial(_trouble, engine)),
        *description_routes(),
        *more_routes,
    ]
    with bind(settings.exposure, settings.port) as listener:
        engine.url = (settings.advertise_url or _reachable_url(listener)).rstrip("/")
        async with engine.running(), serve(App(routes, guard, partial(explain, engine)), listener):
            try:
                yield listener.url
            finally:
                reads.stop_waiting()


def _reachable_url(listener: Listener) -> str:
    is_everywhere = listener.host in ("0.0.0.0", "::", "")
    return (replace(listener, host=socket.gethostname()) if is_everywhere else listener).url


def _trouble(engine: Engine) -> str | None:
    try:
        _ = engine.session
    except UnavailableError as error:
        return str(error)
    return None
