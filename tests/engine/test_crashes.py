"""Kills with orders in flight. `CRASH_KILLS=500 CRASH_SEED=2 pytest -s …` makes a long run."""

import asyncio
import os
import random
import time

import pytest

from crossbook.engine.journal.sqlite import SqliteJournal
from tests.support.crash import Traders, replayed_events
from tests.support.engine import EngineProcess
from tests.support.waiting import wait_until

KILLS = int(os.environ.get("CRASH_KILLS", 5))
SEED = int(os.environ.get("CRASH_SEED", 1))


@pytest.mark.timeout(120 + 20 * KILLS)
def test_no_acknowledged_order_is_lost_or_doubled(tmp_path, redis_server):
    draw, restarts = random.Random(SEED), 0
    with EngineProcess(tmp_path / "data", "--redis", redis_server.url) as engine:
        with Traders([engine.url], redis_server.client, seed=SEED) as traders:
            for kill in range(KILLS):
                traders.wait_for_progress()
                if kill == 1 or draw.random() < 0.2:
                    redis_server.kill()
                    time.sleep(draw.random() * 0.1)
                    redis_server.start()
                    restarts += 1
                time.sleep(draw.random() * 0.1)
                wait_until(lambda: traders.in_flight)
                engine.kill()
                engine.start()

        journal = SqliteJournal(engine.folder / "journal.db", read_only=True)
        traders.audit(asyncio.run(replayed_events(journal)))
        asyncio.run(journal.close())
    assert traders.retries >= KILLS
    print(f"{KILLS} kills, {restarts} Redis restarts, {len(traders.sent)} orders")
