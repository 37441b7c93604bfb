import asyncio
import json
import shutil
from functools import partial

import pytest

from crossbook.engine.errors import DamagedJournalError
from crossbook.engine.failover.maintenance import move_to_redis, move_to_sqlite
from crossbook.engine.journals import open_journal
from crossbook.engine.settings import EngineSettings
from crossbook.engine.tools import audit
from crossbook.engine.tools.backup import back_up
from crossbook.errors import CrossbookError
from tests.failover.rig import JOURNAL, Member, fact, refusal
from tests.support.processes import crossbook
from tests.support.reference import ROOT


async def trade(member, name, count=10):
    """Returns the first answer."""
    answers = [
        await member.place(user, side, 100, 1, client_order_id=f"{name}{number}")
        for number in range(count)
        for user, side in (("ann", "sell"), ("bob", "buy"))
    ]
    return answers[0]


async def everything(member):
    return await member.events(), await member.history.fills("ann", None, 999)


async def test_a_journal_moves_to_redis_and_back_with_its_history_and_receipts(tmp_path, durable):
    folder = tmp_path / "data"
    settings = EngineSettings(folder=folder, journal_url=durable.url, snapshot_events=20)
    async with Member(folder, redis_url=durable.url) as local:
        await local.add_pair()
        first, before = await trade(local, "a"), await everything(local)
        with pytest.raises(CrossbookError, match="another engine is using"):
            await move_to_redis(settings)

    assert await move_to_redis(settings) == len(before[0])
    assert fact(durable, "trimmed") > 0
    assert "--journal" in await refusal(folder)
    async with Member(folder, durable.url, redis_url=durable.url) as remote:
        assert await everything(remote) == before
        assert await trade(remote, "a", 1) == first
        second, before = await trade(remote, "b"), await everything(remote)
        with pytest.raises(CrossbookError, match="stop it and its standbys"):
            await move_to_sqlite(EngineSettings(folder=folder, journal_url=durable.url, lease_ms=1))

    assert await move_to_sqlite(settings) == len(before[0])
    assert durable.client.keys(f"{JOURNAL}:*") == []
    assert "it was moved to" in await refusal(tmp_path / "standby", durable.url)
    async with Member(folder, redis_url=durable.url) as local:
        assert await everything(local) == before
        assert [await trade(local, name, 1) for name in "ab"] == [first, second]
    assert durable.client.xlen("crossbook:{main}:events") == len(before[0])


async def test_a_move_replaces_no_journal(tmp_path, durable):
    async with Member(tmp_path / "remote", durable.url), Member(tmp_path / "local"):
        pass
    settings = EngineSettings(folder=tmp_path / "local", journal_url=durable.url)
    for move in (move_to_redis, move_to_sqlite):
        with pytest.raises(CrossbookError, match="already holds a journal"):
            await move(settings)
    async with (
        Member(tmp_path / "remote", durable.url) as remote,
        Member(tmp_path / "local") as local,
    ):
        assert remote.is_serving
        assert local.is_serving


async def test_a_backup_from_beside_a_running_engine_opens_as_a_folder(tmp_path, durable):
    async with Member(tmp_path / "data", durable.url) as remote:
        await remote.add_pair()
        first, before = await trade(remote, "a"), await everything(remote)
        async with open_journal(remote.engine.settings) as journal:
            await trade(remote, "b")
            await remote.sequencer.freeze()
            await back_up(journal, tmp_path / "backup")
    async with Member(tmp_path / "backup") as restored:
        assert await everything(restored) == before
        assert await trade(restored, "a", 1) == first
        # Its receipt was in Redis by the time of the copy, and its order was not in the copy.
        await trade(restored, "b", 1)
        assert restored.sequencer.sequence > len(before[0])


async def test_damage_in_redis_is_named_and_a_snapshot_can_be_rebuilt(tmp_path, durable):
    async with Member(tmp_path / "data", durable.url) as remote:
        await remote.add_pair()
        await trade(remote, "a")
    settings = remote.engine.settings
    durable.client.hset(f"{JOURNAL}:snapshot", mapping={"sequence": 1, "parts": 1, "0": "edited"})
    assert "snapshot at sequence 1 is damaged" in await refusal(settings.folder, durable.url)
    async with open_journal(settings, write=True) as journal:
        await audit.rebuild(journal)
        await audit.verify(journal)

    durable.client.xdel(f"{JOURNAL}:records", durable.client.xrange(f"{JOURNAL}:records")[3][0])
    async with open_journal(settings) as journal:
        with pytest.raises(DamagedJournalError, match="lacks sequences"):
            await audit.verify(journal)


async def test_the_commands_take_a_journal_in_redis(tmp_path, durable):
    async with Member(tmp_path / "data") as local:
        await local.add_pair()
        await trade(local, "a", 3)
    run = partial(
        asyncio.to_thread, crossbook, "journal", env={"CROSSBOOK_DATA": str(tmp_path / "data")}
    )

    assert "either --to" in (await run("move")).stderr
    assert "start the engine with --journal" in (await run("move", "--to", durable.url)).stdout
    assert len((await run("export", "--journal", durable.url)).stdout.splitlines()) == 4
    assert "without --journal" in (await run("move", "--from", durable.url)).stdout


async def test_a_format_1_journal_and_folder_open_whole(tmp_path, durable):
    sample = ROOT / "tests/samples/redis-journal-1"
    stored = json.loads((sample / "redis.json").read_text())
    for key, dump in stored["keys"].items():
        durable.client.restore(key, 0, bytes.fromhex(dump))
    shutil.copytree(sample / "folder", tmp_path / "data")

    async with Member(tmp_path / "data", durable.url, shard="main") as member:
        events, (_, fills) = await everything(await member.serving())
        assert events == stored["events"]
        assert [sequence for sequence, _ in fills] == stored["fills"]
        assert await trade(member, "a", 1) == stored["first_answer"]
        assert (await member.shards.describe())["pairs"] == {"BTC-USD": "main"}
