"""Books, trades and VWAP in a loop, with no server."""

import asyncio
import subprocess
import sys
import threading
from decimal import Decimal

import pytest

from crossbook.aggregator import iterators, updates
from crossbook.aggregator.errors import RequestError
from crossbook.errors import CrossbookError
from crossbook.simulation import Simulator
from tests.aggregator.rig import write_capture


@pytest.fixture
def capture(tmp_path):
    events = [(n / 100, "ETH-BTC", "book", str(n // 2 + 1), "9999") for n in range(2000)]
    events += [(20, "SOL-USD", "book", "1", "2"), (20, "SOL-USDT", "book", "3", "4")]
    events += [(21, "SOL-USD", "trade", "10", "1"), (22, "SOL-USDT", "trade", "13", "2")]
    return write_capture(tmp_path / "capture.jsonl", events)


def test_a_replay_gives_every_change_and_nothing_else(capture):
    books = list(iterators.books("okx:eth/btc", replay=str(capture)))
    assert [book.best_bid.price for book in books] == list(range(1, 1001))
    assert books[1].time_ns == 1_700_000_000_020_000_000


async def test_a_replay_waits_for_its_reader(capture, monkeypatch):
    made = []
    monkeypatch.setattr(iterators, "Book", lambda message: made.append(message) or message)
    async for _ in iterators.books(replay=capture):
        await asyncio.sleep(0.2)
        break
    assert len(made) <= 2 * updates.REPLAY_AHEAD_MAX


def test_with_no_names_a_replay_takes_every_market(capture):
    *_, last = iterators.books(replay=capture, aliases={"USDT": "USD"})
    assert (last.instrument, [level.price for level in last.bids]) == ("SOL/USD", [3, 1])
    assert [(t.instrument, t.price, t.side) for t in iterators.trades(replay=capture)] == [
        ("SOL/USD", 10, "sell"),
        ("SOL/USDT", 13, "sell"),
    ]


def test_vwap_across_venues_or_for_each(capture):
    source = {"replay": capture, "aliases": {"USDT": "USD"}}
    assert [value.vwap for value in iterators.vwaps(**source)] == [10, 12]
    each = iterators.vwaps(per_venue=True, window="1h", **source)
    assert [(value.symbol, value.vwap) for value in each] == [("SOL-USD", 10), ("SOL-USDT", 13)]


async def test_live_a_slow_loop_skips_to_the_newest_book_and_leaving_it_stops_the_feeds():
    async with Simulator(["okx:ETH/BTC"], levels=5, history=0) as sim:
        loop = iter(iterators.books(*sim.names, ws_urls=sim.ws_urls, rest_urls=sim.rest_urls))
        await asyncio.to_thread(next, loop)
        for price in range(1, 201):
            sim["okx"].market("ETH/BTC").show(bids=[(str(price), "1")], asks=[])
        count = 1
        while (await asyncio.to_thread(next, loop)).best_bid.price != Decimal(200):
            count += 1
        assert count < 200
        await asyncio.to_thread(loop.close)
        assert "crossbook feeds" not in [thread.name for thread in threading.enumerate()]


def test_a_loop_left_unfinished_does_not_hold_up_the_exit(capture):
    code = "import sys; from crossbook.aggregator.iterators import books\n"
    code += "loop = iter(books(replay=sys.argv[1])); next(loop)"
    done = subprocess.run([sys.executable, "-c", code, capture], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


def test_mistakes_are_raised_in_the_loop(capture, tmp_path):
    with pytest.raises(CrossbookError, match=r"missing\.gz"):
        list(iterators.trades(replay=tmp_path / "missing.gz"))
    with pytest.raises(RequestError, match="depth"):
        list(iterators.books(replay=capture, depth=0))
    with pytest.raises(RequestError, match="circle"):
        list(iterators.books(replay=capture, aliases={"A": "B", "B": "A"}))
