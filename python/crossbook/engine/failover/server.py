"""The connections to the Redis that holds a journal, and whether it is fit to."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator
from typing import Any

from redis.exceptions import ResponseError

from crossbook.engine.errors import JournalError
from crossbook.engine.redis.address import Address, cluster_nodes, info
from crossbook.engine.redis.lease import Lease
from crossbook.engine.redis.link import Argument, Command, Link, connect
from crossbook.engine.redis.names import Keys
from crossbook.errors import CrossbookError
from crossbook.runtime import redis
from crossbook.runtime.service import background

DURABLE_SETTINGS = {
    "appendonly": "yes",
    "appendfsync": "always",
    "no-appendfsync-on-rewrite": "no",
    "maxmemory-policy": "noeviction",
}


class Server:
    """Any failure is a `JournalError`, after which only a new `Server` can be trusted.

    Commits have a link of their own, and so has the lease, so that neither waits behind bulk work.
    """

    def __init__(self, address: Address, keys: Keys, links: list[Link]) -> None:
        self.address, self.keys = address, keys
        self.min_replicas = 0
        self.lease: Lease | None = None
        """Set while this engine may write."""
        self._commits, self._bulk, self._heartbeats = links

    async def call(self, *command: Argument) -> Any:
        """Run one command."""
        with explained(self.address):
            return await self._bulk.call(*command)

    async def calls(self, *commands: Command) -> list[Any]:
        """Run several in one round trip."""
        with explained(self.address):
            return await self._bulk.calls(*commands)

    async def commit(self, *command: Argument) -> Any:
        """Run a write, and return once the replicas have it, and so all that came before it."""
        with explained(self.address):
            return await self._commits.replicate(command, self.min_replicas)

    async def look_up(self, *command: Argument) -> Any:
        """Run a read that a commit is waiting for."""
        with explained(self.address):
            return await self._commits.call(*command)

    def fenced(self, name: str, key: str, *arguments: Argument) -> Command:
        """A write that Redis refuses once another engine has taken the lease."""
        assert self.lease
        return self.lease.fenced(name, [key], *arguments)

    async def try_take(self, lease: Lease, url: str | None) -> bool:
        """Take the lease if it is free. Then `holding` must follow."""
        with explained(self.address):
            return await lease.try_take(self._heartbeats, url)

    @contextlib.asynccontextmanager
    async def holding(self, lease: Lease, url: str | None) -> AsyncIterator[None]:
        """Keep a lease that was taken. Losing it ends the block, and a clean exit releases it."""

        async def renew() -> None:
            with explained(self.address):
                await lease.renew(self._heartbeats, url, self.min_replicas)

        async def keep() -> None:
            while True:
                await asyncio.sleep(lease.renew_every_s)
                await renew()

        await renew()
        self.lease = lease
        async with background(keep()):
            yield
        await self.release(lease)

    async def release(self, lease: Lease) -> None:
        """Let another engine take over at once. If Redis is away, the lease just lapses."""
        with contextlib.suppress(*redis.FAILURES):
            await lease.release(self._heartbeats)

    async def check_durable(self, *, assume: bool) -> None:
        """Refuse settings that could lose a write. `assume` stands in for hidden ones."""
        for name, safe in DURABLE_SETTINGS.items():
            found = None
            with explained(self.address), contextlib.suppress(ResponseError):
                found = await self._bulk.call("CONFIG", "GET", name)
            if found and found[1].decode() != safe:
                raise CrossbookError(
                    f"Redis at {self.address.url} has `{name} {found[1].decode()}`, which could "
                    f"lose acknowledged orders; set `{name} {safe}` on it and its replicas"
                )
            if not found and not assume:
                wanted = ", ".join(f"`{' '.join(it)}`" for it in DURABLE_SETTINGS.items())
                raise CrossbookError(
                    f"Redis at {self.address.url} hides its setting `{name}`; if you know it to "
                    f"be as safe as {wanted}, add --assume-durable"
                )

    async def is_replicated(self) -> bool:
        """Whether a replica could be promoted in this server's place."""
        with explained(self.address):
            facts = await info(self._bulk)
            if facts.get("cluster_enabled") == "1":
                return "slave" in await cluster_nodes(self._bulk)
        return bool(self.address.master_name) or facts.get("connected_slaves", "0") != "0"


@contextlib.asynccontextmanager
async def open_server(address: Address, shard: str) -> AsyncIterator[Server]:
    """The master that holds the keys of `shard` now."""
    keys = Keys(shard)
    async with contextlib.AsyncExitStack() as stack:
        with explained(address):
            url = await stack.enter_async_context(address.master(keys.journal))
            links = [await stack.enter_async_context(connect(url)) for _ in range(3)]
        yield Server(address, keys, links)


@contextlib.contextmanager
def explained(address: Address) -> Iterator[None]:
    """Turn a failure of Redis into one of the journal."""
    try:
        yield
    except redis.FAILURES as error:
        cause = str(error).rstrip(".") or "timed out"
        raise JournalError(f"cannot use the journal at {address.url}: {cause}") from error
