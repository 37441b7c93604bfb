"""The journal in Redis against its floor, and the time to take over"""

import contextlib
import signal
import statistics
import tempfile
import time
from pathlib import Path

import httpx2
import uvloop

from benches.engine import ClassicFlow, cpu_seconds_of, publish
from benches.harness import REPEATS, compare, report
from crossbook._core.exchange import Commands
from crossbook.engine.failover.standby import RedisStore
from crossbook.engine.journal.interface import scan
from crossbook.engine.redis.link import connect
from crossbook.engine.settings import EngineSettings
from crossbook.engine.terms import Seat
from tests.failover.layouts import QUICK_SYNC, Engines, replica_of, wait_for_replicas
from tests.support.redis_server import DURABLE, RedisServer
from tests.support.waiting import wait_until

APPENDS = 100
BURST = 100_000
SIZED_ORDERS = 20_000
TAKEOVERS = 9
ORDER = b'{"user_id": "ann", "pair": "BTC-USD", "side": "buy", "price": "1", "quantity": "1"}'


@contextlib.contextmanager
def durable_redis(replicas=0):
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        master = stack.enter_context(RedisServer(folder / "redis", *DURABLE, *QUICK_SYNC))
        for number in range(replicas):
            stack.enter_context(replica_of(master, folder / f"replica{number}"))
        wait_for_replicas(master, replicas)
        yield folder, master


async def appends(folder, redis, replicas):
    """The floor is a bare XADD of the same bytes, synced and replicated alike."""
    store = RedisStore(EngineSettings(folder=folder, journal_url=redis.url, lease_ms=60_000))
    async with store.term(Seat()) as term, connect(redis.url) as link:
        state, written = term.state, []

        async def both_ms(commands):
            written.append(record := state.apply(commands, 0, []).record)
            start = time.perf_counter()
            await term.journal.append(record)
            middle = time.perf_counter()
            await link.replicate(("XADD", "floor", "*", "record", record.data), replicas)
            return (middle - start) * 1000, (time.perf_counter() - middle) * 1000

        await both_ms(Commands.classic_pair("btc", "usd"))
        for size in (1, 1000):
            batch = b"[%b]" % b",".join([b'{"action": "place", ' + ORDER[1:]] * size)
            medians = []
            for _ in range(REPEATS):
                samples = [await both_ms(Commands.parse_batch(batch, size)) for _ in range(APPENDS)]
                medians.append([statistics.median(side) for side in zip(*samples, strict=True)])
            ours, floor = zip(*medians, strict=True)
            label = f"append, batch of {size:,}, replicas {replicas}"
            compare(label, ours, "bare XADD", floor, " ms", at_most=2)
        stored = [record.checksum async for record in scan(term.journal, 0)]
        assert stored == [record.checksum for record in written]


async def sizes(folder, redis):
    """Of orders that rest, each with an id of 32 characters."""
    store = RedisStore(EngineSettings(folder=folder, journal_url=redis.url, lease_ms=60_000))
    async with store.term(Seat()) as term:
        state, journal = term.state, term.journal
        await journal.append(state.apply(Commands.classic_pair("btc", "usd"), 0, []).record)
        commands = Commands()
        for number in range(SIZED_ORDERS):
            text = b'{"client_order_id": "%032x", %b' % (number, ORDER[1:])
            commands.absorb(Commands.parse(text, "place"))
        record = state.apply(commands, time.time_ns(), []).record
        before = redis.client.info("memory")["used_memory"]
        await journal.write_index(*state.take_index())
        grown = redis.client.info("memory")["used_memory"] - before
        report("record, per order", len(record.data) / SIZED_ORDERS, "B")
        report("Redis's memory, per receipt", grown / SIZED_ORDERS, "B")


def costs():
    """Classic orders with every default, archiving and trimming included."""
    with durable_redis() as (folder, redis), Engines(folder, [redis.url] * 2) as engines:
        leader = engines.leader()
        [standby], flow = engines.others(leader), ClassicFlow(leader)
        publish(redis, flow.fill())
        parts = {"leader": leader.service, "standby": standby.service, "Redis": redis}
        before = {name: cpu_seconds_of(part) for name, part in parts.items()}
        bursts, peak = 2 * REPEATS, 0
        for _ in range(bursts):
            publish(redis, flow.take(BURST))
            flow.wait_until_published(redis)
            peak = max(peak, redis.client.info("memory")["used_memory"])
        flow.check()
        for name, part in parts.items():
            spent_s = cpu_seconds_of(part) - before[name]
            report(f"CPU per order, {name}", spent_s / (bursts * BURST) * 1e6, " µs")
        report("Redis's memory at its highest", peak, "B")


def takeovers():
    """From the signal until the standby has acknowledged an order."""
    with durable_redis() as (folder, redis), Engines(folder, [redis.url] * 2) as engines:
        engines.leader().post("/v1/pairs", base="btc", quote="usd")
        for number, at_most in ((signal.SIGKILL, 2), (signal.SIGTERM, None)):
            seconds = []
            for _ in range(TAKEOVERS):
                leader = engines.leader()
                [standby] = engines.others(leader)
                start = time.perf_counter()
                leader.service.process.send_signal(number)
                wait_until(lambda standby=standby: acknowledges(standby))
                seconds.append(time.perf_counter() - start)
                leader.service.process.wait()
                engines.restart(leader)
            report(f"takeover after {number.name}, median", statistics.median(seconds), " s")
            report(f"takeover after {number.name}, worst", max(seconds), " s", at_most=at_most)
        orders = engines.leader().get("/v1/users/ann/orders")["orders"]
        assert len(orders) == 2 * TAKEOVERS


def acknowledges(engine):
    with contextlib.suppress(httpx2.TransportError):
        headers = {"content-type": "application/json"}
        return engine.http.post("/v1/orders", content=ORDER, headers=headers).is_success


def main():
    takeovers()
    for replicas in (0, 1):
        with durable_redis(replicas) as (folder, redis):
            uvloop.run(appends(folder, redis, replicas))
    with durable_redis() as (folder, redis):
        uvloop.run(sizes(folder, redis))
    costs()
