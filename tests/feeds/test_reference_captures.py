"""Real traffic gives the books and sums that were worked out for it independently."""

import json
import logging
import re
from decimal import Decimal

import pytest

from crossbook.aggregator.capture_report import make_report
from crossbook.feeds import capture
from crossbook.feeds.market import Market
from crossbook.feeds.stream import Stream
from crossbook.vwap import Span
from tests.support.reference import CAPTURES, needs_reference_data

pytestmark = needs_reference_data

# Each capture, and which of its results come from channels that crossbook subscribes to.
USED = {
    "binance-10pairs-2021-04": {"books"},
    "binance-4pairs-2021-10": {"books"},
    "binance-bitstamp-ethbtc-frames-2021": {"books"},
    "binance-btcusdt-2024": {"books", "trades"},
    "bitstamp-10pairs-2021-04-05": {"books", "trades"},
    "bitstamp-10pairs-2022-01": {"books", "trades"},
    "bitstamp-trades-bchusd-2023": {"trades"},
    "bybit-btcusdt-2026": {"books", "trades"},
    "coinbase-advanced-2026": {"books"},
    "coinbase-exchange-7pairs-2021": {"trades"},
    "coinbase-exchange-matches-2022": {"trades"},
    "kraken-v1-10pairs-2021-04-17": set(),
    "kraken-v2-btcusd-2023": {"books"},
    "kraken-v2-btcusd-2026": {"books"},
    "multi-btc-2026": {"books"},
    "okx-btcusdt-2022": {"books", "trades"},
    "rest-trades-binance-bitstamp": {"trades"},
}


@pytest.mark.parametrize("name", USED)
async def test_a_capture_gives_its_expected_result_with_no_fault(name, caplog):
    expected = json.loads((CAPTURES / "expected" / f"{name}.json").read_text())
    report = json.loads(
        json.dumps(await make_report(CAPTURES / f"{name}.jsonl.gz", 10, Span.parse(200)))
    )

    books = expected["books"] if "books" in USED[name] else {}
    drifted = name == "binance-btcusdt-2024"
    assert report["books"] == {
        market: {
            "state": "live",
            "complete": not drifted,
            "bids": book["bids"],
            "asks": book["asks"],
        }
        for market, book in books.items()
    }
    trades = expected["trades"] if "trades" in USED[name] else {}
    assert {market: sums(value) for market, value in report["vwap"].items()} == {
        market: sums(value["window"]) for market, value in trades.items()
    }
    assert not [record.message for record in caplog.records if record.levelno > logging.INFO]


def sums(window):
    return window["count"], Decimal(window["sum_price_size"]), Decimal(window["sum_size"])


def test_each_of_the_514_kraken_checksums_is_verified():
    verified = 0
    for year in (2023, 2026):
        records = capture.read(CAPTURES / f"kraken-v2-btcusd-{year}.jsonl.gz")
        frames = [record.data for record in records if b'"checksum"' in record.data]
        for at, frame in enumerate(frames):
            spoiled = re.sub(rb'"checksum":\d+', b'"checksum":1', frame)
            assert final_state([*frames[:at], frame]) == "live"
            assert final_state([*frames[:at], spoiled]) == "stale"
            verified += 1
    assert verified == 514


def final_state(frames):
    market = Market("kraken", "BTC/USD", "BTC/USD")
    feed = Stream.of("kraken", [market]).feed
    for frame in frames:
        feed(frame, 0)
    return market.book.state
