"""The directory of shards, for an operator."""

import contextlib
from collections import Counter
from collections.abc import AsyncIterator

from crossbook.engine.redis.address import address_of
from crossbook.engine.redis.directory import SHARDS, Directory, Entry
from crossbook.engine.redis.link import Link, connect
from crossbook.engine.redis.questions import is_listening
from crossbook.errors import CrossbookError
from crossbook.runtime import redis


async def survey(url: str) -> list[tuple[Entry, bool, int]]:
    """Each shard, oldest first, with whether it is serving and how many pairs it owns."""
    async with _connect(url) as link:
        entries, _ = await (directory := Directory(link)).read()
        counts = Counter((await directory.owners()).values())
        return sorted(
            [(it, await is_listening(link, key), counts[key]) for key, it in entries.items()]
        )


async def retire(url: str, name: str) -> None:
    """Remove a shard that is not serving."""
    async with _connect(url) as link:
        entries, _ = await (directory := Directory(link)).read()
        if not (origins := [origin for origin, entry in entries.items() if entry.name == name]):
            raise CrossbookError(f"there is no shard {name!r}; see `crossbook shards list`")
        for origin in origins:
            if await is_listening(link, origin):
                raise CrossbookError(f"shard {name} is serving; stop it and its standbys first")
            await directory.remove(origin)


@contextlib.asynccontextmanager
async def _connect(url: str) -> AsyncIterator[Link]:
    try:
        async with address_of(url).master(SHARDS) as server, connect(server) as link:
            yield link
    except redis.FAILURES as error:
        raise CrossbookError(f"no Redis at {url} ({error}); set --redis") from error
