"""S9. The engine with 1M open orders, and with 1,000 pairs"""

import re
import time

from benches.engine import ClassicFlow, cpu_seconds_of, engine_on_redis, memory_of, publish
from benches.harness import compare, report

OPEN_ORDERS = 1_000_000
BURST = 100_000


def take_in(engine, redis, flow, messages):
    """The CPU and wall seconds that it takes."""
    cpu_s, wall_s = cpu_seconds_of(engine.service), time.perf_counter()
    for start in range(0, len(messages), BURST):
        publish(redis, messages[start : start + BURST])
    flow.wait_until_published(redis)
    return cpu_seconds_of(engine.service) - cpu_s, time.perf_counter() - wall_s


def restart_s(engine, stop):
    """From starting the process to its taking orders."""
    stop()
    start = time.perf_counter()
    engine.start()
    return time.perf_counter() - start


def restarts():
    with engine_on_redis() as (engine, redis):
        flow = ClassicFlow(engine, resting=OPEN_ORDERS)
        cpu_s, wall_s = take_in(engine, redis, flow, flow.fill())
        for label, stop in (("a kill", engine.kill), ("a clean stop", engine.stop)):
            rates = [OPEN_ORDERS / restart_s(engine, stop) for _ in range(3)]
            for clock, intake_s in (("wall", wall_s), ("CPU", cpu_s)):
                intake = [OPEN_ORDERS / intake_s] * len(rates)
                compare(
                    f"restart after {label}", rates, f"intake, {clock}", intake, "/s", at_least=3
                )
        flow.check()
        report("memory, per open order", memory_of(engine.service) / OPEN_ORDERS, "B")

        take_in(engine, redis, flow, flow.take(2 * OPEN_ORDERS // 3))
        pauses = dict(
            re.findall(r"snapshot_pause_seconds_(sum|count) (.*)", engine.http.get("/metrics").text)
        )
        report("pause for a snapshot", 1000 * float(pauses["sum"]) / float(pauses["count"]), " ms")


def rates(**shape):
    with engine_on_redis() as (engine, redis):
        flow = ClassicFlow(engine, **shape)
        take_in(engine, redis, flow, flow.fill())
        found = [BURST / take_in(engine, redis, flow, flow.take(BURST))[0] for _ in range(3)]
        flow.check()
        return found


def main():
    restarts()
    compare("1,000 pairs", rates(pairs=1000, resting=50), "one pair", rates(), "/s", at_least=0.25)
