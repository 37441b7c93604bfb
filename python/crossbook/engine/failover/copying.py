"""Copying a journal's contents in bulk, from either store to either."""

import asyncio
import contextlib
import math
import sqlite3
from collections.abc import AsyncIterator, Sequence
from typing import Protocol

from crossbook._core.exchange import DamagedError, Record
from crossbook.engine.errors import DamagedJournalError
from crossbook.engine.journal.interface import IndexRow, Journal, read_records
from crossbook.engine.journal.sqlite import SqliteJournal

ROWS_AT_ONCE = 1024


class Source(Journal, Protocol):
    """A journal whose index can be listed."""

    def posting_rows(self, after: int, through: int) -> AsyncIterator[list[IndexRow]]:
        """The postings filed past `after` and up to `through`, a part at a time."""

    def receipt_rows(self) -> AsyncIterator[list[IndexRow]]:
        """Every receipt, oldest first, a part at a time."""


class Target(Journal, Protocol):
    """A journal that can be filled from another."""

    async def store_records(self, records: Sequence[Record]) -> None:
        """Write them as they are."""

    async def store_index(self, postings: Sequence[IndexRow], receipts: Sequence[IndexRow]) -> None:
        """Write any rows, in any order."""


async def copy_history(
    source: Source, target: Target, after: int, through: float = math.inf
) -> int:
    """Copy records and their postings, up to `through` or the end. Returns the last sequence."""
    end = after
    while end < through and (records := await read_records(source, end)):
        records = [it for it in records if it.first_sequence <= through]
        await target.store_records(records)
        end = records[-1].last_sequence
    async for postings in source.posting_rows(after, end):
        await target.store_index(postings, [])
    return end


async def copy_journal(source: Source, target: Target, after: int) -> int:
    """Copy all but the history up to `after`. `source` may be in use. Returns the last sequence."""
    snapshot, published = await source.load_snapshot(), await source.load_published()
    # The snapshot comes first: whatever it covers is then in the records and the index.
    end = await copy_history(source, target, after)
    async for receipts in source.receipt_rows():
        # A receipt from past the end would answer for an order that the copy lacks.
        await target.store_index([], [it for it in receipts if _last_sequence(it) <= end])
    if snapshot:
        await target.save_snapshot(*snapshot)
    await target.trim(after)
    await target.save_published(min(published, end))
    return end


def _last_sequence(receipt: IndexRow) -> int:
    try:
        return Record(receipt[2]).last_sequence
    except DamagedError as error:
        raise DamagedJournalError(
            f"the stored answer to a client's id is damaged: {error}; "
            "run `crossbook journal rebuild`"
        ) from error


class SqliteCopy(SqliteJournal):
    """A SQLite journal as a `Source` and a `Target`."""

    async def posting_rows(self, after: int, through: int) -> AsyncIterator[list[IndexRow]]:
        """See `Source`."""
        query = "SELECT * FROM postings WHERE sequence > ? AND sequence <= ? ORDER BY sequence"
        with self._errors(), contextlib.closing(self._db.execute(query, (after, through))) as rows:
            while part := rows.fetchmany(ROWS_AT_ONCE):
                yield part

    async def receipt_rows(self) -> AsyncIterator[list[IndexRow]]:
        """See `Source`."""
        query = "SELECT * FROM receipts ORDER BY time_ns"
        with self._errors(), contextlib.closing(self._db.execute(query)) as rows:
            while part := rows.fetchmany(ROWS_AT_ONCE):
                yield part

    async def store_records(self, records: Sequence[Record]) -> None:
        """See `Target`."""
        rows = [(record.last_sequence, record.data) for record in records]
        await self._write(("REPLACE INTO records VALUES (?, ?)", rows))

    async def store_index(self, postings: Sequence[IndexRow], receipts: Sequence[IndexRow]) -> None:
        """See `Target`."""
        await self._write(
            ("REPLACE INTO postings VALUES (?, ?, ?)", postings),
            ("REPLACE INTO receipts VALUES (?, ?, ?)", receipts),
        )

    async def _write(self, *statements: tuple[str, Sequence[Sequence[object]]]) -> None:
        """One transaction, in a thread: neither its sync nor a lock holds up the engine."""

        def write() -> None:
            with contextlib.closing(sqlite3.connect(self.path)) as database, database:
                database.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
                for statement, rows in statements:
                    database.executemany(statement, rows)

        with self._errors():
            await asyncio.to_thread(write)
