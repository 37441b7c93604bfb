"""An engine's own note of how far a journal in Redis has come, to notice if Redis goes back."""

import asyncio
import hashlib
from pathlib import Path

from crossbook.engine.errors import DamagedJournalError
from crossbook.engine.failover.journal import Head, RedisJournal
from crossbook.engine.failover.server import Server
from crossbook.engine.folder import WITNESS_PATTERN, read_note, write_note
from crossbook.runtime.logs import redact

_HALT = """#!lua flags=allow-oom
redis.call('HSET', KEYS[1], 'halted', ARGV[1])
redis.call('DEL', KEYS[2], KEYS[3])
"""


class Witness:
    """It outlives its process in a file, which engines on one machine can share."""

    def __init__(self, folder: Path, url: str, shard: str) -> None:
        self._folder = folder
        self._place = hashlib.sha256(f"{redact(url)} {shard}".encode()).hexdigest()[:16]
        self._heads: dict[int, Head] = {}
        self._saved: Head | None = None
        self.expected: int | None = None
        """The origin of the journal that was last seen at this URL."""
        for path in folder.glob(WITNESS_PATTERN):
            note = read_note(path)
            self._heads[origin := int(note["origin"], 16)] = Head.parse(note["head"])
            if note["place"] == self._place:
                self.expected = origin

    def path(self, origin: int) -> Path:
        """Of the file about one journal."""
        return self._folder / WITNESS_PATTERN.replace("*", f"{origin:016x}")

    def check_origin(self, server: Server, origin: int) -> None:
        """Refuse a Redis that has no journal (0), or another one, where one was seen."""
        if self.expected and self.expected != origin:
            raise DamagedJournalError(
                f"Redis at {server.address.url} has lost the journal that this engine saw "
                f"committed up to sequence {self._heads[self.expected].sequence}; restore it, or, "
                f"to start afresh, delete {self.path(self.expected)}"
            )

    async def check_history(self, journal: RedisJournal) -> None:
        """If records are missing, stop every engine of the shard, so that none forks history."""
        head = self._heads.get(journal.origin, Head())
        if await journal.holds(head):
            return
        server = journal.server
        cause = (
            f"Redis has lost records that an engine saw committed, up to sequence {head.sequence}; "
            f"restore them, or, to accept the loss, delete {self.path(journal.origin).name} from "
            f"each engine's folder and run `HDEL {server.keys.journal} halted` in Redis"
        )
        keys = server.keys.journal, server.keys.lease, server.keys.leader
        await server.call("EVAL", _HALT, len(keys), *keys, cause)
        raise DamagedJournalError(cause)

    async def note(self, origin: int, head: Head) -> None:
        """Remember that the history up to `head` is committed."""
        self.expected, self._heads[origin] = origin, head
        if head != self._saved:
            note = {"origin": f"{origin:016x}", "place": self._place, "head": str(head)}
            await asyncio.to_thread(write_note, self.path(origin), note)
            self._saved = head
