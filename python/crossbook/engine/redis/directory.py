"""The directory in Redis: which shards there are, and which pairs each one owns.

Redis may forget it, or go back to an older copy, so the shards are its source: each lists its own
pairs and every shard that it knows of, and leaves a receipt that names those shards and this run of
the server. A pair can be claimed only while every shard's receipt names the claimant and the run.
So no pair has two owners, and every shard knows of all that own one.
"""

from dataclasses import dataclass
from typing import Self

from crossbook.engine.redis.address import info
from crossbook.engine.redis.link import Command, Link, as_dict
from crossbook.errors import CrossbookError

# Their hash tag keeps them on one server, and no shard can have it as a name.
# Every script gets them as KEYS, in this order.
SHARDS, PAIRS, RECEIPTS, REMOVED = _KEYS = tuple(
    "crossbook:{#directory}:" + name for name in ("shards", "pairs", "receipts", "removed")
)

_OWNER = """
local function owner_of(pair)
    local owner = redis.call('HGET', KEYS[2], pair)
    return owner and redis.call('HEXISTS', KEYS[1], owner) == 1 and owner
end
"""
# ARGV: origin, receipt, entry, a count N, N origins and entries of other shards in turn, and pairs.
# It gives a pair that another shard owns, with that shard's entry, and then changes nothing.
_LIST = f"""#!lua{_OWNER}
local origin, entry, first_pair = ARGV[1], ARGV[3], 5 + tonumber(ARGV[4])
for at = first_pair, #ARGV do
    local owner = owner_of(ARGV[at])
    if owner and owner ~= origin then return {{ARGV[at], redis.call('HGET', KEYS[1], owner)}} end
end
for at = first_pair, #ARGV do redis.call('HSET', KEYS[2], ARGV[at], origin) end
for at = 5, first_pair - 1, 2 do
    if redis.call('SISMEMBER', KEYS[4], ARGV[at]) == 0 then
        redis.call('HSETNX', KEYS[1], ARGV[at], ARGV[at + 1])
    end
end
local now = redis.call('TIME')
entry = string.gsub(entry, '^0 ', string.format('%s%06d ', now[1], now[2]))
redis.call('HSET', KEYS[1], origin, entry)
redis.call('HSET', KEYS[3], origin, ARGV[2])
redis.call('SREM', KEYS[4], origin)
"""
_CLAIM = f"""#!lua{_OWNER}
local origin, run, pair = ARGV[1], ARGV[2], ARGV[3]
local owner = owner_of(pair)
if owner then return {{1, owner}} end
if redis.call('HEXISTS', KEYS[1], origin) == 0 then return {{0, origin}} end
for _, shard in ipairs(redis.call('HKEYS', KEYS[1])) do
    local receipt = redis.call('HGET', KEYS[3], shard) or ''
    if not (string.find(receipt, run, 1, true) and string.find(receipt, origin, 1, true)) then
        return {{0, shard}}
    end
end
redis.call('HSET', KEYS[2], pair, origin)
return {{1, origin}}
"""
_REMOVE = """#!lua flags=allow-oom
redis.call('HDEL', KEYS[1], ARGV[1])
redis.call('HDEL', KEYS[3], ARGV[1])
redis.call('SADD', KEYS[4], ARGV[1])
"""


@dataclass(frozen=True, order=True)
class Entry:
    """One shard. They sort by when they joined."""

    joined_us: int
    """0 until the directory has noted the time."""
    name: str
    url: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """The reverse of `str`."""
        joined_us, name, url = text.split(" ", 2)
        return cls(int(joined_us), name, url)

    def __str__(self) -> str:
        return f"{self.joined_us} {self.name} {self.url}"


type Entries = dict[str, Entry]
"""By origin, as 16 hex digits."""


class Directory:
    """On one connection."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._run = "unknown"

    async def read(self) -> tuple[Entries, set[str]]:
        """The shards, and the origins of those that were removed."""
        # It changes when Redis restarts, and when a replica is promoted.
        self._run = (await info(self._link, "replication")).get("master_replid", "hidden")
        shards, removed = await self._link.calls(("HGETALL", SHARDS), ("SMEMBERS", REMOVED))
        entries = {origin: Entry.parse(text) for origin, text in as_dict(shards).items()}
        return entries, {origin.decode() for origin in removed}

    async def owners(self) -> dict[str, str]:
        """The origin of each pair's shard, which may have been removed since."""
        return as_dict(await self._link.call("HGETALL", PAIRS))

    async def has_listed(self, origin: str, entries: Entries) -> bool:
        """Whether `list_shard` would add nothing."""
        stored = await self._link.call("HGET", RECEIPTS, origin)
        return bool(stored == self._receipt(entries).encode())

    async def list_shard(self, origin: str, entries: Entries, pairs: list[str]) -> None:
        """Enter a shard, all of its `pairs`, and the `entries` that it knows of."""
        others = [text for key, it in entries.items() if key != origin for text in (key, str(it))]
        receipt, own = self._receipt(entries), str(entries[origin])
        arguments: Command = (origin, receipt, own, len(others), *others, *pairs)
        if clash := await self._link.call("EVAL", _LIST, len(_KEYS), *_KEYS, *arguments):
            pair, owner = clash[0].decode(), Entry.parse(clash[1].decode()).name
            raise CrossbookError(
                f"this journal has the pair {pair}, which belongs to shard {owner}; use another "
                f"Redis, or, if that shard is gone for good, run `crossbook shards remove {owner}`"
            )

    async def claim(self, origin: str, pair: str) -> tuple[bool, str]:
        """True and the pair's owner, or False and a shard whose receipt is wanting."""
        arguments = (origin, self._run, pair)
        is_owned, shard = await self._link.call("EVAL", _CLAIM, len(_KEYS), *_KEYS, *arguments)
        return bool(is_owned), shard.decode()

    async def remove(self, origin: str) -> None:
        """Free a shard's pairs, and have the others forget it."""
        await self._link.call("EVAL", _REMOVE, len(_KEYS), *_KEYS, origin)

    def _receipt(self, entries: Entries) -> str:
        return " ".join((self._run, *sorted(entries)))
