"""S6: a frame on a loopback WebSocket to the consolidated top 10, against ccxt.pro."""

import asyncio
import json
import subprocess
import time

import uvloop

from benches import frames
from benches.harness import PEER_PYTHON, ROOT, compare, interleave
from benches.peers.books import unwrapped
from crossbook.feeds.runner import open_feeds
from crossbook.feeds.settings import FeedSettings
from crossbook.runtime.service import background
from crossbook.simulation import Firehose
from tests.support.waiting import eventually


async def ours(hose, texts):
    settings = FeedSettings(ws_urls=hose.ws_urls, rest_urls=hose.rest_urls)
    feeds = await open_feeds(["binance:BTC/USDT"], settings, trades=False)
    [market] = feeds.markets
    top = frames.Top(market)
    last_ns = json.loads(texts[-1])["data"]["E"] * 10**6
    async with background(feeds.run()):
        await eventually(lambda: market.book.state == "live")
        # Handing the frames to the sender takes another thread, which is not counted.
        start = time.thread_time()
        await asyncio.to_thread(hose.send, texts)
        await eventually(lambda: market.book.venue_time_ns == last_ns)
        return {"seconds": time.thread_time() - start, "top": top.levels()}


def ccxt(hose, texts):
    arguments = hose.ports["binance"], json.loads(texts[-1])["data"]["u"]
    command = [PEER_PYTHON, "-m", "benches.peers.books", "ccxt_socket", *map(str, arguments)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as peer:
        assert peer.stdout.readline() == b"ready\n"
        hose.send(unwrapped(texts))
        return json.load(peer.stdout)


def measure(count, levels):
    *_, snapshot, texts = frames.binance_diffs(count, levels)
    with Firehose("binance:BTC/USDT", rest={"/api/v3/depth": snapshot}) as hose:
        sides = interleave(lambda: uvloop.run(ours(hose, texts)), lambda: ccxt(hose, texts))
    assert all(run["top"] == sides[0][0]["top"] for side in sides for run in side)
    mine, theirs = ([count / run["seconds"] for run in side] for side in sides)
    size_kb = sum(map(len, texts)) / count / 1000
    compare(f"Binance diffs, {size_kb:.1f} kB", mine, "ccxt", theirs, "/s", at_least=8)


def main():
    measure(15_000, 42)
    measure(1000, 750)
