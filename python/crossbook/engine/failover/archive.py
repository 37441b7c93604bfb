"""Older history leaves Redis for a file in each engine's folder, and is still served from there."""

import asyncio
import contextlib
import logging
import sqlite3
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from crossbook._core.exchange import DamagedError, Record
from crossbook.engine.errors import DamagedJournalError, JournalError, TrimmedError
from crossbook.engine.failover.copying import Source, SqliteCopy, copy_history
from crossbook.engine.failover.journal import Head, RedisJournal
from crossbook.engine.failover.server import Server
from crossbook.engine.folder import sync_folder
from crossbook.engine.journal.interface import IndexRow
from crossbook.engine.recovery import restore_snapshot

log = logging.getLogger(__name__)

CHECK_EVERY_S = 0.25
RETRY_S = 5.0


def archive_path(folder: Path, origin: int) -> Path:
    """Where a folder keeps the history of one journal."""
    return folder / f"archive-{origin:016x}.db"


class Archive(SqliteCopy):
    """Spans of history, with gaps where its engine was away. Several engines can share it."""

    @classmethod
    def open(cls, folder: Path, origin: int) -> Archive:
        """The folder's archive, made whole under another name if there is none."""
        if not (path := archive_path(folder, origin)).exists():
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                draft = cls(Path(scratch, path.name), origin=origin)
                draft._rows("CREATE TABLE spans (after INTEGER PRIMARY KEY, through INTEGER)")
                draft._db.close()
                with contextlib.suppress(FileExistsError):
                    path.hardlink_to(draft.path)
            sync_folder(folder)
        return cls(path)

    def last_span(self) -> tuple[int, int]:
        """The sequence before its newest unbroken span, and the last one in it."""
        rows = self._rows("SELECT after, through FROM spans ORDER BY after DESC LIMIT 1")
        after, through = rows[0] if rows else (0, 0)
        return after, through

    def head(self) -> Head:
        """Of its newest record."""
        for (data,) in self._rows("SELECT data FROM records ORDER BY last_sequence DESC LIMIT 1"):
            try:
                return Head.of(Record(data))
            except DamagedError as error:
                raise DamagedJournalError(
                    f"the last record of {self.path} is damaged: {error}; restore a backup"
                ) from error
        return Head()

    async def extend(self, source: Source, through: int) -> None:
        """Add the history that `source` has up to `through`."""
        start = await source.trimmed_through()
        span_start, end = self.last_span()
        if through <= (after := max(start, end)):
            return
        if start > end:
            log.warning("%s lacks the history up to %d, which has left Redis", self.path, start)
            span_start = start
        end = await copy_history(source, self, after, through)
        if await source.trimmed_through() <= after:
            upsert = "ON CONFLICT DO UPDATE SET through = max(through, excluded.through)"
            await self._write((f"INSERT INTO spans VALUES (?, ?) {upsert}", [(span_start, end)]))

    async def read(self, after: int, size: int) -> list[bytes]:
        """See `Journal`. It finds nothing in a gap, and stops at one."""
        spans = self._rows("SELECT through FROM spans WHERE after <= ?1 AND ?1 < through", after)
        if not spans or after < await self.trimmed_through():
            return []
        found = await super().read(after, size)
        query = "SELECT 1 FROM records WHERE last_sequence > ? AND last_sequence <= ? LIMIT ?"
        return found[: len(self._rows(query, after, spans[0][0], len(found)))]


class ArchivedJournal(RedisJournal):
    """The newest history in Redis, and the rest in `archive`."""

    def __init__(self, server: Server, archive: Archive) -> None:
        super().__init__(server, archive.origin)
        self.archive = archive

    async def read(self, after: int, size: int) -> list[bytes]:
        """See `Journal`."""
        if after >= self.head.sequence:
            return []
        if not (found := await self.archive.read(after, size)):
            recent = await super().read(after, size)
            # They can have moved to the archive during that call.
            found = await self.archive.read(after, size) or recent
        return found

    async def trimmed_through(self) -> int:
        """See `Journal`."""
        trimmed = await self.trimmed_from_redis()
        after, through = self.archive.last_span()
        start = max(after, await self.archive.trimmed_through())
        return min(start, trimmed) if through >= trimmed else trimmed

    async def trim(self, through: int) -> None:
        """See `Journal`. Standbys then trim their archives too."""
        await self.set_facts("forgotten", through)
        await self.trim_redis(through)
        await self.archive.trim(through)

    async def postings(self, key: bytes, before: int, limit: int) -> list[bytes]:
        """See `Journal`."""
        rows = await super().postings(key, before, limit)
        if before <= (trimmed := await self.trimmed_from_redis()):
            return await self.archive.postings(key, before, limit)
        if trimmed and len(rows) < limit:
            older = await self.archive.postings(key, trimmed + 1, limit + 1)
            rows += [row for row in older if row not in rows]
        return rows[:limit]

    async def posting_rows(self, after: int, through: int) -> AsyncIterator[list[IndexRow]]:
        """See `Source`."""
        async for rows in super().posting_rows(after, through):
            yield rows
        async for rows in self.archive.posting_rows(after, through):
            yield rows

    def check_file(self) -> None:
        """See `Journal`."""
        self.archive.check_file()

    async def close(self) -> None:
        """See `Journal`."""
        await self.archive.close()

    async def check_archive(self) -> None:
        """Refuse an archive that holds events which the journal, since restored, does not."""
        if not await self.holds(self.archive.head()):
            raise DamagedJournalError(
                f"{self.archive.path} goes further than the journal in Redis, or another way; "
                "restore the journal, or move that file out of the folder"
            )

    async def keep_archiving(self) -> None:
        """Until cancelled, archive what each snapshot covers. A leader then trims Redis.

        It trims one snapshot behind, which gives standbys the time to archive the same.
        """
        previous = await self.snapshot_sequence()
        while True:
            await asyncio.sleep(CHECK_EVERY_S)
            try:
                previous = await self._archive_once(previous)
            except TrimmedError:
                continue
            except JournalError as error:
                if not isinstance(error.__cause__, sqlite3.Error):
                    raise
                log.warning("%s; Redis keeps the history until it can be archived", error)
                await asyncio.sleep(RETRY_S)

    async def _archive_once(self, previous: int) -> int:
        """Takes the sequence of the snapshot that it saw last time, and returns the next one."""
        if (forgotten := await self.fact("forgotten")) > await self.archive.trimmed_through():
            await self.archive.trim(forgotten)
        if (latest := await self.snapshot_sequence()) > self.head.sequence:
            return previous
        await self.archive.extend(self, latest)
        trimmed = await self.trimmed_from_redis()
        after, through = self.archive.last_span()
        is_archived = after <= trimmed and latest <= through
        if self.is_leading and is_archived and trimmed < previous < latest:
            # The records are about to go, so first see that what replaces them opens.
            await restore_snapshot(self)
            await self.trim_redis(previous)
        return latest
