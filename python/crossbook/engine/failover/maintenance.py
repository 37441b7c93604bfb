"""Opening a journal in Redis for a command, and moving one in or out."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import AsyncIterator

from crossbook.engine.errors import DamagedJournalError
from crossbook.engine.failover.archive import Archive, ArchivedJournal, archive_path
from crossbook.engine.failover.copying import SqliteCopy, copy_journal
from crossbook.engine.failover.journal import (
    FORMAT_VERSION,
    Head,
    RedisJournal,
    check_usable,
    choose_min_replicas,
    read_facts,
)
from crossbook.engine.failover.server import Server, open_server
from crossbook.engine.failover.witness import Witness
from crossbook.engine.folder import JOURNAL_NAME, find_journal, make_folder, occupy, sync_folder
from crossbook.engine.journal.interface import Journal, read_records, scan
from crossbook.engine.recovery import replay, restore_snapshot
from crossbook.engine.redis.address import address_of
from crossbook.engine.redis.lease import Lease
from crossbook.engine.settings import EngineSettings
from crossbook.engine.tools.backup import back_up
from crossbook.errors import CrossbookError

LEASE_MS = 30_000
"""A command can be busy for longer than an engine, and nobody is waiting to replace it."""


@contextlib.asynccontextmanager
async def open_redis_journal(
    settings: EngineSettings, *, write: bool
) -> AsyncIterator[RedisJournal]:
    """The journal as it is now, with the folder's archive if it has one."""
    async with _open_server(settings) as server, contextlib.AsyncExitStack() as stack:
        facts = await read_facts(server)
        check_usable(server, facts)
        if "origin" not in facts:
            raise CrossbookError(
                f"Redis at {server.address.url} holds no journal of shard {settings.shard}; "
                "check --journal and --shard"
            )
        origin = int(facts["origin"], 16)
        journal = RedisJournal(server, origin)
        if archive_path(settings.folder, origin).exists():
            journal = archived = ArchivedJournal(server, Archive.open(settings.folder, origin))
            stack.push_async_callback(archived.close)
            await archived.check_archive()
        await choose_min_replicas(server, facts, settings.min_replicas)
        if write:
            await stack.enter_async_context(_alone(server, settings))
            journal.is_leading = True
        await journal.confirm()
        yield journal


async def move_to_redis(settings: EngineSettings) -> int:
    """Move the folder's journal. Its older history goes to the folder's archive."""
    path = find_journal(settings.folder)
    async with _open_server(settings) as server, contextlib.AsyncExitStack() as stack:
        stack.enter_context(occupy(settings.folder))
        await server.check_durable(assume=settings.assume_durable)
        await choose_min_replicas(server, {}, settings.min_replicas)
        await _check_vacant(server)
        await stack.enter_async_context(_alone(server, settings))
        await _check_vacant(server)
        source = SqliteCopy(path)
        try:
            head = await _copy_in(source, server, settings)
        finally:
            await source.close()
        # From here no engine starts on the file, and until the next step none starts on Redis.
        witness = Witness(settings.folder, server.address.url, settings.shard)
        await witness.note(source.origin, head)
        facts = ("format", FORMAT_VERSION, "origin", f"{source.origin:x}", "halted", "")
        await server.commit(*server.fenced("HSET", server.keys.journal, *facts))
        path.rename(path.with_suffix(".db.moved"))
        sync_folder(settings.folder)
    return head.sequence


async def move_to_sqlite(settings: EngineSettings) -> int:
    """Move the journal, with the folder's archive, into the folder."""
    if (settings.folder / JOURNAL_NAME).exists():
        raise CrossbookError(f"{settings.folder} already holds a journal; name another with --data")
    make_folder(settings.folder)
    async with open_redis_journal(settings, write=True) as journal:
        server = journal.server
        witness = Witness(settings.folder, server.address.url, settings.shard)
        await witness.check_history(journal)
        # While this file is there, no engine starts on the copy.
        await witness.note(journal.origin, journal.head)
        sequence = await back_up(journal, settings.folder)
        await _erase(journal, f"it was moved to {settings.folder / JOURNAL_NAME}")
        witness.path(journal.origin).unlink()
        sync_folder(settings.folder)
    return sequence


async def _copy_in(source: SqliteCopy, server: Server, settings: EngineSettings) -> Head:
    """Leave in Redis about as much history as a running engine would."""
    head = await _replayed_head(source)
    covered = (await source.load_snapshot() or (0,))[0]
    after = await source.trimmed_through()
    if (wanted := covered - settings.snapshot_events) > after:
        [record, *_] = await read_records(source, wanted, 1)
        after = record.first_sequence - 1
    archive = Archive.open(settings.folder, source.origin)
    try:
        await archive.extend(source, covered)
    finally:
        await archive.close()
    target = RedisJournal(server, source.origin)
    await _erase(target, "it is being moved in; if that has stopped, run the move again")
    await copy_journal(source, target, after)
    await target.set_facts("head", str(head))
    target.head = head
    if await _replayed_head(target) != head:
        raise DamagedJournalError("the copy in Redis differs from the journal; run the move again")
    return head


async def _replayed_head(journal: Journal) -> Head:
    state = await restore_snapshot(journal)
    async for record in scan(journal, state.sequence):
        replay(state, record)
        if state.index_is_full:
            state.take_index()
    return Head(state.sequence, state.checksum)


async def _erase(journal: RedisJournal, cause: str) -> None:
    """Leave only a note of why there is no journal, so that no engine starts an empty one."""
    server, key = journal.server, journal.server.keys.journal
    await server.commit(*server.fenced("HSET", key, "halted", cause))
    if names := [name for name in await read_facts(server) if name != "halted"]:
        await server.call(*server.fenced("HDEL", key, *names))
    await server.calls(*(server.fenced("UNLINK", key) for key in journal.data_keys))


async def _check_vacant(server: Server) -> None:
    if "origin" in await read_facts(server):
        raise CrossbookError(
            f"Redis at {server.address.url} already holds a journal for this shard; use another "
            f"--shard, or, to give that journal up, delete the keys {server.keys.prefix}*"
        )


def _open_server(settings: EngineSettings) -> contextlib.AbstractAsyncContextManager[Server]:
    assert settings.journal_url
    return open_server(address_of(settings.journal_url), settings.shard)


@contextlib.asynccontextmanager
async def _alone(server: Server, settings: EngineSettings) -> AsyncIterator[None]:
    """Hold the lease. Outwait a dead engine, and give up on a live one."""
    lease = Lease(server.keys, f"command-{secrets.token_hex(8)}", LEASE_MS)
    deadline = time.monotonic() + 2 * settings.lease_ms / 1000
    while not await server.try_take(lease, None):
        if time.monotonic() > deadline:
            raise CrossbookError(f"an engine holds {lease.key}; stop it and its standbys first")
        await asyncio.sleep(0.05)
    try:
        async with server.holding(lease, None):
            yield
    except CrossbookError:
        await server.release(lease)
        raise
