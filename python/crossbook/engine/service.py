"""Putting the engine together, and starting it afresh when its journal fails."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from crossbook.engine import metrics
from crossbook.engine.errors import JournalError, UnavailableError
from crossbook.engine.folder import occupy
from crossbook.engine.history import History
from crossbook.engine.sequencer import Sequencer
from crossbook.engine.settings import EngineSettings
from crossbook.engine.shards import Shards
from crossbook.engine.terms import Seat, SqliteStore, Store, Term
from crossbook.engine.upkeep import Snapshots, retain
from crossbook.runtime.service import background

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Session:
    """One spell of serving, from a recovery to a stop or a failure of the journal."""

    sequencer: Sequencer
    history: History
    shards: Shards


class Engine(Seat):
    """What the gateways hold on to while sessions come and go."""

    def __init__(self, settings: EngineSettings) -> None:
        super().__init__()
        self.settings = settings
        self._term: Term | None = None
        self._session: Session | None = None
        self._last_sequencer: Sequencer | None = None
        self._failure: str | None = None
        self._stopping = asyncio.Event()

    @property
    def session(self) -> Session:
        """The current one. Raises `UnavailableError`, with the cause, between sessions."""
        if self._session is None or self._term is None:
            raise UnavailableError(f"{self._trouble}; try again shortly")
        # A leader that was paused must not answer reads from a state that another has moved on.
        if not self._term.is_valid():
            raise UnavailableError("the lease has not been renewed in time; try again shortly")
        return self._session

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Serve or stand by from the start of the block. Leaving it finishes the work in hand."""
        with self._store() as store:
            log.info("data folder: %s", self.settings.folder)
            ended = asyncio.Event()
            async with background(self._run(store, ended)):
                await self._started.wait()
                try:
                    yield
                finally:
                    self._stopping.set()
                    if self._term:
                        await ended.wait()

    @contextlib.contextmanager
    def _store(self) -> Iterator[Store]:
        if self.settings.journal_url:
            from crossbook.engine.failover.standby import RedisStore

            yield RedisStore(self.settings)
        else:
            with occupy(self.settings.folder):
                yield SqliteStore(self.settings.folder)

    async def _run(self, store: Store, ended: asyncio.Event) -> None:
        try:
            while not self._stopping.is_set():
                try:
                    async with store.term(self) as self._term:
                        await self._serve(self._term, store)
                except JournalError as error:
                    if not (self._started.is_set() or store.is_worth_waiting_for()):
                        raise
                    self._note_failure(error)
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(self._stopping.wait(), store.backoff.next_s())
        finally:
            ended.set()

    def _note_failure(self, error: JournalError) -> None:
        metrics.JOURNAL_FAILURES.inc()
        if str(error) != self._failure:
            log.error("%s; nothing is acknowledged here until it works again", error)
        self._failure, self._trouble = str(error), "the journal cannot be written"
        self._term = self.leader_url = None
        self._started.set()

    async def _serve(self, term: Term, store: Store) -> None:
        journal = term.journal
        # A write that changes nothing shows whether there is room again, before orders find out.
        await journal.save_published(await journal.load_published())
        sequencer = Sequencer(journal, term.state)
        snapshots = Snapshots(sequencer, term.snapshot_sequence, self.settings.snapshot_events)
        # Another leader in between may have heard the same pub/sub orders, and run them.
        if self._last_sequencer and term.is_resumed:
            sequencer.post(self._last_sequencer.salvage(term.state))
        self._last_sequencer = sequencer
        try:
            async with background(sequencer.run(), snapshots.run()):
                async with self._followers(term, sequencer, snapshots) as self._session:
                    log.info(
                        "serving from sequence %d, with %d open orders",
                        *(sequencer.sequence, sequencer.open_order_count),
                    )
                    self._failure = None
                    store.backoff.reset()
                    self._started.set()
                    await self._stopping.wait()
                    self._session, self._trouble = None, "the engine is stopping"
                await sequencer.drain()
                # A standby has the state already, and is waiting for the lease.
                if not term.lease:
                    await snapshots.take()
        finally:
            self._session = None

    @contextlib.asynccontextmanager
    async def _followers(
        self, term: Term, sequencer: Sequencer, snapshots: Snapshots
    ) -> AsyncIterator[Session]:
        """The Redis gateways, the directory and the retention, as far as the settings ask."""
        settings, history, gateway = self.settings, History(sequencer), None
        shards = Shards(settings.shard, sequencer)
        async with contextlib.AsyncExitStack() as stack:
            if settings.redis_url or settings.journal_url:
                from crossbook.engine.redis.gateway import RedisGateway
                from crossbook.engine.redis.shards import RedisShards

                shards = joined = RedisShards(settings, term, sequencer, self.url)
                if settings.redis_url:
                    gateway = RedisGateway(settings, term, sequencer, history, joined)
                await stack.enter_async_context((gateway or joined).running())
            if retention_ns := settings.retention_ns:
                published = gateway.published if gateway else lambda: sequencer.sequence
                job = retain(sequencer.journal, snapshots, retention_ns, published)
                await stack.enter_async_context(background(job))
            yield Session(sequencer, history, shards)
