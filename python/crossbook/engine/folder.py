"""The data folder, which belongs to one engine at a time."""

import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path

from crossbook.errors import CrossbookError

JOURNAL_NAME = "journal.db"


def data_folder(chosen: Path | None, shard: str) -> Path:
    """The `chosen` folder, or the shard's own in the user's data directory."""
    from platformdirs import user_data_path

    return (chosen or user_data_path("crossbook") / shard).expanduser().resolve()


@contextlib.contextmanager
def occupy(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and hold it. The system frees it however the process ends."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / "lock").open("a")
    except OSError as error:
        raise CrossbookError(
            f"cannot use {folder} for data: {error.strerror}; choose another with --data"
        ) from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CrossbookError(
                f"another engine is using {folder}; stop it, or choose another folder with --data"
            ) from None
        yield
