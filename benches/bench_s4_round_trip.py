"""S4. One order's round trip over Redis"""

import json
import time

from benches.bench_s3_engine import PEER
from benches.engine import engine_on_redis
from benches.harness import compare, interleave, percentile
from tests.support.processes import Service

TRIPS = 2_000


def main():
    with (
        engine_on_redis() as (engine, redis),
        Service("relay", redis.url, "peer", "relayed", engine.folder / "log", program=PEER) as peer,
    ):
        peer.wait_for("ready")
        pair = engine.get("/add_pair", price_ticker="btc", ref_ticker="usd")["uuid"]
        order = {"order_type": "BID", "order_execution_type": "LIMIT", "fill_or_kill": False}
        order |= {"price": 100, "amount": 1, "pair": pair}
        replies = redis.client.pubsub(ignore_subscribe_messages=True)
        replies.subscribe("created_orders", "relayed")
        answers = replies.listen()

        def trips_ms(channel):
            samples = []
            for trip in range(TRIPS):
                message = json.dumps(order | {"user_id": f"user{trip}"})
                start = time.perf_counter()
                redis.client.publish(channel, message)
                answer = next(answers)
                samples.append((time.perf_counter() - start) * 1000)
                assert json.loads(answer["data"])["user_id"] == f"user{trip}"
            return samples

        runs = interleave(lambda: trips_ms("incoming_orders"), lambda: trips_ms("peer"))
        for percent in (50, 99):
            ours, theirs = ([percentile(run, percent) for run in side] for side in runs)
            compare(f"p{percent}", ours, "bare relay", theirs, " ms", at_most=1.25)
