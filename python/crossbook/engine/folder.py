"""The data folder, and the small files in it."""

import contextlib
import fcntl
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from crossbook.engine.errors import JournalError
from crossbook.errors import CrossbookError

JOURNAL_NAME = "journal.db"
WITNESS_PATTERN = "witness-*.json"
"""A folder with such a file has its journal in Redis."""
NOTE_FORMAT = 1


def data_folder(chosen: Path | None, shard: str) -> Path:
    """The `chosen` folder, or the shard's own in the user's data directory."""
    from platformdirs import user_data_path

    try:
        return (chosen or user_data_path("crossbook") / shard).expanduser().resolve()
    except RuntimeError:
        raise CrossbookError("there is no such home directory; give --data a full path") from None


def find_journal(folder: Path) -> Path:
    """The SQLite journal that a command was told to work on."""
    if not (path := folder / JOURNAL_NAME).exists():
        raise CrossbookError(
            f"{folder} holds no journal; name the engine's folder with --data, "
            "or its Redis with --journal"
        )
    return path


def make_folder(folder: Path) -> Path:
    """Make the folder if need be, and see that it can be written. Returns its lock file."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (lock := folder / "lock").touch()
    except OSError as error:
        raise CrossbookError(
            f"cannot use {folder} for data: {error.strerror}; choose another folder"
        ) from error
    return lock


@contextlib.contextmanager
def occupy(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and hold it. The system frees it however the process ends."""
    with make_folder(folder).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CrossbookError(
                f"another engine is using {folder}; stop it, or choose another folder with --data"
            ) from None
        yield


def sync_folder(folder: Path) -> None:
    """Make the names in a folder survive a crash."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_note(path: Path, note: dict[str, Any]) -> None:
    """Replace a small JSON file, all or nothing."""
    try:
        with tempfile.NamedTemporaryFile(
            "w", dir=path.parent, suffix=".partial", delete_on_close=False
        ) as draft:
            json.dump({"format": NOTE_FORMAT} | note, draft)
            draft.flush()
            os.fsync(draft.fileno())
            Path(draft.name).replace(path)
        sync_folder(path.parent)
    except OSError as error:
        raise JournalError(f"cannot write {path}: {error.strerror}") from error


def read_note(path: Path) -> dict[str, Any]:
    """What `write_note` wrote."""
    try:
        note: dict[str, Any] = json.loads(path.read_bytes())
        if note["format"] != NOTE_FORMAT:
            raise ValueError(f"it has format {note['format']}")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CrossbookError(f"cannot read {path} ({error}); restore it, or delete it") from error
    return note
