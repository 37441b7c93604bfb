"""Requests, sockets and responses: Starlette's, with bounded and strict reading."""

import asyncio
from collections.abc import Iterable
from urllib.parse import parse_qsl

from starlette import requests, websockets
from starlette.responses import Response

from crossbook.web.errors import HttpError, malformed
from crossbook.web.guard import SUBPROTOCOL, Access

BODY_SIZE_MAX = 1024 * 1024
BODY_WAIT_S = 30
"""For how long the rest of a body may take to come."""


class _Call(requests.HTTPConnection):
    @property
    def access(self) -> Access:
        """What the caller's token allows."""
        access: Access = self.scope["access"]
        return access

    def query(self, *known: str) -> dict[str, str]:
        """The query's parameters. If some are `known`, any other is refused: it may be misspelt."""
        if not (text := self.scope["query_string"]):
            return {}
        try:
            pairs = parse_qsl(text.decode(), keep_blank_values=True, errors="strict")
        except ValueError:
            raise malformed("the query is not percent-encoded UTF-8") from None
        query: dict[str, str] = {}
        for name, value in pairs:
            if known and name not in known:
                raise malformed(f"unknown parameter `{name:.64}`; there are {', '.join(known)}")
            if name in query:
                raise malformed(f"`{name:.64}` is given twice")
            query[name] = value
        return query


class Request(_Call, requests.Request):
    """An HTTP request."""

    async def body(self) -> bytes:
        """The body, which can be read once. Raises `HttpError` past `BODY_SIZE_MAX`."""
        message = await self.receive()
        body: bytes = message.get("body", b"")
        if message.get("more_body"):
            whole = bytearray(body)
            try:
                async with asyncio.timeout(BODY_WAIT_S):
                    while message.get("more_body") and len(whole) <= BODY_SIZE_MAX:
                        message = await self.receive()
                        whole += message.get("body", b"")
            except TimeoutError:
                raise HttpError(408, "timeout", f"a body has {BODY_WAIT_S} s to arrive") from None
            body = bytes(whole)
        if len(body) > BODY_SIZE_MAX:
            raise HttpError(413, "too_large", f"a body has at most {BODY_SIZE_MAX} bytes")
        if message["type"] == "http.disconnect":
            raise malformed("the connection closed before the body ended")
        return body


class Socket(_Call, websockets.WebSocket):
    """A WebSocket. Until it is opened, an `HttpError` refuses it."""

    async def open(self) -> None:
        """Complete the handshake. A browser that offered subprotocols insists on getting one."""
        await self.accept(SUBPROTOCOL if SUBPROTOCOL in self.scope["subprotocols"] else None)


def whole_number(query: dict[str, str], name: str, default: int, allowed: range) -> int:
    """The parameter `name`, which must be within `allowed`."""
    if (text := query.get(name)) is None:
        return default
    if text.isascii() and text.isdigit() and len(text) <= 20 and int(text) in allowed:
        return int(text)
    raise malformed(f"`{name}` must be a whole number from {allowed[0]} to {allowed[-1]}")


def json_array(items: Iterable[bytes]) -> bytes:
    """An array of values that are JSON already."""
    return b"[%b]" % b",".join(items)


def json_response(body: bytes, status: int = 200) -> Response:
    """A response of what is JSON already."""
    return Response(body, status, media_type="application/json")
