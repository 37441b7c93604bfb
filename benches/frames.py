"""Book frames for the feed benchmarks: seeded ones, and real ones where those are at hand."""

import json
import random
from typing import NamedTuple

from crossbook._core.consolidation import View
from crossbook._core.feeds import Book
from crossbook.feeds import capture
from crossbook.rpc.generated import market_data_pb2
from tests.support.reference import CAPTURES

_MID = 6_183_750


class Workload(NamedTuple):
    venue: str
    base: str
    quote: str
    snapshot: str | None
    frames: list[str]


def _compact(message):
    return json.dumps(message, separators=(",", ":"))


def _level(rng, side, distance, *, removed=False):
    size = 0 if removed else rng.lognormvariate(-2, 2) + 1e-5
    return [f"{(_MID + side * (distance + 1)) / 100:.8f}", f"{size:.5f}000"]


def binance_diffs(count, levels):
    """Diffs of `levels` changes each. Half are near the top of a book of about 1,000 a side."""
    rng = random.Random(levels)
    bids, asks = ([_level(rng, side, at) for at in range(1000)] for side in (-1, 1))
    snapshot = _compact({"lastUpdateId": 50_000_000_000, "bids": bids, "asks": asks})

    def changes(side, number):
        places = {int(rng.expovariate(1 / rng.choice((20, 500)))) for _ in range(number)}
        return [_level(rng, side, at, removed=rng.random() < 0.35) for at in sorted(places)]

    frames = []
    for at in range(count):
        first = 50_000_000_001 + 10 * at
        data = {"e": "depthUpdate", "E": 1_723_161_255_208 + 100 * at, "s": "BTCUSDT"}
        data |= {"U": first, "u": first + 9}
        data |= {
            "b": changes(-1, (levels + at % 2) // 2),
            "a": changes(1, (levels + 1 - at % 2) // 2),
        }
        frames.append(_compact({"stream": "btcusdt@depth@100ms", "data": data}))
    return Workload("binance", "BTC", "USDT", snapshot, frames)


def bitstamp_books(count):
    """Whole books of 100 levels a side."""
    rng = random.Random(100)
    frames = []
    for at in range(count):
        bids, asks = (
            [_level(rng, side, place) for place in sorted(rng.sample(range(400), 100))]
            for side in (-1, 1)
        )
        for level in bids + asks:
            level[0] = level[0][:-6]
        time_us = 1_639_683_679_231_385 + 100_000 * at
        data = {
            "timestamp": str(time_us)[:-6],
            "microtimestamp": str(time_us),
            "bids": bids,
            "asks": asks,
        }
        frames.append(_compact({"data": data, "channel": "order_book_btcusd", "event": "data"}))
    return Workload("bitstamp", "BTC", "USD", None, frames)


def recorded_binance(name, base, quote):
    """One symbol's snapshot and diffs from a reference capture, or None without it."""
    if not (path := CAPTURES / f"{name}.jsonl.gz").exists():
        return None
    records = list(capture.read(path))
    [snapshot] = (r.data.decode() for r in records if f"depth?symbol={base}{quote}&" in r.url)
    stream = f"{base}{quote}@depth".lower().encode()
    frames = [r.data.decode() for r in records if r.kind == "ws" and stream in r.data]
    return Workload("binance", base, quote, snapshot, frames)


class Top:
    """The top ten of a market and a second venue's, worked out again after every frame."""

    def __init__(self, market):
        # The other venue's levels are all worse, so the answer can be checked against a peer's.
        other = Book()
        other.replace(
            [(f"{n}e-9", "1") for n in range(1, 101)], [(f"{n}e9", "1") for n in range(1, 101)], 0
        )
        books = [(market.venue, market.symbol, market.book), ("other", "X", other)]
        self._view = View(market.instrument, books, 10)
        market.on_book.append(self._view.refresh)

    def levels(self):
        book = market_data_pb2.Book.FromString(self._view.message(0, 0))
        return [
            [[float(at.price), float(at.size)] for at in side] for side in (book.bids, book.asks)
        ]
