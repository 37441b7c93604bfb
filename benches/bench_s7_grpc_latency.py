"""S7: from a venue's frame to a gRPC client, at 1,000 frames a second."""

import json
from bisect import bisect_left
from collections import defaultdict

import uvloop

from benches import grpc_rig
from benches.harness import REPEATS, compare, percentile
from crossbook.rpc.generated.market_data_pb2 import Book, BookRequest
from crossbook.rpc.generated.orderbook_pb2 import Summary

RATE = 1000
TURNS, FRAMES, WARM_UP = 8, 300, 20
STREAM_BOOK = grpc_rig.V1 + "StreamBook"
DEEP = BookRequest(depth=100).SerializeToString()


def in_summary(message):
    return sum(level.amount for level in Summary.FromString(message).bids[:1])


def in_book(message):
    return sum(float(level.size) for level in Book.FromString(message).bids[:1])


def in_frame(message):
    return json.loads(message)["data"]["u"] if message else 0


async def latencies_ms(rig, method, number_in, request=b""):
    """For each frame of one turn, the time until the client has a message that includes it."""
    numbers, frames = rig.diffs(WARM_UP + FRAMES)
    async with rig.clients(method, [request]) as (arrivals,):
        sent_ns = await rig.send(frames, RATE)
        await grpc_rig.until(lambda: number_in(arrivals[-1][1]) == numbers[-1])
    shown = [number_in(message) for _, message in arrivals]
    assert shown == sorted(shown)
    return [
        (arrivals[bisect_left(shown, number)][0] - at_ns) / 1e6
        for number, at_ns in list(zip(numbers, sent_ns, strict=True))[WARM_UP:]
    ]


async def one_round(ours, relay):
    """The servers take short turns, so that the machine's noise hits them alike."""
    latencies = defaultdict(list)
    for turn in range(TURNS):
        latencies["BookSummary"] += await latencies_ms(ours, grpc_rig.CLASSIC, in_summary)
        latencies["StreamBook"] += await latencies_ms(ours, STREAM_BOOK, in_book)
        latencies["relay"] += await latencies_ms(relay, "/Relay/Direct", in_frame)
        if turn == TURNS // 2:
            latencies["deep"] += await latencies_ms(ours, STREAM_BOOK, in_book, DEEP)
    return latencies


async def measure(ours, relay):
    await latencies_ms(ours, grpc_rig.CLASSIC, in_summary)  # The book syncs meanwhile.
    return [await one_round(ours, relay) for _ in range(REPEATS)]


def main():
    with grpc_rig.aggregator() as ours, grpc_rig.relay() as relay:
        rounds = uvloop.run(measure(ours, relay))

    def show(label, name, percent, target):
        mine, floor = ([percentile(it[key], percent) for it in rounds] for key in (name, "relay"))
        compare(f"{label}, p{percent}", mine, "relay", floor, " ms", at_most=target)

    for name in ("BookSummary", "StreamBook"):
        for percent, target in ((50, 1.25), (99, 1.25), (99.9, None)):
            show(name, name, percent, target)
    # The relay's messages stay small, so this has the target of any path against its floor.
    show("StreamBook of 100 rows a side", "deep", 50, 2)
