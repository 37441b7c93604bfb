"""The two ways to carry out a plan: blocking, and on asyncio."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any, Self

import httpx2

from crossbook.client.link import Plan
from crossbook.client.operations import Operations
from crossbook.exchange.commands import Command
from crossbook.exchange.events import Event
from crossbook.exchange.trading import Awaiting

CONNECTIONS_MAX = 100
_LIMITS = httpx2.Limits(
    max_connections=CONNECTIONS_MAX, max_keepalive_connections=CONNECTIONS_MAX, keepalive_expiry=60
)


class Client(Operations):
    """Calls an engine, and retries safely. Threads may share one."""

    def send[Result](self, command: Command[Result]) -> Result:
        """Run one command, exactly once. Raises `RefusedError`."""
        return self._drive(self._send(command))

    def events(self, after: int = 0, *, follow: bool = True) -> Iterator[Event]:
        """Every event past the sequence `after`, in order, each once.

        It waits for more, also through restarts and failovers, unless `follow` is false.
        """
        while events := self._drive(self._next_events(after, follow)):
            yield from events
            after = events[-1].sequence

    def close(self) -> None:
        """Close its connections."""
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def _open(self, tls: ssl.SSLContext | None) -> None:
        self._transport = httpx2.HTTPTransport(verify=tls or True, limits=_LIMITS)

    def _drive[Result](self, plan: Plan[Result]) -> Result:
        reply: Any = None
        try:
            while True:
                if not isinstance(step := plan.send(reply), httpx2.Request):
                    time.sleep(step)
                    continue
                try:
                    reply = self._transport.handle_request(step)
                    reply.read()
                except httpx2.RequestError as error:
                    reply = error
        except StopIteration as end:
            result: Result = end.value
            return result


class AsyncClient(Operations, Awaiting):
    """`Client` for asyncio: the same methods, awaited. Tasks may share one."""

    async def send[Result](self, command: Command[Result]) -> Result:
        """Run one command, exactly once. Raises `RefusedError`."""
        return await self._drive(self._send(command))

    async def events(self, after: int = 0, *, follow: bool = True) -> AsyncIterator[Event]:
        """As `Client.events`, for `async for`."""
        while events := await self._drive(self._next_events(after, follow)):
            for event in events:
                yield event
            after = events[-1].sequence

    async def close(self) -> None:
        """Close its connections."""
        await self._transport.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *failure: object) -> None:
        await self.close()

    def _open(self, tls: ssl.SSLContext | None) -> None:
        self._transport = httpx2.AsyncHTTPTransport(verify=tls or True, limits=_LIMITS)

    async def _drive[Result](self, plan: Plan[Result]) -> Result:
        reply: Any = None
        try:
            while True:
                if not isinstance(step := plan.send(reply), httpx2.Request):
                    await asyncio.sleep(step)
                    continue
                try:
                    reply = await self._transport.handle_async_request(step)
                    await reply.aread()
                except httpx2.RequestError as error:
                    reply = error
        except StopIteration as end:
            result: Result = end.value
            return result
