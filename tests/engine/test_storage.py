"""Syncs, full disks, damage and faults: nothing acknowledged is lost, and nothing is skipped."""

import asyncio
import contextlib
import csv
import io
import json
import re
import resource
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest

from crossbook._core.exchange import Commands, PanickedError, Subscription
from crossbook.engine.errors import (
    DamagedJournalError,
    JournalError,
    OverloadedError,
    UnavailableError,
)
from crossbook.engine.folder import data_folder
from crossbook.engine.journal.interface import scan
from crossbook.engine.journals import open_journal
from crossbook.engine.redis.link import pack
from crossbook.engine.sequencer import CALLS_WAITING_MAX
from crossbook.engine.settings import EngineSettings
from crossbook.engine.tools.audit import rebuild, verify
from crossbook.errors import CrossbookError
from tests.engine.rig import classic, order, running
from tests.support.engine import EngineProcess
from tests.support.processes import CROSSBOOK, crossbook
from tests.support.reference import ROOT
from tests.support.waiting import eventually, wait_until

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's strace or prlimit")


def add_pair(engine):
    engine.post("/v1/pairs", base="btc", quote="usd")


def place(engine, name):
    return engine.http.post("/v1/orders", json=order("ann", "buy", 1, 1, client_order_id=name))


def open_ids(engine):
    orders = engine.get("/v1/users/ann/orders", limit=1000)["orders"]
    return [it["client_order_id"] for it in orders]


def has_recovered(rig, failed):
    with contextlib.suppress(UnavailableError):
        return rig.sequencer is not failed


def traced(folder, log, *options):
    # With -D the engine stays our child, so that signals reach it.
    strace = ["strace", "-D", "-f", "--seccomp-bpf", "-y", "-s", "4096", "-o", log, *options]
    return EngineProcess(folder, program=[*strace, *CROSSBOOK])


@on_linux
def test_an_order_is_written_and_synced_before_it_is_acknowledged(tmp_path):
    log, names = tmp_path / "log", [f"order-{n}-end" for n in range(5)]
    calls = "trace=pwrite64,fsync,fdatasync,write,writev,sendto"
    with traced(tmp_path / "data", log, "-e", calls, "-s", "9000") as engine:
        add_pair(engine)
        for name in names:
            place(engine, name).raise_for_status()
        wait_until(lambda: re.search(rf"socket:.*{names[-1]}", log.read_text()))

    lines = log.read_text().splitlines()
    for name in names:
        written = next(n for n, it in enumerate(lines) if "journal.db-wal" in it and name in it)
        answered = next(n for n, it in enumerate(lines) if "socket:" in it and name in it)
        assert any(re.search(r"sync\(.*journal.db-wal.* = 0", it) for it in lines[written:answered])


@on_linux
def test_a_failed_sync_is_not_acknowledged_and_a_retry_runs_once(tmp_path):
    with EngineProcess(tmp_path / "data") as engine:
        add_pair(engine)
        engine.stop()
    fault = ("-e", "trace=fsync,fdatasync", "-e", "inject=fsync,fdatasync:error=EIO:when=8")
    names = [str(n) for n in range(10)]

    with traced(tmp_path / "data", tmp_path / "log", *fault) as engine:
        statuses = []
        for name in names:
            statuses.append(place(engine, name).status_code)
            wait_until(lambda name=name: place(engine, name).is_success)

        assert statuses.count(503) == 1
        assert "disk I/O error" in engine.service.stderr
        assert open_ids(engine) == names


@on_linux
def test_a_full_disk_stops_acknowledgements_and_loses_nothing(tmp_path):
    def limit_files(size):
        limits = (size, resource.RLIM_INFINITY)
        resource.prlimit(engine.service.process.pid, resource.RLIMIT_FSIZE, limits)

    with EngineProcess(tmp_path) as engine:
        add_pair(engine)
        limit_files(500_000)
        acknowledged = []
        while (reply := place(engine, name := str(len(acknowledged)))).is_success:
            acknowledged.append(name)
        assert reply.status_code == 503
        assert acknowledged

        limit_files(resource.RLIM_INFINITY)
        wait_until(lambda: place(engine, name).is_success)
        engine.kill()
        engine.start()

        assert open_ids(engine) == [*acknowledged, name]


@pytest.mark.parametrize("was_stored", [False, True])
async def test_pub_sub_orders_outlast_a_journal_failure_and_run_once(tmp_path, was_stored):
    async with running(tmp_path) as rig:
        failed = rig.sequencer
        append = failed.journal.append

        async def fail(record):
            if was_stored:
                await append(record)
            raise JournalError("the disk is full")

        failed.journal.append = fail
        pair = json.loads((await rig.state()).classic_pairs())[0]["uuid"]
        message = pack("message", "incoming_orders", classic(pair, "ann", "BID", 1, 1))
        for _ in range(2):
            failed.post(Subscription().feed(message * 3000))
        with pytest.raises(UnavailableError):
            await rig.place("bob", "buy", 1, 1)

        await eventually(lambda: has_recovered(rig, failed))
        await rig.sequencer.drain()
        assert (await rig.state()).open_sums("ann") == {"USD": "6000"}


async def test_an_index_that_cannot_be_written_for_a_snapshot_is_made_again(tmp_path):
    async def fail(postings, receipts):
        raise JournalError("the disk is full")

    async with running(tmp_path) as rig:
        first = await rig.place("ann", "buy", 1, 1, client_order_id="a")
        failed = rig.sequencer
        failed.journal.write_index = fail
        with pytest.raises(UnavailableError):
            await failed.freeze()

        await eventually(lambda: has_recovered(rig, failed))
        assert await rig.place("ann", "buy", 1, 1, client_order_id="a") == first


async def test_giving_up_a_snapshot_does_not_stop_the_sequencer(tmp_path):
    writing, may_finish = asyncio.Event(), asyncio.Event()

    async with running(tmp_path) as rig:
        write_index = rig.sequencer.journal.write_index

        async def write_slowly(*rows):
            writing.set()
            await may_finish.wait()
            await write_index(*rows)

        rig.sequencer.journal.write_index = write_slowly
        first = await rig.place("ann", "buy", 1, 1, client_order_id="a")
        freezing = asyncio.create_task(rig.sequencer.freeze())
        await writing.wait()
        freezing.cancel()
        may_finish.set()

        assert await rig.place("ann", "buy", 1, 1, client_order_id="a") == first


async def test_after_a_panic_the_batch_runs_on_a_rebuilt_state(tmp_path):
    class Broken:
        next_expiry_ns = None

        def apply(self, *arguments):
            raise PanickedError

    async with running(tmp_path) as rig:
        await rig.place("ann", "buy", 100, 1)
        rig.sequencer._state = Broken()

        assert (await rig.place("bob", "sell", 100, 1))["order"]["status"] == "filled"


async def test_a_full_queue_turns_callers_away_at_once(tmp_path):
    async with running(tmp_path) as rig:
        filling = asyncio.create_task(rig.place_all([order("a", "buy", 1, 1)] * CALLS_WAITING_MAX))
        await asyncio.sleep(0)

        with pytest.raises(OverloadedError):
            await rig.sequencer.call(Commands.classic_pair("a", "b"))
        assert len(await filling) == CALLS_WAITING_MAX


@pytest.fixture
def folder(tmp_path):
    """A stopped engine's: three records and a snapshot of them."""

    async def trade():
        async with running(tmp_path / "data") as rig:
            await rig.place("=cmd()", "buy", 100, 5)
            await rig.place('b,"ob', "sell", 100, 2, client_order_id="-1")

    asyncio.run(trade())
    return tmp_path / "data"


def tamper(folder, *statements):
    with contextlib.closing(sqlite3.connect(folder / "journal.db", autocommit=True)) as db:
        db.create_function("flip", 1, lambda data: data[:20] + bytes([data[20] ^ 1]) + data[21:])
        db.executescript(";".join(statements))


NO_SNAPSHOT = "DELETE FROM facts WHERE name = 'snapshot'"
ALL_TRIMMED = ("DELETE FROM records", "INSERT INTO facts VALUES ('trimmed', 6)")


@pytest.mark.parametrize(
    ("statements", "words"),
    [
        ([NO_SNAPSHOT, "UPDATE records SET data = flip(data) WHERE rowid = 3"], "after sequence 1"),
        ([NO_SNAPSHOT, "DELETE FROM records WHERE rowid = 3"], "lacks sequences 2 to 3"),
        (["UPDATE snapshots SET data = flip(data)"], "snapshot at sequence 6 is damaged"),
        (["DELETE FROM snapshots"], "snapshot at sequence 6 is damaged"),
        ([NO_SNAPSHOT, *ALL_TRIMMED], "lacks the snapshot that replaces sequences 1 to 6"),
        (["PRAGMA user_version = 2"], "journal format 2"),
    ],
)
def test_damage_is_named_by_the_engine_and_by_verify(folder, statements, words):
    tamper(folder, *statements)

    for command in (("engine", "--http-port", 0), ("journal", "verify")):
        result = crossbook(*command, "--data", folder)
        assert result.returncode == 1
        assert words in result.stderr.splitlines()[-1]


async def test_an_emptied_journal_is_not_taken_for_a_new_one(folder):
    (folder / "journal.db").write_bytes(b"")

    with pytest.raises(DamagedJournalError, match=r"journal\.db is empty"):
        async with running(folder):
            pass


async def test_a_new_journal_ignores_the_log_of_a_deleted_one(tmp_path):
    async with running(tmp_path) as rig:
        await rig.place("ann", "buy", 1, 1)
        log = (tmp_path / "journal.db-wal").read_bytes()
    (tmp_path / "journal.db").unlink()
    (tmp_path / "journal.db-wal").write_bytes(log)

    async with running(tmp_path) as rig:
        assert (await rig.state()).open_order_count == 0


def test_an_unknown_home_directory_is_a_mistake():
    with pytest.raises(CrossbookError, match="no such home directory"):
        data_folder(Path("~no-such-user/data"), "main")


def test_verify_finds_damage_behind_the_snapshot(folder):
    tamper(folder, "DELETE FROM records WHERE rowid = 6")

    assert "lacks sequences 4 to 6" in crossbook("journal", "verify", "--data", folder).stderr


@pytest.mark.parametrize("fault", ["DELETE FROM receipts", "UPDATE receipts SET data = flip(data)"])
async def test_verify_finds_a_lost_answer_and_rebuild_restores_it(folder, fault):
    tamper(folder, fault)

    async with open_journal(EngineSettings(folder=folder), write=True) as journal:
        with pytest.raises(DamagedJournalError, match="answer to the command at sequence 6"):
            await verify(journal)
        await rebuild(journal)
        await verify(journal)


async def test_a_long_scan_can_be_interrupted(folder):
    async def read_all(journal):
        return [record async for record in scan(journal, 0)]

    async with open_journal(EngineSettings(folder=folder)) as journal:
        reading = asyncio.create_task(read_all(journal))
        await asyncio.sleep(0)

        assert reading.cancel()


def test_an_export_of_trimmed_trades_is_an_error_even_if_no_record_is_left(folder):
    tamper(folder, *ALL_TRIMMED)

    result = crossbook("journal", "export", "--after", 0, "--data", folder)

    assert result.returncode == 1
    assert "history starts after sequence 6" in result.stderr


async def test_snapshots_that_were_cut_short_do_not_pile_up(folder):
    async with open_journal(EngineSettings(folder=folder), write=True) as journal:
        for sequence in range(7, 12):
            saving = asyncio.create_task(journal.save_snapshot(sequence, bytes(3 << 20)))
            query = f"SELECT 1 FROM snapshots WHERE sequence = {sequence}"
            while not journal._rows(query):
                await asyncio.sleep(0)
            saving.cancel()

        assert journal._rows("SELECT DISTINCT sequence FROM snapshots") == [(6,), (11,)]


def test_rebuild_replaces_a_damaged_snapshot(folder):
    tamper(folder, "UPDATE snapshots SET data = flip(data)")

    crossbook("journal", "rebuild", "--data", folder, check=True)

    assert "1 open orders" in crossbook("journal", "verify", "--data", folder).stdout


def test_verify_export_and_backup_work_beside_a_running_engine(folder, tmp_path):
    with EngineProcess(folder) as engine:
        engine.post("/v1/orders", **order("cy", "sell", 100, 1))
        events = engine.get("/v1/events")["events"]
        verified, table, lines, _ = (
            crossbook("journal", *command, "--data", folder, check=True).stdout
            for command in (
                ["verify"],
                ["export"],
                ["export", "--format", "jsonl"],
                ["backup", tmp_path / "copy"],
            )
        )

    assert verified == "sound: 4 records, sequences 1 to 9, 1 open orders\n"
    trades = [event for event in events if event["event"] == "trade"]
    assert [json.loads(line) for line in lines.splitlines()] == trades
    columns = ("quantity", "buyer_user_id", "seller_user_id", "seller_client_order_id")
    assert [[row[name] for name in columns] for row in csv.DictReader(io.StringIO(table))] == [
        ["2", "'=cmd()", 'b,"ob', "'-1"],
        ["1", "'=cmd()", "cy", ""],
    ]
    with EngineProcess(tmp_path / "copy") as restored:
        assert restored.get("/v1/events")["events"] == events
    assert (
        "already holds"
        in crossbook("journal", "backup", tmp_path / "copy", "--data", folder).stderr
    )


async def test_a_format_1_journal_left_by_a_crash_opens_whole(tmp_path):
    sample = ROOT / "tests/samples/journal-1"
    shutil.copy(sample / "journal.db", tmp_path)
    expected = json.loads((sample / "expected.json").read_text())

    crossbook("journal", "verify", "--data", tmp_path, check=True)
    async with running(tmp_path) as rig:
        state = await rig.state()
        assert await rig.events() == expected["events"]
        assert [json.loads(it) for it in state.open_orders("ann")] == expected["open_orders"]
        assert [it for it, _ in (await rig.history.fills("ann", None, 99))[1]] == expected["fills"]
