"""How an engine comes by the right to write its journal."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from crossbook._core.exchange import State
from crossbook.engine.folder import JOURNAL_NAME, WITNESS_PATTERN
from crossbook.engine.journal.interface import Journal
from crossbook.engine.journal.sqlite import SqliteJournal
from crossbook.engine.recovery import recover
from crossbook.errors import CrossbookError
from crossbook.runtime.backoff import Backoff

if TYPE_CHECKING:
    from crossbook.engine.redis.lease import Lease

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Term:
    """A journal that this engine alone may write, and the state at its end."""

    journal: Journal
    state: State
    snapshot_sequence: int
    is_resumed: bool = True
    """Whether no other engine has led since this one last did."""
    lease: Lease | None = None
    """What keeps a standby waiting, if there can be one."""

    def is_valid(self) -> bool:
        """Whether it is certain that no standby has taken over."""
        return self.lease is None or self.lease.is_valid()


class Seat:
    """An engine's place among those that share a journal."""

    def __init__(self) -> None:
        self.url: str | None = None
        """Where callers reach this engine."""
        self.leader_url: str | None = None
        """Where to send callers while this engine stands by."""
        self._trouble = "the engine is starting"
        self._started = asyncio.Event()

    def stand_by(self, leader_url: str | None) -> None:
        """Say that another engine has the lease."""
        # A restarted engine finds its own address in the lease of its former self.
        leader_url = None if leader_url == self.url else leader_url
        if (trouble := "this engine stands by") != self._trouble or leader_url != self.leader_url:
            log.info("standing by%s", f" for {leader_url}" if leader_url else "")
        self._trouble, self.leader_url = trouble, leader_url
        self._started.set()


class Store(Protocol):
    """Where the journal is kept."""

    backoff: Backoff
    """Between tries, when it fails."""

    def term(self, seat: Seat) -> contextlib.AbstractAsyncContextManager[Term]:
        """Wait for the right to write. Losing it ends the block with a `JournalError`."""

    def is_worth_waiting_for(self) -> bool:
        """Whether a failure at the start is an outage, and not a mistake in the options."""


class SqliteStore:
    """The `Store` in a folder, which the caller must `occupy`."""

    def __init__(self, folder: Path) -> None:
        for witness in folder.glob(WITNESS_PATTERN):
            raise CrossbookError(
                f"{witness} says that this folder's journal is in Redis; name it with --journal, "
                "or start an empty one with another --data"
            )
        self._path = folder / JOURNAL_NAME
        self.backoff = Backoff(0.25, 5)

    @contextlib.asynccontextmanager
    async def term(self, seat: Seat) -> AsyncIterator[Term]:
        """See `Store`."""
        journal = SqliteJournal(self._path)
        try:
            yield Term(journal, *await recover(journal))
        finally:
            await journal.close()

    def is_worth_waiting_for(self) -> bool:
        """See `Store`."""
        return False
