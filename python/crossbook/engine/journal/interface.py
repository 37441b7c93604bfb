"""What the engine asks of a journal."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Protocol

from crossbook._core.exchange import DamagedError, Record
from crossbook.engine.errors import DamagedJournalError, TrimmedError

READ_SIZE = 1 << 20

type IndexRow = tuple[bytes, int, bytes]
"""A key, the sequence or time that orders it, and a value."""


class Journal(Protocol):
    """Durable storage with one writer. Any call raises `JournalError` if the storage fails."""

    origin: int
    """Names this journal, and begins every id that its engine makes."""

    async def append(self, record: Record) -> None:
        """Store the next record, and return only when it would survive a crash."""

    async def read(self, after: int, size: int) -> list[bytes]:
        """The first records that end past the sequence `after`, no more than fill `size` bytes."""

    async def trimmed_through(self) -> int:
        """The last sequence that `trim` has removed, or 0."""

    async def trim(self, through: int) -> None:
        """Remove the records that end at or before `through`, and their postings."""

    async def save_snapshot(self, sequence: int, snapshot: bytes) -> None:
        """Replace the snapshot, all or nothing. Appends go on meanwhile."""

    async def load_snapshot(self) -> tuple[int, bytes] | None:
        """The snapshot and its sequence."""

    async def write_index(self, postings: Sequence[IndexRow], receipts: Sequence[IndexRow]) -> None:
        """Store rows, replacing any equal ones, and forget the receipts that have expired."""

    async def postings(self, key: bytes, before: int, limit: int) -> list[bytes]:
        """The values of up to `limit` rows under `key`, newest first.

        A row is filed by its last sequence, so they start with the first at or past `before`.
        """

    async def receipts(self, keys: Sequence[bytes]) -> list[bytes]:
        """The receipts stored under any of `keys`."""

    async def save_published(self, sequence: int) -> None:
        """Note how far the classic channels have been published, in case Redis forgets."""

    async def load_published(self) -> int:
        """What `save_published` noted, or 0."""

    async def close(self) -> None:
        """Release the storage."""

    def check_file(self) -> None:
        """Raise `DamagedJournalError` if the storage finds fault with its own structures."""

    async def copy_to(self, path: Path) -> None:
        """Write all of it, as of one moment, to a new SQLite journal."""


def new_origin() -> int:
    """A name for a new journal: the first half of a random UUID."""
    return uuid.uuid4().int >> 64


async def read_records(journal: Journal, after: int, size: int = READ_SIZE) -> list[Record]:
    """Checked records with no gap, from the one that holds the event behind `after`."""
    records = []
    for data in await journal.read(after, size):
        try:
            record = Record(data)
        except DamagedError as error:
            raise DamagedJournalError(
                f"the journal record after sequence {after} is damaged: {error}; restore a backup"
            ) from error
        if record.first_sequence > after + 1:
            if after < (trimmed := await journal.trimmed_through()):
                raise TrimmedError(f"history starts after sequence {trimmed}")
            raise DamagedJournalError(
                f"the journal lacks sequences {after + 1} to {record.first_sequence - 1}; "
                "restore a backup"
            )
        records.append(record)
        after = record.last_sequence
    return records


async def scan(journal: Journal, after: int) -> AsyncIterator[Record]:
    """Every record from the one that holds the event behind `after`, in bounded memory."""
    while records := await read_records(journal, after):
        for record in records:
            yield record
        after = records[-1].last_sequence
        # SQLite's calls never wait, and a signal or a health check must get its turn.
        await asyncio.sleep(0)
