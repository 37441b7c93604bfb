"""The aggregator's CPU time for each gRPC call and frame, beside a server that does nothing."""

import asyncio
import json
from decimal import Decimal
from functools import partial
from itertools import product

import uvloop

from benches import grpc_rig
from benches.grpc_rig import V1, until
from benches.harness import compare, report
from crossbook.rpc.generated import market_data_pb2 as v1
from crossbook.rpc.generated.orderbook_pb2 import Summary
from crossbook.runtime.service import background

REPEATS = 3
CALLS = 500
# By the number of clients: frames, and frames a second.
LOADS = {1: (400, 500), 100: (30, 30)}


def relayed(message, number):
    return message and number in map(json.loads(message)["data"].get, "ut")


# By the frames that drive them, the streams, and whether a message shows the frame with a number.
STREAMS = {
    "diffs": {
        grpc_rig.CLASSIC: lambda m, n: Summary.FromString(m).bids[0].amount == n,
        V1 + "StreamBook": lambda m, n: v1.Book.FromString(m).bids[0].size == str(n),
    },
    "trades": {
        V1 + "StreamTrades": lambda m, n: (
            str(n) in [it.price for it in v1.Trades.FromString(m).trades]
        ),
        V1 + "StreamVwap": lambda m, n: (
            Decimal(v1.Vwap.FromString(m).overall.vwap or 0) == n - Decimal("99.5")
        ),
        V1 + "StreamCandles": lambda m, n: (
            str(n) in [it.close for it in v1.Candles.FromString(m).candles]
        ),
    },
}
UNARY = {
    "GetBook": (v1.BookRequest(), lambda m: len(v1.Book.FromString(m).asks) == 10),
    "Quote": (
        v1.QuoteRequest(side=v1.SIDE_BUY, quantity="100"),
        lambda m: v1.QuoteResponse.FromString(m).quantity == "100",
    ),
    "ListFeeds": (v1.ListFeedsRequest(), lambda m: b"BTCUSDT" in m),
    "ListInstruments": (v1.ListInstrumentsRequest(), lambda m: b"BTC/USDT" in m),
}


async def per_frame_us(rig, method, clients, kind, shows):
    """For each frame and client. The rates are low enough that few frames are conflated."""
    count, rate = LOADS[clients]
    numbers, frames = getattr(rig, kind)(count)
    async with rig.clients(method, [b""] * clients) as received:
        start_s = rig.cpu_s()
        await rig.send(frames, rate)
        await until(lambda: all(any(shows(m, numbers[-1]) for _, m in it[-5:]) for it in received))
        return (rig.cpu_s() - start_s) / count / clients * 1e6


async def per_call_us(rig, method, clients, message, is_right):
    request = message.SerializeToString()

    async def client():
        async with rig.channel() as channel:
            call = channel.unary_unary(method)
            for _ in range(CALLS // clients):
                reply = await call(request)
            assert is_right(reply)

    start_s = rig.cpu_s()
    await asyncio.gather(*(client() for _ in range(clients)))
    return (rig.cpu_s() - start_s) / CALLS * 1e6


async def side_by_side(floor, measures):
    """The floor takes a turn in each round, and serves all of that round's measures."""
    rounds = [[await measure() for measure in (floor, *measures.values())] for _ in range(REPEATS)]
    theirs, *ours = zip(*rounds, strict=True)
    for label, mine in zip(measures, ours, strict=True):
        compare(label, mine, "floor", theirs, " us", at_most=2)


async def calls(rig, relay):
    async def keep_the_book_live():
        while True:
            await rig.send(rig.diffs(1)[1], None)
            await asyncio.sleep(0.5)

    await rig.send(rig.diffs(500)[1] + rig.trades(500)[1], 1000)
    async with background(keep_the_book_live()):
        for clients in LOADS:
            await side_by_side(
                partial(per_call_us, relay, "/Relay/Unary", clients, v1.BookRequest(), bool),
                {
                    f"{name}, a call, {clients} client(s)": partial(
                        per_call_us, rig, V1 + name, clients, *call
                    )
                    for name, call in UNARY.items()
                },
            )
    for (kind, streams), clients in product(STREAMS.items(), LOADS):
        await side_by_side(
            partial(per_frame_us, relay, "/Relay/Shared", clients, kind, relayed),
            {
                f"{method.rpartition('/')[2]}, a frame, {clients} client(s)": partial(
                    per_frame_us, rig, method, clients, kind, shows
                )
                for method, shows in streams.items()
            },
        )


async def stalled_client(rig):
    """One client of 100 asks for deep books, and reads none of them."""
    method = V1 + "StreamBook"
    others = partial(per_frame_us, rig, method, 100, "diffs", STREAMS["diffs"][method])

    async def others_beside_it():
        async with rig.channel(("grpc.http2.bdp_probe", 0)) as channel:
            call = channel.unary_stream(method)(v1.BookRequest(depth=500).SerializeToString())
            await call.read()
            await rig.send(rig.diffs(100)[1], 1000)
            before = rig.process.memory_info().rss
            await rig.send(rig.diffs(10_000)[1], 10_000)
            growth.append(rig.process.memory_info().rss - before)
            return await others()

    growth = []
    await rig.send(rig.diffs(500)[1], 1000)
    await side_by_side(others, {"StreamBook beside a stalled client": others_beside_it})
    report("growth over 10,000 unread books", max(0, *growth), "B")


def main():
    with grpc_rig.relay() as relay, grpc_rig.aggregator() as rig:
        uvloop.run(stalled_client(rig))
        uvloop.run(calls(rig, relay))
