"""S7: from a venue's frame to a gRPC client, at 1,000 frames a second."""

import json
from bisect import bisect_left

import uvloop

from benches import grpc_rig
from benches.harness import REPEATS, compare, percentile
from crossbook.rpc.generated.market_data_pb2 import Book
from crossbook.rpc.generated.orderbook_pb2 import Summary

RATE = 1000
TURNS, FRAMES, WARM_UP = 8, 300, 20


def in_summary(message):
    return sum(level.amount for level in Summary.FromString(message).bids[:1])


def in_book(message):
    return sum(float(level.size) for level in Book.FromString(message).bids[:1])


def in_frame(message):
    return json.loads(message)["data"]["u"] if message else 0


async def latencies_ms(rig, method, number_in):
    """For each frame of one turn, the time until the client has a message that includes it."""
    numbers, frames = rig.diffs(WARM_UP + FRAMES)
    async with rig.clients(method, [b""]) as (arrivals,):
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
    latencies = {"BookSummary": [], "StreamBook": [], "relay": []}
    for _ in range(TURNS):
        latencies["BookSummary"] += await latencies_ms(ours, grpc_rig.CLASSIC, in_summary)
        latencies["StreamBook"] += await latencies_ms(ours, grpc_rig.V1 + "StreamBook", in_book)
        latencies["relay"] += await latencies_ms(relay, "/Relay/Direct", in_frame)
    return latencies


async def measure(ours, relay):
    await latencies_ms(ours, grpc_rig.CLASSIC, in_summary)  # The book syncs meanwhile.
    return [await one_round(ours, relay) for _ in range(REPEATS)]


def main():
    with grpc_rig.aggregator() as ours, grpc_rig.relay() as relay:
        rounds = uvloop.run(measure(ours, relay))
    for name in ("BookSummary", "StreamBook"):
        for percent, target in ((50, 1.25), (99, 1.25), (99.9, None)):
            mine, floor = (
                [percentile(it[key], percent) for it in rounds] for key in (name, "relay")
            )
            compare(f"{name}, p{percent}", mine, "relay", floor, " ms", at_most=target)
