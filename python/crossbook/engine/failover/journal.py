"""The journal in Redis.

Records are a stream whose ids are a last sequence and a checksum. A hash of facts names the
journal and its head. Every write is fenced by the lease, and an append by the head as well, since
a promoted replica can have the lease and lack the last records.
"""

import logging
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from crossbook._core.exchange import Record
from crossbook.engine.errors import DamagedJournalError, JournalError
from crossbook.engine.failover.copying import SqliteCopy, copy_journal
from crossbook.engine.failover.index import RedisIndex
from crossbook.engine.failover.server import Server
from crossbook.engine.journal.interface import IndexRow
from crossbook.engine.journal.sqlite import SNAPSHOT_PART_SIZE
from crossbook.engine.redis.lease import FENCE
from crossbook.engine.redis.link import Argument, as_dict
from crossbook.errors import CrossbookError

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
EVENT_SIZE_GUESS = 128
"""Redis cannot be asked for so many bytes, so a read asks for so many events."""

# A script does not roll back, so checks come first. `#!lua` makes a full server refuse it whole.
_APPEND = f"""#!lua{FENCE}
if (redis.call('HGET', KEYS[2], 'head') or '0-0') ~= ARGV[2] then
    return redis.error_reply('the journal does not end where this engine left it')
end
redis.call('XADD', KEYS[3], ARGV[3], 'record', ARGV[4])
redis.call('HSET', KEYS[2], 'head', ARGV[3])
"""
# WAIT speaks only for its own connection's writes, so whoever needs to know makes one.
_PROBE = """#!lua flags=allow-oom
redis.call('HINCRBY', KEYS[1], 'probes', 1)
return redis.call('HGETALL', KEYS[1])
"""


class Head(NamedTuple):
    """Where a history ends. As text, it is the id of its last record."""

    sequence: int = 0
    checksum: int = 0

    @classmethod
    def of(cls, record: Record) -> Self:
        """Just after `record`."""
        return cls(record.last_sequence, record.checksum)

    @classmethod
    def parse(cls, text: str) -> Self:
        """The reverse of `str`."""
        return cls(*map(int, text.split("-")))

    def __str__(self) -> str:
        return f"{self.sequence}-{self.checksum}"


async def read_facts(server: Server) -> dict[str, str]:
    """What Redis says of the journal. It has no `origin` if there is none."""
    return as_dict(await server.call("HGETALL", server.keys.journal))


def check_usable(server: Server, facts: dict[str, str]) -> None:
    """Refuse a journal that is halted, or that this release cannot read."""
    if cause := facts.get("halted"):
        raise CrossbookError(f"the journal at {server.address.url} is halted: {cause}")
    if (version := facts.get("format", str(FORMAT_VERSION))) != str(FORMAT_VERSION):
        raise DamagedJournalError(
            f"{server.keys.journal} has journal format {version}, "
            f"and this release reads {FORMAT_VERSION}"
        )


async def choose_min_replicas(server: Server, facts: dict[str, str], chosen: int | None) -> None:
    """Only the operator can lower what the journal has been run with."""
    earlier = int(facts.get("min_replicas", 0))
    usual = max(earlier, int(await server.is_replicated()))
    if chosen is not None and chosen < usual:
        log.warning("--min-replicas is %d, not %d; a Redis failover can lose more", chosen, usual)
    server.min_replicas = usual if chosen is None else chosen


class RedisJournal:
    """A `Journal` that shows records up to `head`. It writes only while `server` has the lease."""

    def __init__(self, server: Server, origin: int) -> None:
        self.server, self.origin = server, origin
        self.head = Head()
        """The last record that enough replicas are known to have."""
        self.is_leading = False
        """Whether this engine has taken over, and so keeps the index and trims."""
        self.index = RedisIndex(server)
        self._facts = server.keys.journal
        self._records, self._snapshot, self._draft = (
            f"{self._facts}:{name}" for name in ("records", "snapshot", "snapshot-draft")
        )
        self.data_keys = [self._records, self._snapshot, self._draft, *self.index.keys]

    async def confirm(self) -> None:
        """Move `head` to the last record in Redis, once the replicas have it."""
        facts = await read_facts(self.server)
        if self.server.min_replicas and facts.get("head", "0-0") != str(self.head):
            facts = as_dict(await self.server.commit("EVAL", _PROBE, 1, self._facts))
        check_usable(self.server, facts)
        head = Head.parse(facts.get("head", "0-0"))
        if facts.get("origin") != f"{self.origin:x}" or head < self.head:
            raise JournalError(f"the journal at {self.server.address.url} has gone back")
        self.head = head
        self.index.note(facts)

    async def holds(self, head: Head) -> bool:
        """Whether this history passed through `head`, as far as its trimming lets that be told."""
        found = await self.server.call("XRANGE", self._records, str(head), str(head))
        return bool(found) or head.sequence <= await self.trimmed_from_redis()

    async def append(self, record: Record) -> None:
        """See `Journal`."""
        lease = self.server.lease
        assert lease
        previous = f"{record.first_sequence - 1}-{record.previous_checksum}"
        head = Head.of(record)
        await self.server.commit(
            *("EVAL", _APPEND, 3, lease.key, self._facts, self._records),
            *(lease.holder, previous, str(head), record.data),
        )
        self.head = head

    async def read(self, after: int, size: int) -> list[bytes]:
        """See `Journal`."""
        if after >= (end := self.head.sequence):
            return []
        near = min(end, after + 1 + size // EVENT_SIZE_GUESS)
        entries = await self.server.call("XRANGE", self._records, after + 1, near)
        if not entries:
            entries = await self.server.call("XRANGE", self._records, after + 1, end, "COUNT", 1)
        found = []
        for _, (_, data) in entries:
            found.append(data)
            if (size := size - len(data)) <= 0:
                break
        return found

    async def trimmed_from_redis(self) -> int:
        """The last sequence that has left Redis, for good or for an archive."""
        return await self.fact("trimmed")

    async def trim_redis(self, through: int) -> None:
        """Remove the records that end at or before `through` from Redis, and their postings."""
        await self.set_facts("trimmed", max(through, await self.trimmed_from_redis()))
        await self.server.call(*self.server.fenced("XTRIM", self._records, "MINID", through + 1))
        await self.index.trim(through)

    async def trimmed_through(self) -> int:
        """See `Journal`."""
        return await self.trimmed_from_redis()

    async def trim(self, through: int) -> None:
        """See `Journal`."""
        await self.trim_redis(through)

    async def save_snapshot(self, sequence: int, snapshot: bytes) -> None:
        """See `Journal`."""
        server, draft = self.server, self._draft
        assert server.lease
        await server.call(*server.fenced("UNLINK", draft))
        starts = range(0, len(snapshot), SNAPSHOT_PART_SIZE)
        for part, start in enumerate(starts):
            data = snapshot[start : start + SNAPSHOT_PART_SIZE]
            await server.call(*server.fenced("HSET", draft, part, data))
        await server.calls(
            server.fenced("HSET", draft, "sequence", sequence, "parts", len(starts)),
            server.lease.fenced("RENAME", [draft, self._snapshot]),
        )

    async def snapshot_sequence(self) -> int:
        """Of the stored snapshot, or 0."""
        return int(await self.server.call("HGET", self._snapshot, "sequence") or 0)

    async def load_snapshot(self) -> tuple[int, bytes] | None:
        """See `Journal`."""
        parts: list[bytes] = []
        wanted = None
        while True:
            sequence, count, part = await self.server.call(
                "HMGET", self._snapshot, "sequence", "parts", len(parts)
            )
            if sequence is None:
                return None
            if parts and sequence != wanted:
                # The leader has replaced it meanwhile.
                parts = []
                continue
            wanted = sequence
            parts.append(part or b"")
            if len(parts) >= int(count):
                break
        if int(sequence) > self.head.sequence:
            await self.confirm()
        return int(sequence), b"".join(parts)

    async def write_index(self, postings: Sequence[IndexRow], receipts: Sequence[IndexRow]) -> None:
        """See `Journal`. A standby only holds the rows, in case it takes over."""
        if self.is_leading:
            await self.index.write(postings, receipts)
        else:
            self.index.hold(postings, receipts)

    async def postings(self, key: bytes, before: int, limit: int) -> list[bytes]:
        """See `Journal`."""
        return await self.index.postings(key, before, limit)

    async def receipts(self, keys: Sequence[bytes]) -> list[bytes]:
        """See `Journal`."""
        return await self.index.receipts(keys)

    async def save_published(self, sequence: int) -> None:
        """See `Journal`."""
        await self.set_facts("published", sequence)

    async def load_published(self) -> int:
        """See `Journal`."""
        return await self.fact("published")

    async def close(self) -> None:
        """See `Journal`. The connections belong to `server`."""

    def check_file(self) -> None:
        """See `Journal`. Redis has no such check."""

    async def copy_to(self, path: Path) -> None:
        """See `Journal`."""
        copy = SqliteCopy(path, origin=self.origin)
        try:
            await copy_journal(self, copy, await self.trimmed_through())
        finally:
            await copy.close()

    def posting_rows(self, after: int, through: int) -> AsyncIterator[list[IndexRow]]:
        """See `Source`."""
        return self.index.posting_rows(after, through)

    def receipt_rows(self) -> AsyncIterator[list[IndexRow]]:
        """See `Source`."""
        return self.index.receipt_rows()

    async def store_records(self, records: Sequence[Record]) -> None:
        """See `Target`."""
        entries = [(str(Head.of(record)), "record", record.data) for record in records]
        await self.server.calls(*(self.server.fenced("XADD", self._records, *it) for it in entries))

    async def store_index(self, postings: Sequence[IndexRow], receipts: Sequence[IndexRow]) -> None:
        """See `Target`."""
        await self.index.store(postings, receipts)

    async def fact(self, name: str) -> int:
        """A number among the facts, or 0."""
        return int(await self.server.call("HGET", self._facts, name) or 0)

    async def set_facts(self, *names_and_values: Argument) -> None:
        """Write some facts, all or none."""
        await self.server.call(*self.server.fenced("HSET", self._facts, *names_and_values))
