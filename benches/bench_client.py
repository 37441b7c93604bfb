"""The Python client and `Exchange`: the caller's CPU, against its transport or core and JSON."""

import asyncio
import itertools
import json
from decimal import Decimal

import httpx2

from benches.harness import compare, cpu_seconds, interleave
from benches.http_rig import PAIR, encoded, engine_and_floor, order
from crossbook._core.exchange import Commands, State
from crossbook.client import AsyncClient, Client
from crossbook.exchange import Exchange, Limit


def limits(count):
    orders = map(order, range(count))
    return [Limit(it["user_id"], PAIR, it["side"], Decimal(it["price"]), 5) for it in orders]


def time_pair(label, ours, floor, count):
    def cost_us(work):
        return cpu_seconds(lambda: [work() and None for _ in range(count)]) * 1e6 / count

    mine, floors = interleave(lambda: cost_us(ours), lambda: cost_us(floor), repeats=3)
    compare(label, mine, "floor", floors, " us", at_most=2)


def time_client(url):
    batch, [limit] = limits(1000), limits(1)
    bodies = [it.to_json() for it in batch]
    with Client(url) as client, httpx2.Client(base_url=url, trust_env=False) as http:
        client.batch(batch)
        depth = f"/v1/pairs/{PAIR}/depth"
        assert len(client.depth(PAIR).asks) == len(http.get(depth).json()["asks"]) == 100
        for label, ours, floor, count in [
            (
                "limit",
                lambda: client.send(limit),
                lambda: http.post("/v1/orders", json=bodies[0]),
                200,
            ),
            (
                "batch of 1,000",
                lambda: client.batch(batch),
                lambda: http.post("/v1/batch", json=bodies),
                3,
            ),
            ("depth, 100 levels", lambda: client.depth(PAIR), lambda: http.get(depth), 100),
            ("1,000 events", lambda: next(client.events()), lambda: http.get("/v1/events"), 5),
        ]:
            time_pair(f"Client: {label}", ours, lambda floor=floor: floor().json(), count)


def time_async_client(url):
    [limit], client = limits(1), AsyncClient(url)
    http = httpx2.AsyncClient(base_url=url, trust_env=False)

    async def post():
        return (await http.post("/v1/orders", json=limit.to_json())).json()

    async def together(call, count):
        await asyncio.gather(*(call() for _ in range(count)))

    with asyncio.Runner() as runner:
        for count in (1, 100):
            time_pair(
                f"AsyncClient: {count} limits at once",
                lambda count=count: runner.run(together(lambda: client.send(limit), count)),
                lambda count=count: runner.run(together(post, count)),
                200 // count,
            )
        runner.run(client.close())
        runner.run(http.aclose())


def time_exchange(count):
    exchange, state = Exchange(), State(1)
    exchange.add_pair("BTC", "USD")
    state.apply(Commands.parse(encoded({"base": "BTC", "quote": "USD"}), "add_pair"), 0, [])
    commands, bodies = itertools.cycle(limits(1000)), itertools.cycle(map(order, range(1000)))

    def core():
        return json.loads(state.apply(Commands.parse(encoded(next(bodies))), 0, []).answer(0)[1])

    time_pair(f"Exchange: {count:,} limits", lambda: exchange.send(next(commands)), core, count)
    assert len(exchange.depth(PAIR).bids) == len(json.loads(state.depth(PAIR, 100))["bids"])
    assert exchange.sequence == state.sequence


def main():
    with engine_and_floor() as (engine, _):
        time_client(engine.url)
        time_async_client(engine.url)
    for count in (2_000, 20_000):
        time_exchange(count)
