"""HTTP routes: the server's CPU for a request, against the bare server plus the core's own work."""

import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor

from benches.harness import compare, cpu_seconds, interleave, percentile
from benches.http_rig import PAIR, Caller, cpu_us, encoded, engine_and_floor, order
from crossbook._core.exchange import Commands, State

SIZES = (10_000, 100_000)
CALLS = 200
RECEIPTS_MIN, RECEIPT_BATCHES = 1024, 16
"""The engine stores its receipts after so many orders or batches, and each round must pay that."""
STEADY_RATE, STEADY_S, STEADY_CALLERS = 500, 5, 16
numbers = itertools.count()


class Twin:
    """The engine's core in this process, to tell what share of a route is the core's."""

    def __init__(self):
        self.state = State(1)
        self.run(Commands.parse(b'{"base": "BTC", "quote": "USD"}', "add_pair"))

    def run(self, commands):
        count, outcome = len(commands), self.state.apply(commands, 0, [])
        self.record = outcome.record
        return [outcome.answer(position) for position in range(count)]

    def batch(self, text):
        return self.run(Commands.parse_batch(text, 1000))


def with_id():
    return order(number := next(numbers), client_order_id=str(number))


def time_route(label, engine, floor, calls, core=None):
    """`calls()` gives the requests of one round."""
    floor.call("PUT", "/reply", reply := engine.call(*(sample := calls())[0]))
    assert floor.call(*sample[0]) == reply

    def cost_us(server, requests):
        return cpu_us(server.service, lambda: [server.call(*it) for it in requests], len(requests))

    def own_work():
        # Keeping the results would add page faults to the floor.
        for call in sample if core else ():
            core(call)

    def floor_us():
        return cost_us(floor, sample) + cpu_seconds(own_work) * 1e6 / len(sample)

    ours, floors = interleave(lambda: cost_us(engine, calls()), floor_us, repeats=3)
    compare(label, ours, "floor", floors, " us", at_most=2)


def time_reads(engine, floor, twin):
    state, user = twin.state, "/v1/users/user2"
    pair_id = json.loads(engine.call("GET", "/all_pairs"))[0]["uuid"]
    own_id = json.loads(state.classic_pairs())[0]["uuid"]
    page = json.loads(engine.call("GET", f"{user}/orders"))
    done = json.loads(engine.call("GET", "/v1/users/user9/fills"))["fills"][-1]["buyer"]

    def trades():
        return twin.record.events(limit=100, trades=True)

    routes = {
        "/healthz": None,
        "/v1/pairs": None,
        f"/v1/pairs/{PAIR}": None,
        f"/v1/pairs/{PAIR}/depth?levels=10": lambda: state.depth(PAIR, 10),
        f"/v1/pairs/{PAIR}/depth?levels=1000": lambda: state.depth(PAIR, 1000),
        f"/v1/pairs/{PAIR}/trades": trades,
        f"/v1/orders/{page['next']}": None,
        f"/v1/orders/{done['order_id']}": None,
        f"{user}/orders": lambda: state.open_orders("user2", limit=100),
        "/v1/users/user9/fills": trades,
        f"{user}/open_sums": None,
        f"/v1/events?after={page['sequence'] - 1}": None,
        "/v1/events?after=1": lambda: type(twin.record)(twin.record.data).events(limit=1000),
        "/all_pairs": None,
        "/add_pair?price_ticker=btc&ref_ticker=usd": None,
        f"/orderbook/{pair_id}": lambda: state.classic_book(own_id),
        f"/user_open_orders/user2/{pair_id}": lambda: state.classic_open_orders("user2", own_id),
        "/user_order_sums/user2/btc": None,
    }
    for path, core in routes.items():
        label = path.replace(pair_id, "ID").replace(page["next"], "OPEN")
        calls = [("GET", path)] * (CALLS // 10 if core else CALLS)
        label = label.replace(done["order_id"], "DONE")[:38]
        time_route(label, engine, floor, calls.copy, core and (lambda _, core=core: core()))


def time_writes(engine, floor, twin):
    def placing():
        return [("POST", "/v1/orders", encoded(with_id())) for _ in range(RECEIPTS_MIN)]

    def on_orders(method, body):
        batch = encoded([order(10 * next(numbers)) for _ in range(CALLS)])
        ids = [
            it["order"]["order_id"] for it in json.loads(engine.call("POST", "/v1/batch", batch))
        ]
        return [(method, f"/v1/orders/{order_id}", body) for order_id in ids]

    def batching():
        bodies = (encoded([with_id() for _ in range(1000)]) for _ in range(RECEIPT_BATCHES))
        return [("POST", "/v1/batch", body) for body in bodies]

    def adding():
        bodies = (encoded({"base": str(next(numbers)), "quote": "USD"}) for _ in range(CALLS))
        return [("POST", "/v1/pairs", body) for body in bodies]

    routes = {
        "POST /v1/orders": placing,
        "PATCH /v1/orders/ID": lambda: on_orders("PATCH", b'{"quantity": "4"}'),
        "DELETE /v1/orders/ID": lambda: on_orders("DELETE", b""),
        "POST /v1/cancel_all": lambda: [("POST", "/v1/cancel_all", b'{"user_id": "x"}')] * CALLS,
        "POST /v1/pairs": adding,
        "PATCH /v1/pairs/PAIR": lambda: [("PATCH", f"/v1/pairs/{PAIR}", b"{}")] * CALLS,
    }
    for label, calls in routes.items():
        time_route(label, engine, floor, calls)

    def core(call):
        twin.batch(call[2])
        twin.state.take_index()

    time_route("POST /v1/batch, 1,000 orders", engine, floor, batching, core)


def steady_latencies_ms(server):
    """From the time at which each order was due, so a stall counts against all that it delays."""
    start = time.perf_counter() + 0.1

    def caller(first):
        connection, samples = Caller(server.service, server.url), []
        for turn in range(first, STEADY_RATE * STEADY_S, STEADY_CALLERS):
            due, body = start + turn / STEADY_RATE, encoded(with_id())
            time.sleep(max(0, due - time.perf_counter()))
            connection.call("POST", "/v1/orders", body)
            samples.append((time.perf_counter() - due) * 1000)
        return samples

    with ThreadPoolExecutor(STEADY_CALLERS) as pool:
        return list(itertools.chain(*pool.map(caller, range(STEADY_CALLERS))))


def main():
    for size in SIZES:
        print(f" after {size:,} orders")
        with engine_and_floor() as (engine, floor):
            twin = Twin()
            for start in range(0, size, 1000):
                batch = encoded([order(start + n) for n in range(1000)])
                engine.call("POST", "/v1/batch", batch)
                twin.batch(batch)
            assert engine.call("GET", f"/v1/pairs/{PAIR}/depth") == twin.state.depth(PAIR, 100)
            time_reads(engine, floor, twin)
            time_writes(engine, floor, twin)
    print(f" POST /v1/orders at a steady {STEADY_RATE} a second, with snapshots running")
    print(" (the floor syncs each request by itself, so on a slow disk it falls behind first)")
    with engine_and_floor("--snapshot-events", 1000) as (engine, floor):
        floor.call("PUT", "/reply", engine.call("POST", "/v1/orders", encoded(with_id())))
        runs = interleave(
            *(lambda it=it: steady_latencies_ms(it) for it in (engine, floor)), repeats=3
        )
        for percent in (50, 99, 99.9):
            ours, floors = ([percentile(run, percent) for run in side] for side in runs)
            compare(f"p{percent}", ours, "floor", floors, " ms", at_most=2)
