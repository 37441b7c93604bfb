"""Many instruments in one aggregator, beside a server that only receives the same frames."""

import asyncio
from decimal import Decimal
from itertools import batched

import uvloop

from benches.grpc_rig import RELAY, V1, Rig
from benches.harness import compare, report
from crossbook.rpc.generated import market_data_pb2 as v1
from crossbook.simulation import Simulator
from tests.support.processes import Service

REPEATS = 3
BOOK_FRAMES = 5000
STREAMS = ("depth20@100ms", "trade")


async def check(sim, channel):
    """Every instrument's book, as a client gets it, is the venue's."""
    get_book = channel.unary_unary(V1 + "GetBook")
    for market in sim["binance"].markets.values():
        request = v1.BookRequest(instrument=market.instrument).SerializeToString()
        book = v1.Book.FromString(await get_book(request))
        assert [(Decimal(row.price), Decimal(row.size)) for row in book.bids] == market.bids(10)


async def per_frame_us(sim, rigs, count):
    """For each book frame, with the trades that come with it."""
    start_s = [rig.cpu_s() for rig in rigs]
    for _ in range(BOOK_FRAMES // count):
        sim.step()
        await asyncio.sleep(count / 5000)
    await asyncio.sleep(0.5)
    return [(rig.cpu_s() - s) / BOOK_FRAMES * 1e6 for rig, s in zip(rigs, start_s, strict=True)]


async def measure(count):
    assets = [f"a{number}" for number in range(count)]
    async with Simulator([f"binance:{it}/USDT" for it in assets], levels=25, history=0) as sim:
        streams = [f"{asset}usdt@{stream}" for asset in assets for stream in STREAMS]
        head = sim.ws_urls["binance"] + "/stream?streams="
        urls = [head + "/".join(some) for some in batched(streams, 200, strict=False)]
        options = ["--grpc-port", 0, "--feed-depth", 20, *sim.options]
        with Service("aggregate", *sim.names, *options) as server:
            ours = await asyncio.to_thread(Rig, None, server)
            await sim.subscribed("book")
            with Service(*urls, program=RELAY) as relay:
                floor = await asyncio.to_thread(Rig, None, relay)
                async with floor.clients("/Relay/Shared", [b"idle"]), ours.channel() as channel:
                    rounds = [await per_frame_us(sim, (ours, floor), count) for _ in range(REPEATS)]
                    await check(sim, channel)
            mine, theirs = zip(*rounds, strict=True)
            compare(f"{count} instruments, a frame", mine, "floor", theirs, " us", at_most=2)
            report(f"{count} instruments, memory", ours.process.memory_info().rss, "B")


def main():
    for count in (50, 500):
        uvloop.run(measure(count))
