"""A verified copy of a journal, in a data folder of its own."""

from pathlib import Path

from crossbook.engine.folder import JOURNAL_NAME, occupy, sync_folder
from crossbook.engine.journal.interface import Journal
from crossbook.engine.journal.sqlite import SqliteJournal
from crossbook.engine.tools.audit import verify
from crossbook.errors import CrossbookError


async def back_up(journal: Journal, folder: Path) -> int:
    """Returns the copy's last sequence. It gets its name only once it is whole and on disk."""
    final, draft = folder / JOURNAL_NAME, folder / f"{JOURNAL_NAME}.partial"
    with occupy(folder):
        if final.exists():
            raise CrossbookError(f"{folder} already holds a journal; name a new folder")
        for leftover in folder.glob(f"{draft.name}*"):
            leftover.unlink()
        await journal.copy_to(draft)
        copy = SqliteJournal(draft)
        try:
            copy.check_file()
            findings = await verify(copy)
        finally:
            await copy.close()
        draft.rename(final)
        sync_folder(folder)
    return findings.last_sequence
