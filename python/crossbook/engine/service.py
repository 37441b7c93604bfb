"""Putting the engine together, and starting it afresh when its journal fails."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass

from crossbook.engine import metrics
from crossbook.engine.errors import JournalError, UnavailableError
from crossbook.engine.folder import JOURNAL_NAME, occupy
from crossbook.engine.history import History
from crossbook.engine.journal.interface import Journal
from crossbook.engine.journal.sqlite import SqliteJournal
from crossbook.engine.recovery import recover
from crossbook.engine.sequencer import Sequencer
from crossbook.engine.settings import EngineSettings
from crossbook.engine.shards import Shards
from crossbook.engine.upkeep import Snapshots, retain
from crossbook.runtime.backoff import Backoff
from crossbook.runtime.service import background

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Session:
    """One spell of serving, from a recovery to a stop or a failure of the journal."""

    sequencer: Sequencer
    history: History
    shards: Shards


class Engine:
    """What the gateways hold on to while sessions come and go."""

    def __init__(self, settings: EngineSettings) -> None:
        self.settings = settings
        self.url: str | None = None
        """Where callers reach this engine."""
        self.leader_url: str | None = None
        """Where to send callers while this engine stands by."""
        self._session: Session | None = None
        self._trouble = "the engine is starting"
        self._failed: Sequencer | None = None
        self._started = asyncio.Event()
        self._stopping = asyncio.Event()

    @property
    def session(self) -> Session:
        """The current one. Raises `UnavailableError`, with the cause, between sessions."""
        if self._session is None:
            raise UnavailableError(f"{self._trouble}; try again shortly")
        return self._session

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Serve from the moment that the block starts. Leaving it finishes the work in hand."""
        with occupy(self.settings.folder):
            log.info("data folder: %s", self.settings.folder)
            ended = asyncio.Event()
            async with background(self._run(ended)):
                await self._started.wait()
                try:
                    yield
                finally:
                    self._stopping.set()
                    await ended.wait()

    async def _run(self, ended: asyncio.Event) -> None:
        backoff = Backoff(0.25, 5)
        try:
            while not self._stopping.is_set():
                try:
                    journal = SqliteJournal(self.settings.folder / JOURNAL_NAME)
                    try:
                        await self._serve(journal)
                    finally:
                        await journal.close()
                except JournalError as error:
                    if not self._started.is_set():
                        raise
                    metrics.JOURNAL_FAILURES.inc()
                    self._trouble = "the journal cannot be written"
                    log.error("%s; nothing is acknowledged until it works again", error)
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(self._stopping.wait(), backoff.next_s())
        finally:
            ended.set()

    async def _serve(self, journal: Journal) -> None:
        state, snapshot_sequence = await recover(journal)
        # A write that changes nothing shows whether there is room again, before orders find out.
        await journal.save_published(await journal.load_published())
        sequencer = Sequencer(journal, state)
        session = Session(sequencer, History(sequencer), Shards(self.settings.shard, sequencer))
        snapshots = Snapshots(sequencer, snapshot_sequence, self.settings.snapshot_events)
        if self._failed:
            sequencer.post(self._failed.salvage(state))
        self._failed = sequencer
        try:
            async with background(sequencer.run(), snapshots.run()):
                async with self._followers(session, snapshots):
                    log.info(
                        "serving from sequence %d, with %d open orders",
                        *(sequencer.sequence, sequencer.open_order_count),
                    )
                    self._session = session
                    self._started.set()
                    await self._stopping.wait()
                    self._session, self._trouble = None, "the engine is stopping"
                await sequencer.drain()
                await snapshots.take()
        finally:
            self._session = None

    @contextlib.asynccontextmanager
    async def _followers(self, session: Session, snapshots: Snapshots) -> AsyncIterator[None]:
        """The Redis gateways and the retention, as far as the settings ask for them."""
        sequencer, gateway = session.sequencer, None
        async with contextlib.AsyncExitStack() as stack:
            if self.settings.redis_url:
                from crossbook.engine.redis.gateway import RedisGateway

                gateway = RedisGateway(self.settings, sequencer, session.history)
                await stack.enter_async_context(gateway.running())
            if retention_ns := self.settings.retention_ns:
                published = gateway.published if gateway else lambda: sequencer.sequence
                job = retain(sequencer.journal, snapshots, retention_ns, published)
                await stack.enter_async_context(background(job))
            yield
