"""A journal's postings and receipts, in Redis."""

import itertools
import math
from collections.abc import AsyncIterator, Sequence

from crossbook._core.exchange import RECEIPT_LIFE_NS
from crossbook.engine.failover.server import Server
from crossbook.engine.journal.interface import IndexRow
from crossbook.engine.redis.link import Argument

ROWS_AT_ONCE = 1024

type _Row = tuple[bytes, int, bytes]
"""A field, its age, and its value. A Redis score holds an age exactly up to 2^53."""


class _Table:
    """Values in a hash, with their fields in order of age and, for a range, in order of name."""

    def __init__(self, server: Server, name: str, *, has_ranges: bool) -> None:
        self._server = server
        self.values = f"{server.keys.journal}:{name}"
        self.by_age = f"{self.values}:by-age"
        self.by_name = f"{self.values}:by-name" if has_ranges else None

    async def write(self, rows: Sequence[_Row]) -> None:
        fenced = self._server.fenced
        for part in itertools.batched(rows, ROWS_AT_ONCE, strict=False):
            ages: list[Argument] = [it for field, age, _ in part for it in (age, field)]
            values = [it for field, _, value in part for it in (field, value)]
            # In this order, a crash leaves nothing that `remove` cannot find.
            commands = [fenced("ZADD", self.by_age, *ages), fenced("HSET", self.values, *values)]
            if self.by_name:
                # Redis ranges by name only among equal scores.
                ages[::2] = [0] * len(part)
                commands.append(fenced("ZADD", self.by_name, *ages))
            await self._server.calls(*commands)

    async def remove(self, through: int) -> bool:
        """Remove some rows of age `through` or older. Returns whether there were any."""
        server = self._server
        fields = await server.call(
            "ZRANGEBYSCORE", self.by_age, "-inf", through, "LIMIT", 0, ROWS_AT_ONCE
        )
        if fields:
            steps = [("ZREM", self.by_name), ("HDEL", self.values), ("ZREM", self.by_age)]
            await server.calls(*(server.fenced(name, key, *fields) for name, key in steps if key))
        return bool(fields)

    async def scan(self, after: int, through: int) -> AsyncIterator[list[_Row]]:
        """The rows of an age past `after` and up to `through`, oldest first, a part at a time."""
        # `ties` counts the rows of age `low` that have been given already.
        low, ties = after + 1, 0
        while found := await self._server.call(
            "ZRANGEBYSCORE", self.by_age, low, through, "WITHSCORES", "LIMIT", ties, ROWS_AT_ONCE
        ):
            fields, ages = found[::2], [int(float(age)) for age in found[1::2]]
            values = await self._server.call("HMGET", self.values, *fields)
            yield [row for row in zip(fields, ages, values, strict=True) if row[2] is not None]
            low, ties = ages[-1], ages.count(ages[-1]) + (ties if low == ages[-1] else 0)


class RedisIndex:
    """Only the leader stores rows. A standby holds its own until the leader has stored the like."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._postings = _Table(server, "postings", has_ranges=True)
        self._receipts = _Table(server, "receipts", has_ranges=False)
        tables = (self._postings, self._receipts)
        self.keys = [key for it in tables for key in (it.values, it.by_age, it.by_name) if key]
        self._held_postings: list[IndexRow] = []
        self._held_receipts: list[IndexRow] = []
        self._stored = (0, 0)

    def note(self, facts: dict[str, str]) -> None:
        """Learn how far the leader has stored the index."""
        stored = int(facts.get("postings_through", 0)), int(facts.get("receipts_before_ns", 0))
        if stored != self._stored:
            self._stored = stored
            self.hold(*self.take_held())

    def hold(self, postings: Sequence[IndexRow], receipts: Sequence[IndexRow]) -> None:
        """Keep those rows that a leader's crash could leave out of Redis."""
        sequence, time_ns = self._stored
        self._held_postings += [row for row in postings if row[1] > sequence]
        self._held_receipts += [row for row in receipts if row[1] >= time_ns]

    def take_held(self) -> tuple[list[IndexRow], list[IndexRow]]:
        """Hand over what `hold` kept."""
        held = self._held_postings, self._held_receipts
        self._held_postings, self._held_receipts = [], []
        return held

    async def store(self, postings: Sequence[IndexRow], receipts: Sequence[IndexRow]) -> None:
        """Store any rows."""
        await self._postings.write([(_field(key, at), at, value) for key, at, value in postings])
        await self._receipts.write([(key, ns // 1000, value) for key, ns, value in receipts])

    async def write(self, postings: Sequence[IndexRow], receipts: Sequence[IndexRow]) -> None:
        """Store the last of the rows up to some record, and tell the standbys so."""
        await self.store(postings, receipts)
        marks: list[Argument] = []
        if postings:
            marks += ["postings_through", max(row[1] for row in postings)]
        if receipts:
            marks += ["receipts_before_ns", newest_ns := max(row[1] for row in receipts)]
            # Two out for each one in clears any backlog, and never in one long pause.
            expired_us = (newest_ns - RECEIPT_LIFE_NS) // 1000 - 1
            for _ in range(math.ceil(2 * len(receipts) / ROWS_AT_ONCE)):
                if not await self._receipts.remove(expired_us):
                    break
        if marks:
            await self._server.call(*self._server.fenced("HSET", self._server.keys.journal, *marks))

    async def trim(self, through: int) -> None:
        """Remove the postings filed at or before `through`."""
        while await self._postings.remove(through):
            pass

    async def postings(self, key: bytes, before: int, limit: int) -> list[bytes]:
        """See `Journal`."""
        names = self._postings.by_name
        assert names
        low, middle, high = (_field(key, sequence) for sequence in (0, before, 2**64 - 1))
        first, older = await self._server.calls(
            ("ZRANGEBYLEX", names, b"[" + middle, b"[" + high, "LIMIT", 0, 1),
            ("ZREVRANGEBYLEX", names, b"(" + middle, b"[" + low, "LIMIT", 0, limit),
        )
        if not (fields := (first + older)[:limit]):
            return []
        values = await self._server.call("HMGET", self._postings.values, *fields)
        return [value for value in values if value is not None]

    async def receipts(self, keys: Sequence[bytes]) -> list[bytes]:
        """See `Journal`."""
        values = await self._server.look_up("HMGET", self._receipts.values, *keys) if keys else ()
        return [value for value in values if value is not None]

    async def posting_rows(self, after: int, through: int) -> AsyncIterator[list[IndexRow]]:
        """See `Source`."""
        async for rows in self._postings.scan(after, through):
            yield [(field[2:-8], sequence, value) for field, sequence, value in rows]

    async def receipt_rows(self) -> AsyncIterator[list[IndexRow]]:
        """See `Source`."""
        async for rows in self._receipts.scan(-1, 2**53):
            yield [(key, time_us * 1000, value) for key, time_us, value in rows]


def _field(key: bytes, sequence: int) -> bytes:
    """Sorts by key and then by sequence. The length keeps one key from starting another."""
    return len(key).to_bytes(2) + key + sequence.to_bytes(8)
