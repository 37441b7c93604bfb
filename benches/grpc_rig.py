"""`crossbook aggregate`, or the relay that is its floor, between a venue and this process."""

import asyncio
import contextlib
import itertools
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import psutil

from benches.harness import ROOT
from crossbook.simulation import Firehose
from tests.support.processes import Service

MARKET = "binance:BTC/USDT"
RELAY = [sys.executable, ROOT / "benches/peers/grpc_relay.py"]
CLASSIC = "/orderbook.OrderbookAggregator/BookSummary"
V1 = "/crossbook.v1.MarketData/"


def levels(best, step, count):
    return [[f"{best + step * rank:.8f}", f"{1 + rank / 7:.8f}"] for rank in range(count)]


def wrap(stream, data):
    return json.dumps({"stream": stream, "data": data}, separators=(",", ":"))


SNAPSHOT = {"lastUpdateId": 1, "bids": levels(60000, -0.25, 500), "asks": levels(60001, 0.25, 500)}


class Rig:
    """A server in its own process. Each frame carries a rising number as a size."""

    def __init__(self, hose, server):
        self.hose, self._sender = hose, ThreadPoolExecutor(1)
        self.target = server.wait_for(r"grpc://(localhost:\d+)")[1]
        self.process = psutil.Process(server.process.pid)
        self._updates, self._trades = itertools.count(2), itertools.count(1)

    def diffs(self, count):
        """Binance diffs that each change the best bid's size to their own id."""
        numbers = list(itertools.islice(self._updates, count))
        head = {"e": "depthUpdate", "E": time.time_ns() // 10**6, "s": "BTCUSDT"}
        return numbers, [
            wrap(
                "btcusdt@depth@100ms",
                head
                | {"U": number, "u": number, "b": [["60000.00000000", f"{number}.00000000"]]}
                | {"a": [[f"{60001 + number % 40 / 4:.8f}", f"{number % 9 + 1}.50000000"]]},
            )
            for number in numbers
        ]

    def trades(self, count):
        numbers = list(itertools.islice(self._trades, count))
        head = {"e": "trade", "E": time.time_ns() // 10**6, "s": "BTCUSDT"}
        tail = {"T": head["E"], "m": True, "M": True}
        return numbers, [
            wrap("btcusdt@trade", head | {"t": n, "p": f"{n}.00000000", "q": "0.12300000"} | tail)
            for n in numbers
        ]

    async def send(self, frames, rate):
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._sender, self.hose.send, frames, rate)

    def cpu_s(self):
        """Of all the server's threads, by Linux's clock for the process. /proc counts in 10 ms."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def channel(self, *options):
        """A connection of its own."""
        return grpc.aio.insecure_channel(
            self.target, [("grpc.use_local_subchannel_pool", 1), *options]
        )

    @contextlib.asynccontextmanager
    async def clients(self, method, requests):
        """Gives, for each request, a growing list of (arrival time, bytes)."""

        async def read(call, arrivals):
            async for message in call:
                arrivals.append((time.monotonic_ns(), message))

        async with contextlib.AsyncExitStack() as stack:
            received = []
            for request in requests:
                channel = await stack.enter_async_context(self.channel())
                received.append([])
                task = asyncio.create_task(
                    read(channel.unary_stream(method)(request), received[-1])
                )
                stack.callback(task.cancel)
            await until(lambda: all(received))
            yield received


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


@contextlib.contextmanager
def aggregator():
    rest = {"/api/v3/depth": json.dumps(SNAPSHOT), "/api/v3/trades": "[]"}
    with (
        Firehose(MARKET, rest=rest) as hose,
        Service("aggregate", MARKET, "--grpc-port", 0, *hose.options) as server,
    ):
        yield Rig(hose, server)


@contextlib.contextmanager
def relay():
    with Firehose(MARKET) as hose:
        url = hose.ws_urls["binance"] + "/stream?streams=btcusdt@depth@100ms"
        with Service(url, program=RELAY) as server:
            yield Rig(hose, server)
