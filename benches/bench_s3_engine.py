"""S3. Classic orders from pub/sub, matched, synced and published, per CPU second of the engine"""

import os
import sys
import time

from benches.engine import ClassicFlow, cpu_seconds_of, engine_on_redis, memory_of, publish
from benches.harness import REPEATS, compare, report
from tests.support.processes import Service

ORDERS = int(os.environ.get("BENCH_ORDERS", 10_000_000))
BURST = 100_000
PEER_EVERY = 2
"""The peer gets every so many bursts too, so that both meet the same noise."""
PEER = [sys.executable, "-m", "benches.peers.redis_py"]


def main():
    with (
        engine_on_redis() as (engine, redis),
        Service("listen", redis.url, "peer", program=PEER) as peer,
    ):
        peer.wait_for("ready")
        flow = ClassicFlow(engine)
        publish(redis, flow.fill())
        ours, theirs, memory, wall_s, heard = [], [], [], 0, 0
        bursts = max(1, ORDERS // REPEATS // BURST)
        for _ in range(REPEATS):
            ours_s, theirs_s, peer_turns = cpu_seconds_of(engine.service), cpu_seconds_of(peer), 0
            for burst in range(bursts):
                messages = flow.take(BURST)
                wall_s -= time.perf_counter()
                publish(redis, messages)
                flow.wait_until_published(redis)
                wall_s += time.perf_counter()
                if burst % PEER_EVERY == 0:
                    publish(redis, [*messages[1:], ""], "peer")
                    peer.wait_for(f"heard {(heard := heard + BURST)}\\.")
                    peer_turns += 1
            ours.append(bursts * BURST / (cpu_seconds_of(engine.service) - ours_s))
            theirs.append(peer_turns * BURST / (cpu_seconds_of(peer) - theirs_s))
            memory.append(memory_of(engine.service))
        flow.check()
        total = REPEATS * bursts * BURST
        compare(f"{total:,} orders, none dropped", ours, "redis-py", theirs, "/s", at_least=2)
        report("per second of wall time, with Redis", total / wall_s, "/s")
        report("memory after the first fifth", memory[0], "B")
        report("memory at the end", memory[-1], "B")
        report(
            "journal, per order",
            sum(it.stat().st_size for it in engine.folder.iterdir()) / total,
            "B",
        )
