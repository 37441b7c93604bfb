"""Look-ups into the history, and its retention."""

import gc
import json
import random
import time
import weakref
from unittest.mock import AsyncMock

import pytest

from crossbook._core.exchange import RECEIPT_LIFE_NS
from crossbook.engine.errors import TrimmedError
from crossbook.engine.tools.audit import verify
from tests.engine.rig import order, running
from tests.support.waiting import eventually


def random_orders(draw, count):
    return [
        order(
            draw.choice(["ann", "bob", "cy"]),
            draw.choice(["buy", "sell"]),
            draw.randint(98, 102),
            draw.randint(1, 5),
        )
        for _ in range(count)
    ]


async def every_page(look_up, key, size):
    found, before = [], None
    while page := (await look_up(key, before, size))[1]:
        found += [sequence for sequence, _ in page]
        before = found[-1]
    return found


async def test_look_ups_agree_with_a_scan_wherever_the_index_is(tmp_path):
    draw = random.Random(1)
    for _ in range(2):
        async with running(tmp_path) as rig:
            await rig.place_all(random_orders(draw, 1500))
            # Many small rows in storage, as frequent snapshots leave.
            for _ in range(40):
                await rig.place_all(random_orders(draw, 8))
                await rig.sequencer.freeze()

    async with running(tmp_path) as rig:
        await rig.place_all(random_orders(draw, 200))
        events = await rig.events()
        trades = [event for event in reversed(events) if event["event"] == "trade"]
        fills = [it for it in trades if "ann" in (it["buyer"]["user_id"], it["seller"]["user_id"])]

        for size in (97, 1000):
            found = await every_page(rig.history.trades, "btc-usd", size)
            assert found == [trade["sequence"] for trade in trades]
            found = await every_page(rig.history.fills, "ann", size)
            assert found == [trade["sequence"] for trade in fills]
        closings = [event for event in events if event["event"] == "order_closed"]
        for closed in draw.sample(closings, 100):
            status = json.loads((await rig.history.order(closed["order_id"]))[1])
            assert (status["order_id"], status["status"]) == (closed["order_id"], closed["reason"])


async def test_the_pages_of_an_old_record_cost_one_read(tmp_path):
    async with running(tmp_path) as rig:
        await rig.place_all([order("ann", "buy", 100, 1)] * 500)

    async with running(tmp_path) as rig:
        journal = rig.sequencer.journal
        journal.read = AsyncMock(wraps=journal.read)
        pages = [await rig.history.events(after, 100) for after in range(1, 1001, 100)]

        assert [sequence for page in pages for sequence, _ in page] == list(range(2, 1002))
        assert journal.read.call_count == 1


@pytest.mark.parametrize("order_id", ["", "nonsense", "00000000-0000-4000-8000-000000000002"])
async def test_an_order_that_never_was_is_not_found(tmp_path, order_id):
    async with running(tmp_path) as rig:
        await rig.place("ann", "buy", 100, 1)
        assert await rig.history.order(order_id) == (3, None)


async def test_retention_trims_only_old_history_and_keeps_open_orders(tmp_path, monkeypatch):
    with monkeypatch.context() as past:
        past.setattr(time, "time_ns", lambda: int(time.time() * 1e9) - 2 * RECEIPT_LIFE_NS)
        async with running(tmp_path) as rig:
            await rig.place("ann", "buy", 100, 5)
            old = await rig.place("bob", "sell", 100, 1)
    async with running(tmp_path) as rig:
        new = await rig.place("bob", "sell", 100, 1)
        assert len(await rig.events()) == new["sequence"]

    async with running(tmp_path, retention_ns=RECEIPT_LIFE_NS) as rig:
        journal = rig.sequencer.journal
        await eventually(lambda: journal._rows("SELECT count(*) FROM records") == [(1,)])

        with pytest.raises(TrimmedError, match=f"after sequence {old['sequence']}"):
            await rig.events()
        assert (await rig.events(old["sequence"]))[-1]["sequence"] == new["sequence"]
        assert await every_page(rig.history.fills, "bob", 10) == [new["fills"][0]["sequence"]]
        assert (await verify(journal)).open_orders == 1


async def test_an_engine_that_no_longer_serves_lets_its_history_go(tmp_path, redis_server):
    async with running(tmp_path / "data", redis_url=redis_server.url) as rig:
        history = weakref.ref(rig.history)
    gc.collect()
    assert history() is None
