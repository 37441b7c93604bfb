"""The right to write a shard's keys.

One key names the engine that took the lease, and never expires: it is the fence that scripts
check. Another expires unless it is renewed, and only then may someone else take the lease. So an
engine that was slow to renew loses nothing unless another has in fact taken over.
"""

import math
import secrets
import time

from crossbook.engine.redis.link import Argument, Command, Link
from crossbook.engine.redis.names import Keys

RENEWALS_PER_LIFE = 5

FENCE = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return redis.error_reply('the lease has lapsed') end
"""
"""Lua that stops a script unless the holder in ARGV[1] has the lease in KEYS[1]."""

# KEYS: the fence, and the key that expires. ARGV: holder, URL, life in ms, and the owner's prefix.
_TAKE = """#!lua flags=allow-oom
local last, url = redis.call('GET', KEYS[1]) or '', redis.call('GET', KEYS[2])
if url and string.sub(last, 1, #ARGV[4]) ~= ARGV[4] then return {0, url} end
redis.call('SET', KEYS[1], ARGV[1])
redis.call('SET', KEYS[2], ARGV[2], 'PX', ARGV[3])
return {1, last}
"""
_RENEW = f"#!lua flags=allow-oom{FENCE}redis.call('SET', KEYS[2], ARGV[2], 'PX', ARGV[3])"
_RELEASE = f"#!lua flags=allow-oom{FENCE}redis.call('DEL', KEYS[1], KEYS[2])"
_WRITE = f"""#!lua{FENCE}
local command = {{ARGV[2], unpack(KEYS, 2)}}
for at = 3, #ARGV do command[#command + 1] = ARGV[at] end
return redis.call(unpack(command))
"""


class Lease:
    """One holding of the lease. Its `owner` can start another at once, which ends this one."""

    def __init__(self, keys: Keys, owner: str, life_ms: int) -> None:
        self.key, self.holder = keys.lease, f"{owner}:{secrets.token_hex(4)}"
        self.life_s = life_ms / 1000
        self.renew_every_s = self.life_s / RENEWALS_PER_LIFE
        self.predecessor: str | None = None
        """Who held it last, once it is taken."""
        self.rival_url: str | None = None
        """Where its holder serves, after it could not be taken."""
        self.owner, self._life_ms = owner, life_ms
        self._keys = (2, keys.lease, keys.leader, self.holder)
        self._valid_until = -math.inf

    def is_valid(self) -> bool:
        """Whether it is certain that no one else has the lease."""
        return time.monotonic() < self._valid_until

    async def try_take(self, link: Link, url: str | None = None) -> bool:
        """Take it, unless another owner keeps it alive."""
        arguments = (url or "", self._life_ms, f"{self.owner}:")
        is_taken, text = await link.call("EVAL", _TAKE, *self._keys, *arguments)
        if is_taken:
            self.predecessor = text.decode()
        else:
            self.rival_url = text.decode() or None
        return bool(is_taken)

    async def renew(self, link: Link, url: str | None = None, replicas: int = 0) -> None:
        """Extend it, on that many `replicas` too. Redis refuses if another has taken it."""
        sent = time.monotonic()
        await link.replicate(("EVAL", _RENEW, *self._keys, url or "", self._life_ms), replicas)
        self._valid_until = sent + self.life_s

    async def release(self, link: Link) -> None:
        """Let another engine take over at once."""
        self._valid_until = -math.inf
        await link.call("EVAL", _RELEASE, *self._keys)

    def fenced(self, name: str, keys: list[str], *arguments: Argument) -> Command:
        """A command that Redis refuses without the lease. Lua takes under 8,000 arguments."""
        return ("EVAL", _WRITE, 1 + len(keys), self.key, *keys, self.holder, name, *arguments)
