"""Opening a journal for a command, wherever it is kept."""

import contextlib
from collections.abc import AsyncIterator

from crossbook.engine.folder import find_journal, occupy
from crossbook.engine.journal.interface import Journal
from crossbook.engine.journal.sqlite import SqliteJournal
from crossbook.engine.settings import EngineSettings


@contextlib.asynccontextmanager
async def open_journal(settings: EngineSettings, *, write: bool = False) -> AsyncIterator[Journal]:
    """The journal as it is now. An engine may be running on it, unless this is to `write`."""
    if settings.journal_url:
        from crossbook.engine.failover.maintenance import open_redis_journal

        async with open_redis_journal(settings, write=write) as remote:
            yield remote
        return
    path = find_journal(settings.folder)
    with occupy(settings.folder) if write else contextlib.nullcontext():
        journal = SqliteJournal(path, read_only=not write)
        try:
            yield journal
        finally:
            await journal.close()
