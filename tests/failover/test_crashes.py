"""Failovers with orders in flight. `FAILOVERS=200 pytest -s -k leader …` makes a long run."""

import asyncio
import itertools
import os
import random
import signal
import time
from collections import Counter

import pytest

from crossbook.engine.journals import open_journal
from crossbook.engine.settings import EngineSettings
from tests.failover.layouts import Cluster, Engines, Proxy, Sentinels
from tests.support.crash import Traders, replayed_events
from tests.support.redis_server import DURABLE, RedisServer
from tests.support.waiting import wait_until

FAILOVERS = int(os.environ.get("FAILOVERS", 4))
SEED = int(os.environ.get("CRASH_SEED", 1))
FAULTS = ["kill", "pause", "cut", "stop"]


def audit(traders, folder, url, shard="main"):
    async def replay():
        settings = EngineSettings(folder=folder, shard=shard, journal_url=url)
        async with open_journal(settings) as journal:
            return await replayed_events(journal)

    traders.audit(asyncio.run(replay()))


def fail_over(engines, fault, proxies=None):
    """Do `fault` to the leader until another leads, then undo it."""
    leader = engines.leader()
    process, proxy = leader.service.process, proxies and proxies[engines.all.index(leader)]
    do, undo = {
        "kill": (leader.kill, lambda: engines.restart(leader)),
        "stop": (leader.stop, lambda: engines.restart(leader)),
        "pause": (
            lambda: process.send_signal(signal.SIGSTOP),
            lambda: process.send_signal(signal.SIGCONT),
        ),
        "cut": (lambda: proxy.cut(), lambda: proxy.mend()),
    }[fault]
    assert do() in (None, 0)
    engines.leader(among=engines.others(leader))
    undo()


@pytest.mark.timeout(150 + 20 * FAILOVERS)
def test_a_leader_that_is_killed_paused_cut_off_or_stopped_loses_nothing(tmp_path):
    draw, faults = random.Random(SEED), Counter()
    with (
        RedisServer(tmp_path / "redis", *DURABLE) as server,
        Proxy(server.port) as one,
        Proxy(server.port) as two,
        # Often enough that history is archived and trimmed along the way.
        Engines(tmp_path, [one.url, two.url], "--snapshot-events", 2000) as engines,
    ):
        with Traders(engines.urls, server.client, seed=SEED, pause_s=0.005) as traders:
            for fault in itertools.islice(itertools.cycle(FAULTS), FAILOVERS):
                traders.wait_for_progress()
                if draw.random() < 0.3:
                    draw.choice([one, two]).reset()
                    traders.wait_for_progress()
                time.sleep(draw.random() * 0.1)
                wait_until(lambda: traders.in_flight)
                fail_over(engines, fault, [one, two])
                faults[fault] += 1
            traders.wait_for_progress()
        audit(traders, engines.leader().folder, server.url)
        trimmed = int(server.client.hget("crossbook:{main}:journal", "trimmed") or 0)
    print(f"{dict(faults)}: {len(traders.sent)} orders, {len(traders.events)} events, {trimmed=}")


def test_a_sentinel_failover_loses_nothing(tmp_path):
    with Sentinels(tmp_path) as redis, Engines(tmp_path, [redis.url] * 2) as engines:
        with Traders(engines.urls, redis.client, seed=SEED, pause_s=0.005) as traders:
            traders.wait_for_progress()
            master = redis.master()
            wait_until(lambda: traders.in_flight)
            master.kill()
            wait_until(lambda: any("+switch-master" in it.stdout for it in redis.processes), 90)
            traders.wait_for_progress()
            fail_over(engines, "kill")
            traders.wait_for_progress()
        assert redis.master() is not master
        assert "--min-replicas 1" in engines.leader().service.stderr
        audit(traders, engines.leader().folder, redis.url)


def test_two_shards_on_a_cluster_lose_nothing(tmp_path):
    with (
        Cluster(tmp_path) as cluster,
        Engines(tmp_path / "a", [cluster.url] * 2, "--shard", "a") as a,
        Engines(tmp_path / "b", [cluster.url] * 2, "--shard", "b") as b,
    ):
        a.leader(), b.leader()
        homes = {cluster.client.get_node_from_key(f"{{{shard}}}").port for shard in "ab"}
        assert len(homes) == 2
        with (
            Traders(a.urls, cluster.client, pair="BTC-USD", shard="a", pause_s=0.01) as on_a,
            Traders(b.urls, cluster.client, pair="ETH-USD", shard="b", pause_s=0.01) as on_b,
        ):
            for engines, fault in ((a, "kill"), (b, "pause")):
                on_a.wait_for_progress(), on_b.wait_for_progress()
                fail_over(engines, fault)
            on_a.wait_for_progress(), on_b.wait_for_progress()
        audit(on_a, a.leader().folder, cluster.url, "a")
        audit(on_b, b.leader().folder, cluster.url, "b")

        def sums_agree():
            replies = [it.leader().http.get("/user_order_sums/ann/usd") for it in (a, b)]
            parts = [it.leader().http.get("/v1/users/ann/open_sums") for it in (a, b)]
            if all(reply.is_success for reply in replies + parts):
                total = sum(float(it.json()["open_sums"].get("USD", 0)) for it in parts)
                assert [reply.json() for reply in replies] == [total, total]
                return True

        wait_until(sums_agree)
