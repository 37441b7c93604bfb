"""The journal in a local SQLite file, synced on every commit.

Calls block the event loop. That spares each order two thread switches, and what arrives during a
sync becomes the next batch. Long jobs go in small steps that let the loop run.
"""

import asyncio
import contextlib
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from crossbook._core.exchange import RECEIPT_LIFE_NS, Record
from crossbook.engine.errors import DamagedJournalError, JournalError
from crossbook.engine.folder import sync_folder
from crossbook.engine.journal.interface import IndexRow, new_origin

FORMAT_VERSION = 1
SNAPSHOT_PART_SIZE = 1 << 20
TRIM_ROWS_MAX = 256
LOG_SIZE_KEPT = 64 << 20
"""SQLite's log grows while a backup or an export reads. Afterwards it is cut back to this."""

_SCHEMA = f"""
PRAGMA page_size = 4096;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE records (last_sequence INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE snapshots (sequence INTEGER, part INTEGER, data BLOB, PRIMARY KEY (sequence, part));
CREATE TABLE postings (key BLOB, sequence INTEGER, data BLOB, PRIMARY KEY (key, sequence));
CREATE INDEX postings_by_age ON postings (sequence);
CREATE TABLE receipts (key BLOB PRIMARY KEY, time_ns INTEGER, data BLOB);
CREATE INDEX receipts_by_age ON receipts (time_ns);
PRAGMA user_version = {FORMAT_VERSION};
"""


class SqliteJournal:
    """A `Journal` at `path`, made if need be. A read-only one sees a single moment throughout."""

    def __init__(self, path: Path, *, read_only: bool = False, origin: int | None = None) -> None:
        self.path = path
        with self._errors():
            if not read_only:
                _create_if_absent(path, origin or new_origin())
            self._db = _connect(path, "ro" if read_only else "rw")
            if read_only:
                self._db.execute("BEGIN")
        [(version,)] = self._rows("PRAGMA user_version")
        if not version:
            raise DamagedJournalError(f"{path} is empty, or is no journal; restore a backup")
        if version != FORMAT_VERSION:
            raise DamagedJournalError(
                f"{path} has journal format {version}, and this release reads {FORMAT_VERSION}"
            )
        self.origin = int(self._get("origin"), 16)

    async def append(self, record: Record) -> None:
        """See `Journal`."""
        try:
            self._db.execute(
                "INSERT INTO records VALUES (?, ?)", (record.last_sequence, record.data)
            )
        except sqlite3.Error as error:
            raise self._explain(error) from error

    async def read(self, after: int, size: int) -> list[bytes]:
        """See `Journal`."""
        query = "SELECT data FROM records WHERE last_sequence > ? ORDER BY last_sequence"
        found = []
        with self._errors(), contextlib.closing(self._db.execute(query, (after,))) as rows:
            for (data,) in rows:
                found.append(data)
                if (size := size - len(data)) <= 0:
                    break
        return found

    async def trimmed_through(self) -> int:
        """See `Journal`."""
        return self._get("trimmed") or 0

    async def trim(self, through: int) -> None:
        """See `Journal`."""
        self._set("trimmed", max(through, await self.trimmed_through()))
        for table, column in (("records", "last_sequence"), ("postings", "sequence")):
            await self._delete(table, f"{column} <= {through:d}", TRIM_ROWS_MAX)

    async def save_snapshot(self, sequence: int, snapshot: bytes) -> None:
        """See `Journal`."""
        if sequence == self._get("snapshot"):
            return
        # What earlier tries left could otherwise fill the disk.
        await self._delete_unused_snapshots()
        for part, start in enumerate(range(0, len(snapshot), SNAPSHOT_PART_SIZE)):
            data = memoryview(snapshot)[start : start + SNAPSHOT_PART_SIZE]
            self._rows("INSERT INTO snapshots VALUES (?, ?, ?)", sequence, part, data)
            await asyncio.sleep(0)
        self._set("snapshot", sequence)
        await self._delete_unused_snapshots()

    async def load_snapshot(self) -> tuple[int, bytes] | None:
        """See `Journal`."""
        if (sequence := self._get("snapshot")) is None:
            return None
        parts = self._rows("SELECT data FROM snapshots WHERE sequence = ? ORDER BY part", sequence)
        return sequence, b"".join(data for (data,) in parts)

    async def write_index(self, postings: Sequence[IndexRow], receipts: Sequence[IndexRow]) -> None:
        """See `Journal`."""
        with self._errors(), self._transaction():
            self._db.executemany("REPLACE INTO postings VALUES (?, ?, ?)", postings)
            self._db.executemany("REPLACE INTO receipts VALUES (?, ?, ?)", receipts)
            if receipts:
                # Two out for each one in clears any backlog, and never in one long pause.
                self._db.execute(
                    "DELETE FROM receipts WHERE rowid IN"
                    " (SELECT rowid FROM receipts WHERE time_ns < ? LIMIT ?)",
                    (receipts[0][1] - RECEIPT_LIFE_NS, 2 * len(receipts)),
                )

    async def postings(self, key: bytes, before: int, limit: int) -> list[bytes]:
        """See `Journal`."""
        query = """
            SELECT data FROM postings WHERE key = ?1 AND sequence <= coalesce(
                (SELECT min(sequence) FROM postings WHERE key = ?1 AND sequence >= ?2), ?2
            ) ORDER BY sequence DESC LIMIT ?3"""
        return [data for (data,) in self._rows(query, key, before, limit)]

    async def receipts(self, keys: Sequence[bytes]) -> list[bytes]:
        """See `Journal`."""
        query = f"SELECT data FROM receipts WHERE key IN ({','.join('?' * len(keys))})"
        return [data for (data,) in self._rows(query, *keys)]

    async def save_published(self, sequence: int) -> None:
        """See `Journal`."""
        self._set("published", sequence)

    async def load_published(self) -> int:
        """See `Journal`."""
        return self._get("published") or 0

    async def close(self) -> None:
        """See `Journal`."""
        self._db.close()

    def check_file(self) -> None:
        """Raise `DamagedJournalError` unless SQLite finds its own structures sound."""
        [(finding,)] = self._rows("PRAGMA integrity_check(1)")
        if finding != "ok":
            raise DamagedJournalError(f"{self.path} is damaged: {' '.join(finding.split())}")

    async def copy_to(self, path: Path) -> None:
        """Write all of it, as of one moment, to a new file."""
        with self._errors(), contextlib.closing(sqlite3.connect(path)) as copy:
            self._db.backup(copy)

    async def _delete_unused_snapshots(self) -> None:
        in_use = "SELECT value FROM facts WHERE name = 'snapshot'"
        await self._delete("snapshots", f"sequence NOT IN ({in_use})", 1)

    async def _delete(self, table: str, condition: str, step: int) -> None:
        chosen = f"SELECT rowid FROM {table} WHERE {condition} LIMIT {step}"
        while self._rows(f"DELETE FROM {table} WHERE rowid IN ({chosen}) RETURNING 1"):
            await asyncio.sleep(0)

    def _get(self, name: str) -> Any:
        rows = self._rows("SELECT value FROM facts WHERE name = ?", name)
        return rows[0][0] if rows else None

    def _set(self, name: str, value: int | str) -> None:
        self._rows("REPLACE INTO facts VALUES (?, ?)", name, value)

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        try:
            return self._db.execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from error

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN")
        try:
            yield
            self._db.execute("COMMIT")
        finally:
            if self._db.in_transaction:
                self._db.execute("ROLLBACK")

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def _explain(self, error: sqlite3.Error) -> JournalError | DamagedJournalError:
        if type(error) is sqlite3.DatabaseError:
            return DamagedJournalError(f"{self.path} is damaged: {error}; restore a backup")
        return JournalError(f"cannot use {self.path}: {error}")


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    db = sqlite3.connect(f"{path.absolute().as_uri()}?mode={mode}", uri=True, autocommit=True)
    # On macOS, only `fullfsync` reaches the disk.
    db.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
    db.execute(f"PRAGMA journal_size_limit = {LOG_SIZE_KEPT}").close()
    return db


def _create_if_absent(path: Path, origin: int) -> None:
    """It gets its name once it is whole, so that an empty file is always a damaged one."""
    try:
        # `exists` would take a failing disk or a broken link for absence.
        with contextlib.suppress(FileNotFoundError):
            path.lstat()
            return
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            with contextlib.closing(_connect(draft := Path(scratch, path.name), "rwc")) as db:
                db.executescript(_SCHEMA)
                db.execute("INSERT INTO facts VALUES ('origin', ?)", (f"{origin:x}",))
                db.executescript("COMMIT; PRAGMA wal_checkpoint(TRUNCATE)")
            # SQLite would apply the log of a deleted journal to this one.
            Path(f"{path}-wal").unlink(missing_ok=True)
            draft.rename(path)
        sync_folder(path.parent)
    except OSError as error:
        raise JournalError(f"cannot make {path}: {error.strerror}") from error
