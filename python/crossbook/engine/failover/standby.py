"""Following the journal in Redis until the lease is free, and then leading."""

import asyncio
import contextlib
import logging
import secrets
import time
from collections.abc import AsyncIterator

from crossbook._core.exchange import State
from crossbook.engine.errors import DamagedJournalError, JournalError, TrimmedError
from crossbook.engine.failover import metrics
from crossbook.engine.failover.archive import Archive, ArchivedJournal
from crossbook.engine.failover.journal import (
    FORMAT_VERSION,
    check_usable,
    choose_min_replicas,
    read_facts,
)
from crossbook.engine.failover.server import Server, open_server
from crossbook.engine.failover.witness import Witness
from crossbook.engine.folder import JOURNAL_NAME, make_folder
from crossbook.engine.journal.interface import new_origin
from crossbook.engine.recovery import catch_up, restore_snapshot
from crossbook.engine.redis.address import address_of
from crossbook.engine.redis.lease import Lease
from crossbook.engine.settings import EngineSettings
from crossbook.engine.terms import Seat, Term
from crossbook.errors import CrossbookError
from crossbook.runtime.backoff import Backoff
from crossbook.runtime.service import background

log = logging.getLogger(__name__)

FOLLOW_EVERY_S = 0.05
WATCH_EVERY_S = 1.0


class RedisStore:
    """The `Store` of a journal in Redis. The lease guards it, so the folder needs no lock."""

    def __init__(self, settings: EngineSettings) -> None:
        assert settings.journal_url
        make_folder(settings.folder)
        self.backoff = Backoff(0.05, 0.4)
        self._settings = settings
        self._address = address_of(settings.journal_url)
        self._witness = Witness(settings.folder, settings.journal_url, settings.shard)
        self._owner = secrets.token_hex(8)
        self._has_connected = self._was_following = False
        self._last_holder: str | None = None
        """This engine's latest name on the lease, unless another has led since its last term."""

    def is_worth_waiting_for(self) -> bool:
        """See `Store`."""
        return self._has_connected or self._witness.expected is not None

    @contextlib.asynccontextmanager
    async def term(self, seat: Seat) -> AsyncIterator[Term]:
        """See `Store`."""
        async with (
            self._journal() as journal,
            background(self._watch(journal), journal.keep_archiving()),
        ):
            lease = Lease(journal.server.keys, self._owner, self._settings.lease_ms)
            state = await self._stand_by(journal, lease, seat)
            is_resumed = lease.predecessor == self._last_holder
            self._last_holder = lease.holder if is_resumed else None
            async with journal.server.holding(lease, seat.url):
                await self._take_over(journal, state)
                self._last_holder = lease.holder
                metrics.TERMS.inc()
                metrics.LEADING.set_function(lease.is_valid)
                snapshot_sequence = await journal.snapshot_sequence()
                yield Term(journal, state, snapshot_sequence, is_resumed, lease)

    @contextlib.asynccontextmanager
    async def _journal(self) -> AsyncIterator[ArchivedJournal]:
        """The journal, once its server and its history have passed their checks."""
        async with open_server(self._address, self._settings.shard) as server:
            await server.check_durable(assume=self._settings.assume_durable)
            self._has_connected = True
            facts = await self._find_or_create(server)
            await choose_min_replicas(server, facts, self._settings.min_replicas)
            archive = Archive.open(self._settings.folder, int(facts["origin"], 16))
            journal = ArchivedJournal(server, archive)
            try:
                # First, so that a deposed master, which has no replicas, is not taken for a loss.
                await journal.confirm()
                await self._witness.check_history(journal)
                await journal.check_archive()
                await self._witness.note(journal.origin, journal.head)
                try:
                    yield journal
                finally:
                    await self._witness.note(journal.origin, journal.head)
            finally:
                await journal.close()

    async def _find_or_create(self, server: Server) -> dict[str, str]:
        facts = await read_facts(server)
        check_usable(server, facts)
        self._witness.check_origin(server, int(facts.get("origin", "0"), 16))
        if "origin" in facts:
            return facts
        if (local := self._settings.folder / JOURNAL_NAME).exists():
            raise CrossbookError(
                f"the journal is {local}, and Redis has none; run `crossbook journal move --to "
                "URL` first, or start an empty one with another --data"
            )
        log.info("starting a new journal at %s", self._address.url)
        await server.calls(
            ("HSETNX", server.keys.journal, "format", FORMAT_VERSION),
            ("HSETNX", server.keys.journal, "origin", f"{new_origin():x}"),
        )
        return await read_facts(server)

    async def _stand_by(self, journal: ArchivedJournal, lease: Lease, seat: Seat) -> State:
        """Follow the leader, and return with the lease."""
        state = await restore_snapshot(journal)
        # After an outage the last leader goes first: it knows best whether Redis has lost anything.
        patient_until = time.monotonic() + (lease.life_s if self._was_following else 0)
        while True:
            await _follow(journal, state)
            if time.monotonic() >= patient_until:
                if await journal.server.try_take(lease, seat.url):
                    self._was_following = False
                    seat.leader_url = None
                    return state
                self._was_following = True
            seat.stand_by(lease.rival_url)
            await asyncio.sleep(FOLLOW_EVERY_S)

    async def _take_over(self, journal: ArchivedJournal, state: State) -> None:
        """The old leader is fenced out by now, so the journal's tail is final."""
        await _follow(journal, state)
        journal.index.hold(*state.take_index())
        await journal.index.write(*journal.index.take_held())
        journal.is_leading = True
        await journal.set_facts("min_replicas", journal.server.min_replicas)
        log.info("leading, with --min-replicas %d", journal.server.min_replicas)

    async def _watch(self, journal: ArchivedJournal) -> None:
        while True:
            await asyncio.sleep(WATCH_EVERY_S)
            await self._witness.note(journal.origin, journal.head)
            await journal.server.check_durable(assume=self._settings.assume_durable)


async def _follow(journal: ArchivedJournal, state: State) -> None:
    await journal.confirm()
    with contextlib.suppress(TrimmedError):
        await catch_up(journal, state)
    if (state.sequence, state.checksum) != journal.head:
        if state.sequence < await journal.trimmed_from_redis():
            raise JournalError("this standby fell behind the trimming of Redis")
        raise DamagedJournalError(
            f"the journal's records end at sequence {state.sequence}, and its head is "
            f"{journal.head.sequence}; restore a backup"
        )
    metrics.FOLLOWED.set(state.sequence)
