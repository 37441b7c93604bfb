"""The right to take a shard's orders from Redis, and to publish its events."""

import asyncio
import time

from crossbook.engine.redis.link import Link
from crossbook.engine.redis.names import Keys
from crossbook.errors import CrossbookError

LIFE_MS = 5000
RENEW_EVERY_S = 1.0

_HOLD = """#!lua flags=allow-oom
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
"""
_RELEASE = """#!lua flags=allow-oom
if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
"""


class Lease:
    """`holder` stays the same when an engine restarts in its folder, so it need not wait."""

    def __init__(self, keys: Keys, holder: str) -> None:
        self.key, self.holder = keys.lease, holder

    async def take(self, link: Link) -> None:
        """Outwait a dead holder, and give up on a live one."""
        deadline = time.monotonic() + LIFE_MS / 1000 + RENEW_EVERY_S
        while not await self._hold(link):
            if time.monotonic() > deadline:
                raise self._taken()
            await asyncio.sleep(0.1)

    async def keep(self, link: Link) -> None:
        """Renew until cancelled. This also notices a link that has gone silent."""
        while True:
            await asyncio.sleep(RENEW_EVERY_S)
            if not await self._hold(link):
                raise self._taken()

    async def release(self, link: Link) -> None:
        """Let another engine take over at once."""
        await link.call("EVAL", _RELEASE, 1, self.key, self.holder)

    async def _hold(self, link: Link) -> bool:
        return bool(await link.call("EVAL", _HOLD, 1, self.key, self.holder, LIFE_MS))

    def _taken(self) -> CrossbookError:
        return CrossbookError(f"another engine holds {self.key}; stop it, or use another --shard")
