"""Trades and candles, from markets that the test drives itself."""

from decimal import Decimal

import pytest

from crossbook.aggregator import candles, trades
from crossbook.aggregator.errors import TooSlowError
from crossbook.aggregator.instrument import Instrument
from crossbook.feeds.market import Market
from crossbook.vwap import Span

S = 10**9


class Rig:
    def __init__(self):
        self.now_ns = 5 * S
        self.instrument = Instrument("ETH/BTC", {}, Span.parse(200), lambda: self.now_ns)
        self.markets = {
            venue: Market(venue, "ETHBTC", "ETH/BTC", contiguous_ids=True, trades_live=True)
            for venue in "ab"
        }
        for market in self.markets.values():
            self.instrument.follow(market)

    def trade(self, venue, id, price=1, size=1, at_s=10, block=False):
        for listener in self.markets[venue].on_trade:
            listener(id, price * 10**18, size * 10**18, at_s * S, True, 1, block)

    def connect(self, venue, live):
        self.markets[venue].trades_live = live
        for listener in self.markets[venue].on_trades_live:
            listener(live)


@pytest.fixture
def rig():
    return Rig()


def taken(queue):
    batch, interrupted = queue.take()
    return [(trade.venue, trade.id) for trade in batch], interrupted


def test_a_repeated_trade_is_passed_on_once(rig):
    with rig.instrument.trades() as queue, rig.instrument.trades(["B"]) as only_b:
        for venue, id in [("a", 1), ("b", 1), ("a", 2), ("a", 1), ("a", 2)]:
            rig.trade(venue, id)
        assert taken(queue) == ([("a", 1), ("b", 1), ("a", 2)], [])
        assert taken(only_b) == ([("b", 1)], [])


def test_an_outage_or_a_jump_in_ids_is_reported(rig):
    with rig.instrument.trades() as queue:
        rig.connect("b", False)
        assert [taken(queue)[1] for _ in range(2)] == [["b"], ["b"]]
        rig.connect("b", True)
        assert [taken(queue)[1] for _ in range(2)] == [["b"], []]
        rig.trade("a", 1)
        rig.trade("a", 3)
        assert taken(queue) == ([("a", 1), ("a", 3)], ["a"])


@pytest.mark.parametrize("price", [1, 7])
def test_no_trade_is_lost_when_a_venue_restarts_its_ids(rig, price):
    with rig.instrument.trades() as queue:
        for id in (1, 2, 3, 4, 5):
            rig.trade("a", id, at_s=10)
        queue.take()
        for id in (1, 2, 1):
            rig.trade("a", id, price=price, at_s=60)
        assert taken(queue) == ([("a", 1), ("a", 2)], ["a"])
        rig.trade("a", 3, price=price, at_s=61)
        assert taken(queue) == ([("a", 3)], [])
        rig.trade("a", 5, price=price, at_s=62)
        assert taken(queue) == ([("a", 5)], ["a"])


def test_a_late_trade_or_the_latest_with_a_new_time_is_no_restart(rig):
    with rig.instrument.trades() as queue:
        for id, at_s in [(2, 10), (1, 9), (2, 60), (3, 61)]:
            rig.trade("a", id, at_s=at_s)
        assert taken(queue) == ([("a", 2), ("a", 1), ("a", 3)], [])


def test_the_latest_trade_with_a_new_time_is_a_repeat_for_a_later_listener_too(rig):
    with rig.instrument.trades():
        rig.trade("a", 5, at_s=10)
    with rig.instrument.trades() as queue:
        rig.trade("a", 5, at_s=60)
        rig.trade("a", 6, at_s=61)
        assert taken(queue) == ([("a", 6)], [])


@pytest.mark.parametrize("first_id", [1, 9])
def test_what_passed_while_nobody_listened_is_no_loss(rig, first_id):
    with rig.instrument.trades():
        rig.trade("a", 5, at_s=10)
    rig.trade("a", 6, at_s=11)
    with rig.instrument.trades() as queue:
        rig.trade("a", first_id, at_s=60)
        assert taken(queue) == ([("a", first_id)], [])
        rig.trade("a", first_id + 2, at_s=61)
        assert taken(queue) == ([("a", first_id + 2)], ["a"])


def test_a_full_backlog_is_an_error_and_never_a_gap(rig, monkeypatch):
    monkeypatch.setattr(trades, "BACKLOG_MAX", 3)
    with rig.instrument.trades() as slow, rig.instrument.trades() as quick:
        for id in range(9):
            rig.trade("a", id)
            assert taken(quick)[0] == [("a", id)]
        with pytest.raises(TooSlowError):
            slow.take()


def shown(series, revision=None):
    return [
        (c.start_time_ns // S, c.first.price, c.high, c.low, c.last.price, c.closed, c.complete)
        for c in series.since(revision)
    ]


def test_candles_follow_venue_time_and_take_late_trades(rig):
    with rig.instrument.candles(10) as series:
        rig.trade("a", 1, price=7, at_s=9)
        rig.trade("a", 2, price=5, size=2, at_s=12)
        rig.trade("a", 3, price=6, at_s=19)
        rig.trade("a", 4, price=99, at_s=19, block=True)
        rig.trade("b", 1, price=4, at_s=10)
        assert shown(series) == [(0, 7, 7, 7, 7, False, False), (10, 4, 6, 4, 6, False, True)]
        rig.instrument.tick(22 * S)
        seen = series.revision
        rig.trade("b", 2, price=9, at_s=15)
        assert shown(series, seen) == [(10, 4, 9, 4, 6, True, True)]
        (candle,) = series.since(seen)
        assert (candle.count, candle.volume, candle.notional) == (4, Decimal(5), Decimal(29))


def test_candles_that_an_outage_touches_are_incomplete(rig):
    with rig.instrument.candles(10) as series:
        rig.trade("a", 1, at_s=10)
        rig.connect("b", False)
        rig.trade("a", 2, at_s=20)
        rig.now_ns = 31 * S
        rig.connect("b", True)
        rig.trade("a", 3, at_s=32)
        rig.trade("a", 4, at_s=40)
        assert [candle.complete for candle in series.since(None)] == [False, False, False, True]


def test_a_forgotten_candle_is_neither_rebuilt_nor_skipped(rig, monkeypatch):
    monkeypatch.setattr(candles, "CANDLES_KEPT", 2)
    with rig.instrument.candles(1) as series:
        for id, at_s in enumerate([10, 11, 12, 10]):
            rig.trade("a", id, at_s=at_s)
        assert [row[0] for row in shown(series)] == [11, 12]
        with pytest.raises(TooSlowError):
            series.since(0)
