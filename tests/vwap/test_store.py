import asyncio
import json
from pathlib import Path

import pytest

from crossbook.errors import CrossbookError
from crossbook.vwap.store import RedisStore
from tests.support.waiting import eventually
from tests.vwap.driver import UNIT, Driver, trade

TRADES, STATE = (f"crossbook:vwap:v1:{{coinbase:BTC-USD}}:3:{part}" for part in ("trades", "state"))
SAMPLE = json.loads((Path(__file__).parents[1] / "samples/vwap-window-v1.json").read_text())
BIG = 2_290_000_001_189_048_101


async def stored(server, feed):
    store = await RedisStore.connect(server.url, "values")
    store.follow(feed.vwap)
    return store.running()


def stored_ids(server):
    return [int(member.split()[0]) for member in server.client.zrange(TRADES, 0, -1)]


def sample_trades():
    return [
        trade(BIG + step, time_s=1_799_000_000)._replace(price=price, size=size)
        for step, price, size in [(2, UNIT // 4, 1), (0, 7 * UNIT, 3 * UNIT), (1, 10**28, UNIT)]
    ]


async def test_the_stored_format_is_the_samples(redis_server):
    feed = Driver(3)
    async with await stored(redis_server, feed):
        feed.stream(*sample_trades())
    members = [member.decode() for member in redis_server.client.zrange(TRADES, 0, -1)]
    assert {TRADES: members, STATE: redis_server.client.get(STATE).decode()} == SAMPLE


async def test_the_sample_opens(redis_server):
    redis_server.client.zadd(TRADES, dict.fromkeys(SAMPLE[TRADES], 0))
    redis_server.client.set(STATE, SAMPLE[STATE])
    restored, direct = Driver(3), Driver(3)
    direct.stream(*sample_trades())
    async with await stored(redis_server, restored):
        assert not restored.vwap.complete
        restored.heartbeat(BIG + 2)
        assert restored.vwap.value() == direct.vwap.value()


async def test_redis_holds_just_the_window_in_order_and_hears_every_value(redis_server):
    listener, feed = redis_server.client.pubsub(), Driver(3)
    listener.subscribe("values")
    listener.get_message(timeout=30)
    async with await stored(redis_server, feed):
        for trade_id in (8, 9, 11, 10, 100):
            feed.stream(trade_id)
            await eventually(lambda: stored_ids(redis_server) == feed.ids)
    heard = [json.loads(listener.get_message(timeout=30)["data"]) for _ in range(5)]
    assert heard == [value.as_json() for value in feed.values]
    assert (heard[3]["vwap"], heard[3]["complete"]) == ("10", True)


async def test_a_gap_survives_a_restart(redis_server):
    before, after = Driver(3), Driver(3)
    async with await stored(redis_server, before):
        before.stream(1, 2, 4)
    async with await stored(redis_server, after):
        after.stream(4)
        assert (after.ids, after.vwap.gap().before_id) == ([1, 2, 4], 4)


async def test_a_window_that_lost_a_trade_in_redis_is_not_trusted(redis_server):
    before, after = Driver(3), Driver(3)
    async with await stored(redis_server, before):
        before.stream(1, 2, 3)
    redis_server.client.zremrangebyrank(TRADES, 1, 1)
    async with await stored(redis_server, after):
        after.stream(4)
        assert (after.ids, after.vwap.complete) == ([1, 3, 4], False)


@pytest.mark.parametrize("outage", ["restart", "flush"])
async def test_the_window_is_written_again_when_redis_comes_back_empty(
    redis_server, outage, caplog
):
    feed = Driver(3)
    async with await stored(redis_server, feed):
        feed.stream(1, 2)
        await eventually(lambda: stored_ids(redis_server) == [1, 2])
        if outage == "flush":
            redis_server.client.flushall()
            feed.stream(3)
        else:
            redis_server.kill()
            feed.stream(3)
            await eventually(lambda: "cannot write to Redis" in caplog.text)
            await asyncio.to_thread(redis_server.start)
            redis_server.client.connection_pool.disconnect()
        await eventually(lambda: stored_ids(redis_server) == [1, 2, 3])


async def test_a_damaged_window_is_named(redis_server):
    redis_server.client.zadd(TRADES, {"nonsense": 0})
    with pytest.raises(CrossbookError, match="are damaged; delete them"):
        async with await stored(redis_server, Driver(3)):
            pass


async def test_a_large_window_is_written_again_in_steps(redis_server):
    feed, key = Driver(12_000), TRADES.replace(":3:", ":12000:")
    async with await stored(redis_server, feed):
        feed.page(*range(1, 12_001))
        await eventually(lambda: redis_server.client.zcard(key) == 12_000)
        redis_server.client.flushall()
        feed.stream(12_001)
    assert [int(member[:20]) for member in redis_server.client.zrange(key, 0, -1)] == feed.ids
    assert redis_server.client.info("commandstats")["cmdstat_zadd"]["calls"] == 3 + 1 + 3
