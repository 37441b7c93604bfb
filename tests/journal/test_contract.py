"""What the engine asks of a journal, of each store alike."""

import contextlib
import os

import pytest

from crossbook._core.exchange import RECEIPT_LIFE_NS, Commands, State
from crossbook.engine.errors import TrimmedError
from crossbook.engine.failover.standby import RedisStore
from crossbook.engine.journal.interface import read_records, scan
from crossbook.engine.journal.sqlite import SqliteJournal
from crossbook.engine.settings import EngineSettings
from crossbook.engine.terms import Seat, SqliteStore
from tests.support.redis_server import DURABLE, RedisServer

NOW_NS = 1_800_000_000 * 10**9


@pytest.fixture(params=["sqlite", "redis"])
def reopen(request, tmp_path):
    """Opens the same journal each time, as an engine that has just started would."""
    with contextlib.ExitStack() as stack:
        url = None
        if request.param == "redis":
            url = stack.enter_context(RedisServer(tmp_path / "redis", *DURABLE)).url
        settings = EngineSettings(folder=tmp_path, journal_url=url, lease_ms=60_000)
        yield lambda: (RedisStore(settings) if url else SqliteStore(tmp_path)).term(Seat())


async def append(term, *event_counts):
    """A record for each count. Returns their data."""
    stored = []
    for count in event_counts:
        commands = Commands()
        for number in range(count):
            commands.absorb(Commands.classic_pair(f"coin{term.state.sequence + number}", "usd"))
        record = term.state.apply(commands, NOW_NS, []).record
        await term.journal.append(record)
        stored.append(record.data)
    return stored


async def test_a_new_journal_is_empty_and_keeps_its_name(reopen):
    async with reopen() as term:
        journal, origin = term.journal, term.journal.origin
        assert await journal.read(0, 1) == []
        assert await journal.load_snapshot() is None
        assert (await journal.trimmed_through(), await journal.load_published()) == (0, 0)
        assert await journal.postings(b"key", 1, 1) == await journal.receipts([b"key"]) == []
        await journal.save_published(2**53 - 1)
    async with reopen() as term:
        assert (term.journal.origin, await term.journal.load_published()) == (origin, 2**53 - 1)


async def test_a_read_starts_at_the_record_that_holds_the_next_event(reopen):
    async with reopen() as term:
        stored = await append(term, 1, 300, 1, 2)
    async with reopen() as term:
        assert term.state.sequence == 304
        for after, start in {0: 0, 1: 1, 300: 1, 301: 2, 303: 3, 304: 4, 999: 4}.items():
            assert await term.journal.read(after, 1 << 20) == stored[start:]
            assert await term.journal.read(after, 1) == stored[start : start + 1]


async def test_a_trim_removes_whole_records_and_their_postings_for_good(reopen):
    async with reopen() as term:
        journal, stored = term.journal, await append(term, 2, 2, 2)
        await journal.write_index([(b"k", 2, b"a"), (b"k", 4, b"b"), (b"k", 5, b"c")], [])
        await journal.save_snapshot(6, term.state.freeze().encode())
        await journal.trim(4)
        await journal.trim(2)
    async with reopen() as term:
        assert await term.journal.trimmed_through() == 4
        assert [record.data async for record in scan(term.journal, 4)] == stored[2:]
        assert await term.journal.postings(b"k", 99, 9) == [b"c"]
        with pytest.raises(TrimmedError):
            await read_records(term.journal, 3)
        await term.journal.trim(6)
    async with reopen() as term:
        assert await term.journal.read(6, 1) == []
        assert await append(term, 1) == await term.journal.read(6, 1)


async def test_a_snapshot_replaces_the_last_whatever_its_size(reopen):
    async with reopen() as term:
        await append(term, 1, 1, 1)
        for sequence, size in enumerate([(3 << 20) + 1, 1 << 20, 1], 1):
            await term.journal.save_snapshot(sequence, snapshot := os.urandom(size))
            assert await term.journal.load_snapshot() == (sequence, snapshot)


async def test_postings_come_newest_first_from_the_row_that_reaches_the_bound(reopen):
    rows = [(b"f", at, b"%d" % at) for at in (10, 20, 300, 2**53 - 1)]
    async with reopen() as term:
        journal = term.journal
        await journal.write_index([*rows, (b"f\0", 15, b"other"), (b"", 15, b"other")], [])
        await journal.write_index([(b"f", 20, b"again")], [])

        assert await journal.postings(b"f", 1, 9) == [b"10"]
        assert await journal.postings(b"f", 20, 9) == [b"again", b"10"]
        assert await journal.postings(b"f", 21, 2) == [b"300", b"again"]
        assert await journal.postings(b"f", 2**53, 1) == [rows[-1][2]]


async def test_receipts_last_a_day_and_outlast_a_trim(reopen):
    old = [(b"old%d" % n, NOW_NS, b"%d" % n) for n in range(3000)]
    keys = [key for key, _, _ in old]
    async with reopen() as term:
        await term.journal.write_index([], old)
        await term.journal.trim(0)
        await term.journal.write_index([], [(b"new", NOW_NS + RECEIPT_LIFE_NS, b"new")])
    async with reopen() as term:
        assert len(await term.journal.receipts([*keys, b"missing"])) == 3000
        later = [(b"later%d" % n, NOW_NS + RECEIPT_LIFE_NS + 10**6, b"") for n in range(1500)]
        await term.journal.write_index([], later)
        assert await term.journal.receipts([*keys, b"new"]) == [b"new"]


async def test_a_copy_is_a_sqlite_journal_with_the_same_contents(reopen, tmp_path):
    async with reopen() as term:
        journal, stored = term.journal, await append(term, 2000, 1)
        postings = [(b"k%d" % (n % 2), 1 + n // 2, b"%d" % n) for n in range(3000)]
        receipts = [(b"r%d" % n, NOW_NS, stored[1]) for n in range(2500)]
        await journal.write_index(postings, receipts)
        await journal.save_snapshot(2001, snapshot := term.state.freeze().encode())
        await journal.save_published(7)
        journal.check_file()
        await journal.copy_to(tmp_path / "copy.db")

    copy = SqliteJournal(tmp_path / "copy.db")
    assert (copy.origin, await copy.read(0, 1 << 30)) == (journal.origin, stored)
    assert State.restore((await copy.load_snapshot())[1]).freeze().encode() == snapshot
    assert await copy.postings(b"k0", 9999, 9999) == [row[2] for row in postings[-2::-2]]
    assert len(await copy.receipts([key for key, _, _ in receipts])) == 2500
    assert await copy.load_published() == 7
    await copy.close()
