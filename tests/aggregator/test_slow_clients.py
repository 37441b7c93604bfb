"""A client that stops reading holds up nobody, and the server keeps no backlog for it."""

import asyncio
import itertools

import grpc
import pytest

from crossbook.aggregator import trades
from crossbook.rpc.client import Endpoint
from crossbook.rpc.generated import market_data_pb2 as v1
from crossbook.rpc.generated.market_data_pb2_grpc import MarketDataStub
from crossbook.simulation import Simulator
from tests.aggregator.rig import read_until, serving
from tests.support.waiting import eventually

MARKET = "okx:ETH/BTC"


async def test_a_stalled_client_among_100_skips_to_the_newest_book():
    rounds, padding = 60, [(str(price), "1.2345678") for price in range(1000, 1390)]
    async with (
        serving(Simulator([MARKET], levels=5, history=0)) as rig,
        Endpoint(rig.address).channel() as channel,
    ):
        # Its books are large, so that a few of them fill the connection.
        stalled = MarketDataStub(channel).StreamBook(v1.BookRequest(depth=400))
        others = [rig.v1.StreamBook(v1.BookRequest(depth=1)) for _ in range(99)]
        await stalled.read()
        for size in map(str, range(1, rounds + 1)):
            rig.sim["okx"].market("ETH/BTC").show(bids=[("9", size)], asks=padding)
            wanted = [v1.Level(venue="okx", price="9", size=size)]
            await asyncio.gather(*(read_until(call, lambda b: b.bids == wanted) for call in others))  # noqa: B023

        backlog = 0
        while (await stalled.read()).bids != wanted:
            backlog += 1
        assert backlog < rounds / 2


async def test_a_client_too_slow_for_trades_is_told_after_a_run_with_no_gap(monkeypatch):
    monkeypatch.setattr(trades, "BACKLOG_MAX", 500)
    async with (
        serving(Simulator([MARKET], levels=5, history=0)) as rig,
        Endpoint(rig.address).channel() as channel,
    ):
        await eventually(lambda: rig.aggregator.feeds.markets[0].trades_live)
        stalled = MarketDataStub(channel).StreamTrades(v1.TradesRequest())
        quick = rig.v1.StreamTrades(v1.TradesRequest())
        await asyncio.gather(stalled.read(), quick.read())
        market = rig.sim["okx"].market("ETH/BTC")
        for _ in range(20):
            for _ in range(200):
                market.trade("1", "1")
            last = str(market.trades[-1].id)
            await read_until(quick, lambda it: it.trades and it.trades[-1].id == last)  # noqa: B023

        ids = []
        with pytest.raises(grpc.aio.AioRpcError) as failure:
            await read_until(stalled, lambda it: ids.extend(int(trade.id) for trade in it.trades))
        assert failure.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert {after - before for before, after in itertools.pairwise(ids)} == {1}
