"""Routing, with the guard before every route, and one shape for whatever a route raises."""

import logging
import re
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, NamedTuple
from urllib.parse import unquote

from starlette.responses import Response
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocketDisconnect, WebSocketState

from crossbook.web import metrics
from crossbook.web.errors import HttpError, malformed, overloaded
from crossbook.web.guard import Access, Guard
from crossbook.web.messages import Request, Socket

log = logging.getLogger(__name__)

SOCKET = "SOCKET"
"""The method of a WebSocket's route."""
REQUESTS_MAX = 4096
"""The most requests in hand at once."""
SOCKETS_MAX = 1024

type Explain = Callable[[Exception, Scope], HttpError | None]
"""Turns a service's own exception into an answer. None means that it is a fault."""


class Route(NamedTuple):
    """A handler of `Request`s, or of `Socket`s. `{name}` in the path is one segment."""

    method: str
    path: str
    handler: Callable[[Request], Awaitable[Response]] | Callable[[Socket], Awaitable[None]]
    access: Access = Access.PRIVATE


class App:
    """An ASGI application. Of two routes with one method and path, the later one counts.

    Starlette's own router decodes a path before it splits it, so a user id could hold no slash.
    """

    def __init__(
        self, routes: Iterable[Route], guard: Guard, explain: Explain = lambda *_: None
    ) -> None:
        self._guard = guard
        self._explain = explain
        self._requests = self._sockets = 0
        paths: dict[str, dict[str, Route]] = {}
        for route in routes:
            paths.setdefault(route.path, {})[route.method] = route
        self._plain = {path: methods for path, methods in paths.items() if "{" not in path}
        self._patterns = [
            (re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>[^/]+)", re.escape(path))), methods)
            for path, methods in paths.items()
            if "{" in path
        ]
        metrics.SOCKETS.set_function(lambda: self._sockets)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer one request, or hold one socket."""
        if scope["type"] == "websocket":
            await self._hold(Socket(scope, receive, send))
            return
        started, route = time.perf_counter(), None
        self._requests += 1
        try:
            route = self._admit(scope, scope["method"])
            if self._requests > REQUESTS_MAX:
                raise overloaded(f"{REQUESTS_MAX} requests are in hand; try again shortly")
            handler: Any = route.handler
            response = await handler(Request(scope, receive))
        except Exception as error:
            response = self._failure(error, scope)
        finally:
            self._requests -= 1
        await response(scope, receive, send)
        label = (route.method, route.path) if route else ("", "")
        metrics.latency(*label, response.status_code).observe(time.perf_counter() - started)

    async def _hold(self, socket: Socket) -> None:
        self._sockets += 1
        try:
            handler: Any = self._admit(socket.scope, SOCKET).handler
            if self._sockets > SOCKETS_MAX:
                raise overloaded(f"{SOCKETS_MAX} WebSockets are open; try again shortly")
            await handler(socket)
        except WebSocketDisconnect:
            pass
        except Exception as error:
            if socket.application_state is not WebSocketState.CONNECTING:
                raise
            await socket.send_denial_response(self._failure(error, socket.scope))
        finally:
            self._sockets -= 1

    def _admit(self, scope: Scope, method: str) -> Route:
        methods, segments = self._match(scope["raw_path"].decode("latin-1"))
        route = methods.get(method)
        scope["access"] = self._guard.admit(scope, route.access if route else Access.PUBLIC)
        if not methods:
            raise HttpError(404, "not_found", "no route has this path")
        if not route:
            allowed = ", ".join(methods)
            headers = {"allow": allowed.replace(SOCKET, "GET")}
            message = f"this path takes {allowed.replace(SOCKET, 'a WebSocket')}"
            raise HttpError(405, "wrong_method", message, headers)
        try:
            scope["path_params"] = {k: unquote(v, errors="strict") for k, v in segments.items()}
        except ValueError:
            raise malformed("the path is not percent-encoded UTF-8") from None
        return route

    def _match(self, path: str) -> tuple[dict[str, Route], dict[str, str]]:
        if methods := self._plain.get(path):
            return methods, {}
        for pattern, methods in self._patterns:
            if match := pattern.fullmatch(path):
                return methods, match.groupdict()
        return {}, {}

    def _failure(self, error: Exception, scope: Scope) -> Response:
        answer = error if isinstance(error, HttpError) else self._explain(error, scope)
        if answer is None:
            log.error("a request for %r failed", scope["path"], exc_info=error)
            answer = HttpError(500, "internal_error", "the server met a fault; its log says which")
        return answer.response()
