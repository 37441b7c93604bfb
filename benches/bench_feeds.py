"""Feeds: each venue's decoder, and replay and record against their floors."""

import asyncio
import contextlib
import gzip
import json
import random
import tempfile
import time
from collections import defaultdict
from decimal import Decimal
from functools import partial
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import uvloop
from websockets.asyncio.client import connect

from benches import frames
from benches.harness import compare, cpu_seconds, interleave
from crossbook.client import AsyncClient
from crossbook.exchange import Limit
from crossbook.exchange import Market as MarketOrder
from crossbook.feeds import capture
from crossbook.feeds.live.feeds import LiveFeeds
from crossbook.feeds.market import Market
from crossbook.feeds.recorder import Recorder
from crossbook.feeds.replay import Replay
from crossbook.feeds.settings import FeedSettings
from crossbook.feeds.stream import Stream
from crossbook.runtime.service import background
from crossbook.simulation import Firehose, Simulator
from tests.support.engine import EngineProcess
from tests.support.waiting import eventually

EXCHANGES = ["binance", "bitstamp", "bybit", "coinbase", "kraken", "okx"]
SIDES = ("buy", "sell")
STEPS = 400


@contextlib.asynccontextmanager
async def recording(venues, names, path, **channels):
    recorder = Recorder(path)
    settings = FeedSettings(ws_urls=venues.ws_urls, rest_urls=venues.rest_urls)
    feeds = await LiveFeeds.open(names, settings, recorder=recorder, **channels)
    async with background(recorder.run()), background(feeds.run()):
        await eventually(lambda: all(market.book.state == "live" for market in feeds.markets))
        yield feeds


async def record_exchanges(path, levels):
    """Each exchange's market, once its book is the true one."""
    names = [f"{venue}:ETH/BTC" for venue in EXCHANGES]
    async with Simulator(names, levels=levels) as venues, recording(venues, names, path) as feeds:
        for _ in range(STEPS):
            venues.step()
            await asyncio.sleep(0.001)
        for market in feeds.markets:
            truth = venues[market.venue].market("ETH/BTC")
            await eventually(partial(shows, market, truth.bids(10), truth.asks(10)))
    return feeds.markets


async def record_engine(path, levels):
    """An engine's market, likewise. Each step moves five quotes, and every other one trades."""
    rng = random.Random(levels)

    def quote(side, distance):
        price = 60_000 + (distance + 1) * (1 if side == "sell" else -1)
        return Limit(side, "BTC-USD", side, price, f"{rng.uniform(0.1, 2):.4f}")

    with EngineProcess(path.with_suffix("")) as engine:
        addresses = SimpleNamespace(ws_urls={}, rest_urls={"crossbook": engine.url})
        async with AsyncClient(engine.url) as client:
            await client.add_pair("BTC", "USD", tick_size="0.01", lot_size="0.0001")
            for side in SIDES:
                await client.batch(quote(side, distance) for distance in range(levels))
            async with recording(addresses, ["crossbook:BTC/USD"], path) as feeds:
                for step in range(STEPS):
                    orders = [quote(rng.choice(SIDES), rng.randrange(levels)) for _ in range(5)]
                    taker = MarketOrder("taker", "BTC-USD", rng.choice(SIDES), "0.5")
                    await client.batch(orders + [taker] * (step % 2))
                depth = engine.get("/v1/pairs/BTC-USD/depth", levels=10)
                await eventually(partial(shows, feeds.markets[0], depth["bids"], depth["asks"]))
    return feeds.markets


def shows(market, *sides):
    def exact(sides):
        return [[tuple(map(Decimal, level)) for level in side] for side in sides]

    return exact(market.book.top(10)) == exact(sides)


def decode(market, records):
    """Seconds to take a market through its records, after which it must have the same book."""
    fresh = Market(market.venue, market.symbol, market.instrument)
    feed = Stream.of(market.venue, [fresh]).feed

    def work():
        for t, kind, data in records:
            feed(data, t) if kind == "ws" else fresh.book.restore(market.venue, data, None, t)

    seconds = cpu_seconds(work)
    assert fresh.book.state == "live"
    assert fresh.book.top(10) == market.book.top(10)
    return seconds


def load_by_venue(path):
    by_venue = defaultdict(list)
    for record in capture.read(path):
        if record.kind in ("ws", "rest") and record.data != b"pong":
            by_venue[record.venue].append((record.t, record.kind, record.data))
    return by_venue


def parse_only(records):
    return cpu_seconds(lambda: [json.loads(data) and None for _, _, data in records])


def decoders(path, record_markets, levels):
    """Twice the floor's cost is half its rate."""
    markets = uvloop.run(record_markets(path, levels))
    by_venue = load_by_venue(path)
    for market in markets:
        records = by_venue[market.venue]
        sides = interleave(partial(decode, market, records), partial(parse_only, records))
        mine, theirs = ([len(records) / seconds for seconds in side] for side in sides)
        size_kb = sum(len(data) for *_, data in records) / len(records) / 1000
        label = f"{market.venue}, {levels:,} levels, {size_kb:.1f} kB"
        compare(label, mine, "json.loads", theirs, "/s", at_least=0.5)


async def record(hose, texts, path):
    path.unlink(missing_ok=True)
    last_ns = json.loads(texts[-1])["data"]["E"] * 10**6
    async with recording(hose, ["binance:BTC/USDT"], path, trades=False) as feeds:
        start = time.process_time()
        await asyncio.to_thread(hose.send, texts)
        await eventually(lambda: feeds.markets[0].book.venue_time_ns == last_ns)
    return time.process_time() - start, feeds.markets[0]


async def receive_and_compress(hose, texts, path):
    url = hose.ws_urls["binance"] + "/stream?streams=btcusdt@depth@100ms"
    async with connect(url, compression=None) as socket:
        start = time.process_time()
        sending = asyncio.create_task(asyncio.to_thread(hose.send, texts))
        received = [await socket.recv(decode=False) for _ in texts]
        path.write_bytes(gzip.compress(b"\n".join(received), 2))
        await sending
        return time.process_time() - start


def replay(path, market):
    async def work():
        feeds = Replay(path)
        await feeds.run()
        assert feeds.markets[0].book.top(10) == market.book.top(10)

    return cpu_seconds(lambda: uvloop.run(work()))


def read_lines(path):
    with gzip.open(path) as lines:
        return cpu_seconds(lambda: sum(1 for _ in lines))


def record_and_replay(folder, count, levels):
    *_, snapshot, texts = frames.binance_diffs(count, levels)
    path = folder / "binance.jsonl.gz"
    with Firehose("binance:BTC/USDT", rest={"/api/v3/depth": snapshot}) as hose:
        recorded, floors = interleave(
            lambda: uvloop.run(record(hose, texts, path)),
            lambda: uvloop.run(receive_and_compress(hose, texts, folder / "floor.gz")),
            repeats=3,
        )
    market, records = recorded[-1][1], load_by_venue(path)["binance"]
    assert [data.decode() for _, kind, data in records if kind == "ws"] == texts
    replayed, read, core = interleave(
        partial(replay, path, market),
        partial(read_lines, path),
        partial(decode, market, records),
        repeats=3,
    )
    shape = f"{count:,} frames of {len(texts[0]) / 1000:.1f} kB"
    for name, spent, floor in (
        ("record", [s for s, _ in recorded], floors),
        ("replay", replayed, read),
    ):
        budget = [(2 * bare + own) / count * 1e6 for bare, own in zip(floor, core, strict=True)]
        mine = [seconds / count * 1e6 for seconds in spent]
        compare(f"{name} {shape}", mine, "2 floors + core", budget, " us", at_most=1)


def main():
    with tempfile.TemporaryDirectory() as folder:
        for levels, record_markets in product((100, 1000), (record_exchanges, record_engine)):
            path = Path(folder, f"{record_markets.__name__}-{levels}.gz")
            decoders(path, record_markets, levels)
        for count, levels in (5000, 2), (50_000, 2), (5000, 42):
            record_and_replay(Path(folder), count, levels)
