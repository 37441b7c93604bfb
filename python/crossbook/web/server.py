"""uvicorn, inside a running event loop whose signals belong to someone else."""

import contextlib
import logging
import socket
from collections.abc import AsyncIterator
from functools import partial

import uvicorn
from starlette.types import ASGIApp

from crossbook.runtime.service import background
from crossbook.web.connections import IDLE_S, BoundedProtocol, Lobby
from crossbook.web.listener import Listener, cannot_listen

log = logging.getLogger(__name__)

SOCKET_MESSAGE_SIZE_MAX = 16 * 1024
"""The most bytes in a message from a WebSocket client."""
STALL_MS = 60_000
"""On Linux, a client that takes no data for so long loses its connection."""
DRAIN_S = 5
"""For how long requests in hand may go on after a stop."""


@contextlib.asynccontextmanager
async def serve(app: ASGIApp, listener: Listener) -> AsyncIterator[None]:
    """Serve for as long as the block runs. Leaving it finishes the requests in hand."""
    lobby = Lobby()
    config = uvicorn.Config(
        app,
        http=partial(BoundedProtocol, lobby),  # type: ignore[arg-type]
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
    async with background(server.main_loop(), lobby.sweep()):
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
