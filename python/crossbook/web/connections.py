"""Limits on connections, which hold before a request has shown any token.

By itself uvicorn keeps any number of them, waits for ever on one that is silent or unfinished, and
queues whatever a client sends ahead of its answers.
"""

import asyncio
import resource
import time
from collections import OrderedDict
from typing import Any, override

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

CONNECTIONS_MAX = 8192
IDLE_S = 75
"""Longer than clients and proxies keep a connection, so that they are the ones to close it."""
HEAD_SIZE_MAX = 64 * 1024
"""A request whose URL and headers are still unfinished at this size loses its connection."""
PIPELINE_MAX = 64
"""A client that sends more requests ahead of their answers loses its connection."""


class Lobby:
    """A server's connections that have no request in hand, the one that waited longest first."""

    def __init__(self) -> None:
        # The journal and Redis need file descriptors too.
        descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        is_limited = descriptors != resource.RLIM_INFINITY
        self._limit = min(CONNECTIONS_MAX, descriptors * 3 // 4) if is_limited else CONNECTIONS_MAX
        self._since: OrderedDict[asyncio.Transport, float] = OrderedDict()

    def enter(self, transport: asyncio.Transport) -> None:
        """It has `IDLE_S` to finish the head of a request."""
        self._since[transport] = time.monotonic()

    def leave(self, transport: asyncio.Transport) -> None:
        """It does not matter whether it had entered."""
        self._since.pop(transport, None)

    def make_room(self, connections: int) -> None:
        """Past the limit an idle one goes, so that silent callers cannot shut out the others."""
        if connections > self._limit:
            self._since.popitem(last=False)[0].abort()

    async def sweep(self) -> None:
        """Close those whose time is up, until cancelled."""
        while True:
            await asyncio.sleep(IDLE_S / 10)
            due = time.monotonic() - IDLE_S
            while self._since and next(iter(self._since.values())) < due:
                self._since.popitem(last=False)[0].close()


class BoundedProtocol(HttpToolsProtocol):
    """One HTTP connection."""

    def __init__(self, lobby: Lobby, **settings: Any) -> None:
        super().__init__(**settings)
        self._lobby = lobby
        self._unfinished_size = 0
        """Bytes received since the last whole head, or piece of a body."""
        self._running: RequestResponseCycle | None = None
        """The request being answered. uvicorn's `cycle` is the newest, which may be queued."""

    @override
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._lobby.enter(transport)
        self._lobby.make_room(len(self.connections))

    @override
    def connection_lost(self, exc: Exception | None) -> None:
        self._lobby.leave(self.transport)
        if self._running and not self._running.response_complete:
            # uvicorn tells only the newest request, so an older one would write, and fail.
            self._running.disconnected = True
        super().connection_lost(exc)

    @override
    def data_received(self, data: bytes | memoryview) -> None:
        self._unfinished_size += len(data)
        super().data_received(data)
        if self._unfinished_size > HEAD_SIZE_MAX:
            self.transport.close()

    @override
    def on_headers_complete(self) -> None:
        self._unfinished_size = 0
        self._lobby.leave(self.transport)
        if len(self.pipeline) >= PIPELINE_MAX:
            self.transport.abort()
            return
        super().on_headers_complete()
        if not self.pipeline:
            self._running = self.cycle

    @override
    def on_body(self, body: bytes) -> None:
        self._unfinished_size = 0
        super().on_body(body)

    @override
    def on_response_complete(self) -> None:
        if self.pipeline:
            self._running, _ = self.pipeline[-1]
        elif not self.transport.is_closing():
            self._lobby.enter(self.transport)
        super().on_response_complete()
