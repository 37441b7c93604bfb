"""An aggregator between simulated venues and a real gRPC client, in the test's own process."""

import asyncio
import contextlib
import json
from dataclasses import dataclass
from decimal import Decimal

from crossbook.aggregator.grpc_api import serve_grpc
from crossbook.aggregator.service import Aggregator, AggregatorSettings
from crossbook.feeds.settings import FeedSettings
from crossbook.rpc.client import Endpoint
from crossbook.rpc.generated.market_data_pb2_grpc import MarketDataStub
from crossbook.rpc.generated.orderbook_pb2_grpc import OrderbookAggregatorStub
from crossbook.runtime.exposure import Exposure
from crossbook.runtime.service import background
from crossbook.simulation import Simulator
from tests.support.waiting import PATIENCE_S, eventually


@dataclass
class Rig:
    sim: Simulator
    aggregator: Aggregator
    address: str
    v1: MarketDataStub
    classic: OrderbookAggregatorStub

    async def show(self, name, bids, asks):
        """Make this a venue's whole book, and wait until the aggregator has it."""
        venue, instrument = name.split(":")
        self.sim[venue].market(instrument).show(bids=bids, asks=asks)
        (market,) = (
            m
            for m in self.aggregator.feeds.markets
            if (m.venue, m.instrument) == (venue, instrument)
        )
        await eventually(lambda: market.book.top(len(bids) + len(asks) + 1) == (bids, asks))


@contextlib.asynccontextmanager
async def serving(sim, names=None, exposure=None, **settings):
    async with sim:
        urls = FeedSettings(ws_urls=sim.ws_urls, rest_urls=sim.rest_urls)
        aggregator = await Aggregator.open(names or sim.names, urls, AggregatorSettings(**settings))
        async with (
            serve_grpc(aggregator, exposure or Exposure(), 0) as address,
            background(aggregator.run()),
            Endpoint(address).channel() as channel,
        ):
            markets = aggregator.feeds.markets
            await eventually(lambda: all(market.book.state == "live" for market in markets))
            stubs = MarketDataStub(channel), OrderbookAggregatorStub(channel)
            yield Rig(sim, aggregator, address, *stubs)


async def read_until(call, condition):
    """The first message of a stream that meets `condition`."""
    async with asyncio.timeout(PATIENCE_S):
        while not condition(message := await call.read()):
            pass
    return message


def rows(levels):
    return [(level.venue, level.price, level.size) for level in levels]


def decimals(levels):
    return [(Decimal(level.price), Decimal(level.size)) for level in levels]


def write_capture(path, events):
    """From OKX events: (seconds, symbol, "book", bid, ask) or (…, "trade", price, size)."""
    with path.open("w") as file:
        for number, (at_s, symbol, kind, first, second) in enumerate(events, 1):
            at_ns = round((1_700_000_000 + at_s) * 1000) * 10**6
            if kind == "book":
                frame = {"arg": {"channel": "books", "instId": symbol}, "action": "snapshot"}
                data = {"bids": [[first, "1", "0", "1"]], "asks": [[second, "2", "0", "1"]]}
                data |= {"checksum": 0, "prevSeqId": -1, "seqId": number}
            else:
                frame = {"arg": {"channel": "trades", "instId": symbol}}
                data = {"instId": symbol, "tradeId": str(number), "px": first, "sz": second}
                data |= {"side": "sell", "count": "1"}
            frame["data"] = [data | {"ts": str(at_ns // 10**6)}]
            record = {"t": at_ns, "venue": "okx", "kind": "ws", "data": json.dumps(frame)}
            print(json.dumps(record | {"url": "wss://ws.okx.com/ws/v5/public"}), file=file)
    return path
