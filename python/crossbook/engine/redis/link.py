"""One connection to Redis, read and written in bulk.

redis-py opens it, with all that a URL can say about passwords, databases and TLS. After that, its
cost per command would be most of the engine's, so the bytes go straight to hiredis or the core.
"""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any, cast

import hiredis
from redis.exceptions import ResponseError

from crossbook.runtime import redis

REPLICAS_TIMEOUT_MS = 3000

type Argument = bytes | str | int
type Command = tuple[Argument, ...]


def pack(*arguments: Argument, extra: int = 0) -> bytes:
    """A command. With `extra`, just the start of one that has so many more arguments."""
    packed: bytes = hiredis.pack_command(arguments)  # type: ignore[arg-type]
    if extra:
        return b"*%d%b" % (len(arguments) + extra, packed[packed.index(b"\r") :])
    return packed


def as_dict(reply: list[bytes]) -> dict[str, str]:
    """A hash of text, from the flat list in which Redis sends it."""
    texts = [it.decode() for it in reply]
    return dict(zip(texts[::2], texts[1::2], strict=True))


class Link(asyncio.Protocol):
    """Replies come in the order of the calls. It never reconnects, and never sends twice."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self.transport = transport
        self.on_data: Callable[[bytes], None] | None = None
        """Set this to take the bytes as they come, in place of replies."""
        self._parser = hiredis.Reader(replyError=ResponseError)
        self._waiting: deque[asyncio.Future[Any]] = deque()
        self._closed = asyncio.Event()
        self._cause = "Redis closed the connection"

    async def call(self, *arguments: Argument, timeout_s: float = redis.TIMEOUT_S) -> Any:
        """Run one command. After a `TimeoutError` its outcome is unknown."""
        async with asyncio.timeout(timeout_s):
            return await self.send([pack(*arguments)])

    async def calls(self, *commands: Command) -> list[Any]:
        """Run several commands in one round trip. One that fails does not stop the rest."""
        async with asyncio.timeout(redis.TIMEOUT_S):
            return await asyncio.gather(*[self.send([pack(*command)]) for command in commands])

    async def replicate(self, command: Command, replicas: int) -> Any:
        """Run a write, and return once that many `replicas` have it."""
        if not replicas:
            return await self.call(*command)
        reply, count = await self.calls(command, ("WAIT", replicas, REPLICAS_TIMEOUT_MS))
        if count < replicas:
            raise TimeoutError(f"{count} replicas answered, and --min-replicas is {replicas}")
        return reply

    def send(self, command: Sequence[bytes | memoryview]) -> asyncio.Future[Any]:
        """Send the pieces of one packed command. The reply has no deadline."""
        if self.transport.is_closing():
            raise ConnectionError(self._cause)
        self.transport.writelines(command)
        reply = asyncio.get_running_loop().create_future()
        self._waiting.append(reply)
        return reply

    async def watch(self) -> None:
        """Raise `ConnectionError` when the connection ends."""
        await self._closed.wait()
        raise ConnectionError(self._cause)

    def fail(self, cause: str) -> None:
        """End the connection."""
        self._cause = cause
        self.transport.abort()

    def data_received(self, data: bytes) -> None:
        """See `asyncio.Protocol`."""
        if self.on_data:
            self.on_data(data)
            return
        self._parser.feed(data)
        while (value := self._parser.gets()) is not False:
            if not self._waiting:
                self.fail(f"Redis said: {value}")
            elif (reply := self._waiting.popleft()).done():
                pass
            elif isinstance(value, ResponseError):
                reply.set_exception(value)
            else:
                reply.set_result(value)

    def connection_lost(self, exc: Exception | None) -> None:
        """See `asyncio.Protocol`."""
        self._closed.set()
        for reply in self._waiting:
            if not reply.done():
                reply.set_exception(ConnectionError(self._cause))


@contextlib.asynccontextmanager
async def connect(url: str) -> AsyncIterator[Link]:
    """A link to the server at `url`, for the length of the block."""
    connection = redis.client(url).connection_pool.make_connection()  # type: ignore[no-untyped-call]
    try:
        await connection.connect()
        # redis-py has no public way to its socket.
        transport = cast("asyncio.Transport", connection._writer.transport)
        link = Link(transport)
        transport.set_protocol(link)
        yield link
    finally:
        await connection.disconnect(nowait=True)
