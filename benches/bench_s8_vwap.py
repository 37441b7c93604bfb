"""S8: a Coinbase match frame to a new VWAP, in process."""

import json
import random
import tempfile
import time
import uuid
from collections import deque
from decimal import Context, Decimal
from fractions import Fraction
from functools import partial
from pathlib import Path
from statistics import harmonic_mean

from benches.harness import REPEATS, compare, cpu_seconds, report, run_peer
from crossbook.feeds.market import Market
from crossbook.feeds.stream import Stream
from crossbook.vwap import MarketVwap, Span, Vwap

SMALL, LARGE = 200, 200_000
TIMED = 100_000
"""Frames timed on each side, after those that fill the window."""


def matches(count):
    chance, cents = random.Random(8), 7_870_000
    for index in range(count):
        cents += chance.randint(-60, 60)
        maker, taker = (str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(2))
        seconds, micros = divmod(index * 9_973, 10**6)
        yield {
            "type": "match",
            "trade_id": 410_079_944 + index,
            "maker_order_id": maker,
            "taker_order_id": taker,
            "side": chance.choice(("buy", "sell")),
            "size": f"{max(1e-8, chance.lognormvariate(-5, 2)):.8f}".rstrip("0").rstrip("."),
            "price": f"{cents / 100:.2f}",
            "product_id": "BTC-USD",
            "sequence": 45_380_900_522 + 7 * index,
            "time": f"2027-01-05T14:{seconds // 60:02}:{seconds % 60:02}.{micros:06}Z",
        }


def recount(trades):
    amounts = [(Fraction(trade["price"]), Fraction(trade["size"])) for trade in trades]
    average = sum(price * size for price, size in amounts) / sum(size for _, size in amounts)
    return Context(prec=28).divide(*average.as_integer_ratio())


def ours(frames, window, expected):
    market = Market("coinbase", "BTC-USD", "BTC/USD", contiguous_ids=True, trades_live=True)
    vwap = MarketVwap(market, Span.parse(window), time.time_ns)
    feed, now_ns = Stream.of("coinbase", [market]).feed, time.time_ns()
    latest, divide = deque(maxlen=1), vwap.window.vwap
    vwap.on_change.append(lambda added: latest.append(divide()))

    def work(some):
        for frame in some:
            feed(frame, now_ns)

    work(frames[-TIMED - window : -TIMED])
    timed = frames[-TIMED:]
    seconds = cpu_seconds(lambda: work(timed))
    assert (latest[0], vwap.complete) == (expected, True)
    return TIMED / seconds


def ccxt(path, trades):
    result = run_peer("ccxt_matches", path)
    assert result["newest"] == [[float(t["price"]), float(t["size"])] for t in trades[-SMALL:]]
    return result["rate"]


def own_data(trades, expected):
    amounts = [(Decimal(trade["price"]), Decimal(trade["size"])) for trade in trades[-TIMED:]]
    vwap, latest = Vwap(SMALL), deque(maxlen=1)

    def work():
        for price, size in amounts:
            vwap.add(price, size)
            latest.append(vwap.value)

    seconds = cpu_seconds(work)
    assert latest[0] == expected
    return TIMED / seconds


def one_round(frames, expected, peer):
    """Our turns are a tenth as long as the peer's, so they come before it and again after it."""
    rates = {SMALL: [], LARGE: []}

    def take_turns(*windows):
        for window in windows:
            rates[window].append(ours(frames, window, expected[window]))

    take_turns(SMALL, LARGE, SMALL)
    peer_rate = peer()
    take_turns(SMALL, LARGE, SMALL)
    return harmonic_mean(rates[SMALL]), harmonic_mean(rates[LARGE]), peer_rate


def main():
    trades = [*matches(LARGE + TIMED)]
    frames = [json.dumps(trade, separators=(",", ":")).encode() for trade in trades]
    expected = {window: recount(trades[-window:]) for window in (SMALL, LARGE)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "matches.jsonl")
        path.write_bytes(b"\n".join(frames[-TIMED:]))
        rounds = [one_round(frames, expected, partial(ccxt, path, trades)) for _ in range(REPEATS)]
    small, large, peer = zip(*rounds, strict=True)
    compare("window of 200", small, "ccxt.pro, no VWAP", peer, "/s", at_least=10)
    compare("window of 200,000", large, "window of 200", small, "/s", at_least=0.8)
    report("Vwap.add and .value, own Decimals", own_data(trades, expected[SMALL]), "/s")
