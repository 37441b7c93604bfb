"""The command stream and the event stream."""

import json
import shutil
import time

import pytest

from crossbook.errors import CrossbookError
from tests.engine.rig import COMMANDS, EVENTS, order, running
from tests.support.waiting import eventually


def send(redis_server, **command):
    redis_server.client.xadd(COMMANDS, {"command": json.dumps({"action": "place"} | command)})


def stream(redis_server):
    return [json.loads(fields[b"event"]) for _, fields in redis_server.client.xrange(EVENTS)]


async def test_orders_sent_while_the_engine_is_down_run_once(tmp_path, redis_server):
    async with running(tmp_path / "data"):
        pass
    for price in (1, 2):
        send(redis_server, **order("ann", "buy", price, 1))

    for _ in range(2):
        async with running(tmp_path / "data", redis_url=redis_server.url) as rig:
            await eventually(lambda: redis_server.client.xlen(COMMANDS) == 0)
            assert (await rig.state()).open_order_count == 2
            events = await rig.events()
        assert stream(redis_server) == events


async def test_every_entry_is_answered_by_an_event_with_its_id(tmp_path, redis_server):
    placed = order("ann", "buy", 100, 1, client_order_id="a")
    async with running(tmp_path / "data", redis_url=redis_server.url):
        send(redis_server, **placed)
        send(redis_server, **placed)
        send(redis_server, **placed | {"price": "99"})
        send(redis_server, **placed | {"price": 99, "client_order_id": "b"})
        send(redis_server, action="add_pair", base="a", quote="b", request_id="c")
        redis_server.client.xadd(COMMANDS, {"order": "misfiled"})
        await eventually(lambda: len(stream(redis_server)) == 8)

    _, accepted, _, repeated, *rejected = stream(redis_server)
    assert (accepted["event"], accepted["client_order_id"]) == ("order_accepted", "a")
    assert (repeated["client_order_id"], repeated["first_sequence"]) == ("a", accepted["sequence"])
    assert [(it["reason"], it.get("client_order_id", it.get("request_id"))) for it in rejected] == [
        ("id_reused", "a"),
        ("malformed", "b"),
        ("malformed", "c"),
        ("malformed", None),
    ]
    assert "misfiled" in rejected[-1]["input"]


async def test_the_event_stream_is_bounded_and_is_refilled_if_redis_loses_it(
    tmp_path, redis_server
):
    def sequences():
        return [event["sequence"] for event in stream(redis_server)]

    async with running(tmp_path / "data", redis_url=redis_server.url, stream_length=500) as rig:
        await rig.place_all([order("ann", "buy", 100, 1)] * 3000)
        await eventually(lambda: sequences()[-1:] == [6001])
        assert 500 <= len(sequences()) <= 600

        redis_server.kill()
        redis_server.start()

        await eventually(lambda: sequences() == list(range(5502, 6002)))


async def test_a_consumer_may_delete_the_events_that_it_has_read(tmp_path, redis_server):
    async with running(tmp_path / "data", redis_url=redis_server.url) as rig:
        await rig.place("ann", "buy", 100, 1)
    redis_server.client.xtrim(EVENTS, maxlen=0, approximate=False)

    async with running(tmp_path / "data", redis_url=redis_server.url):
        send(redis_server, **order("ann", "buy", 100, 1))
        await eventually(lambda: len(stream(redis_server)) == 2)

    assert [event["sequence"] for event in stream(redis_server)] == [4, 5]


async def test_a_backup_that_has_outrun_redis_does_not_fork_the_stream(tmp_path, redis_server):
    async with running(tmp_path / "data"):
        pass
    shutil.copytree(tmp_path / "data", tmp_path / "backup")
    async with running(tmp_path / "data", redis_url=redis_server.url) as rig:
        await rig.place("ann", "buy", 100, 1)
    published = stream(redis_server)
    async with running(tmp_path / "backup") as rig:
        await rig.place_all([order("ann", "buy", 100, 1)] * 2)

    with pytest.raises(CrossbookError, match="event 3 in Redis is not this journal's"):
        async with running(tmp_path / "backup", redis_url=redis_server.url):
            pass
    assert stream(redis_server) == published


async def test_commands_run_on_a_new_redis_whose_clock_is_behind(tmp_path, redis_server):
    command = json.dumps({"action": "place"} | order("ann", "buy", 100, 1))
    tomorrow_ms = int(time.time() + 86_400) * 1000
    async with running(tmp_path / "data", redis_url=redis_server.url):
        redis_server.client.xadd(COMMANDS, {"command": command}, id=tomorrow_ms)
        await eventually(lambda: len(stream(redis_server)) == 3)
    redis_server.client.flushall()

    async with running(tmp_path / "data", redis_url=redis_server.url):
        await eventually(lambda: redis_server.client.exists(COMMANDS))
        redis_server.client.xadd(COMMANDS, {"command": command})
        await eventually(lambda: len(stream(redis_server)) == 5)


async def test_each_reason_for_having_no_redis_is_logged(tmp_path, redis_server, caplog):
    redis_server.kill()
    async with running(tmp_path / "data", redis_url=f"{redis_server.url}/99"):
        redis_server.start()

        await eventually(lambda: "DB index is out of range" in caplog.text)


async def test_a_copy_of_a_journal_cannot_join_as_another_shard(tmp_path, redis_server):
    async with running(tmp_path / "data"):
        pass
    shutil.copytree(tmp_path / "data", tmp_path / "copy")

    async with running(tmp_path / "data", redis_url=redis_server.url):
        with pytest.raises(CrossbookError, match="this journal belongs to shard main"):
            async with running(tmp_path / "copy", redis_url=redis_server.url, shard="eu"):
                pass
