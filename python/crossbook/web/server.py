"""uvicorn, inside a running event loop whose signals belong to someone else."""

import contextlib
import logging
import socket
from collections.abc import AsyncIterator

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from crossbook.runtime.service import background
from crossbook.web.listener import Listener, cannot_listen

log = logging.getLogger(__name__)

HEAD_SIZE_MAX = 64 * 1024
"""A request whose URL and headers are still unfinished at this size loses its connection."""
SOCKET_MESSAGE_SIZE_MAX = 16 * 1024
"""The most bytes in a message from a WebSocket client."""
IDLE_S = 75
"""Longer than clients and proxies keep a connection, so that they are the ones to close it."""
STALL_MS = 60_000
"""On Linux, a client that takes no data for so long loses its connection."""
DRAIN_S = 5
"""For how long requests in hand may go on after a stop."""


@contextlib.asynccontextmanager
async def serve(app: ASGIApp, listener: Listener) -> AsyncIterator[None]:
    """Serve for as long as the block runs. Leaving it finishes the requests in hand."""
    config = uvicorn.Config(
        app,
        http=_BoundedProtocol,
        ws="websockets-sansio",
        ws_max_size=SOCKET_MESSAGE_SIZE_MAX,
        # Compression would be done again for each client.
        ws_per_message_deflate=False,
        interface="asgi3",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        headers=[("x-content-type-options", "nosniff"), ("x-frame-options", "DENY")],
        timeout_keep_alive=IDLE_S,
        timeout_graceful_shutdown=DRAIN_S,
    )
    config.load()
    config.ssl = listener.tls
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    for bound in listener.sockets if hasattr(socket, "TCP_USER_TIMEOUT") else ():
        # Closing waits for what is unsent, so a client that never reads would stay for ever.
        bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, STALL_MS)
    async with background(server.main_loop()):
        try:
            await server.startup(listener.sockets)
        except OSError as error:
            # Two processes can bind one port, as long as neither listens yet.
            raise cannot_listen(error, listener.host, listener.port, "--http-port") from error
        log.info("HTTP on %s", listener.url)
        try:
            yield
        finally:
            await server.shutdown()


class _BoundedProtocol(HttpToolsProtocol):
    """httptools by itself keeps a request's head in memory, however long it grows."""

    _unfinished_size = 0

    def data_received(self, data: bytes | memoryview) -> None:
        self._unfinished_size += len(data)
        super().data_received(data)
        if self._unfinished_size > HEAD_SIZE_MAX:
            self.transport.close()

    def on_headers_complete(self) -> None:
        self._unfinished_size = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unfinished_size = 0
        super().on_body(body)
