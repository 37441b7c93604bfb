"""A trade stream that stops on a working connection does not pass for a quiet market."""

import pytest

from crossbook.feeds.limits import Rate
from crossbook.feeds.live import access, trade_watch
from tests.feeds.rig import VENUES, running
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    for name in ("QUIET_FIRST_S", "QUIET_CEILING_S", "STREAM_LAG_S"):
        monkeypatch.setattr(trade_watch, name, 0.05)
    monkeypatch.setattr(access, "_PROBE_RATE", Rate(1000, burst=1))


def questions(venue):
    return [request for request in venue.requests if "trade" in request.path]


@pytest.mark.parametrize("name", VENUES)
async def test_a_stopped_stream_is_down_until_a_new_subscription_brings_a_trade(name):
    async with running(f"{name}:ETH/BTC") as rig:
        [audit], venue = rig.audits, rig.simulator[name]
        await rig.settle()
        await venue.subscribed("trades")
        await rig.step_until(lambda: audit.trades and audit.market.trades_live)
        changes, connections = [], venue.connections
        audit.market.on_trades_live.append(changes.append)

        venue.stall("ETH/BTC", "trades")
        audit.truth.trade(1, 1)
        await eventually(lambda: False in changes)
        await venue.subscribed("trades")
        trade = audit.truth.trade(2, 1)
        await eventually(lambda: audit.trades[-1][0] == trade.id and audit.market.trades_live)
        assert (audit.states, venue.connections) == (["live"], connections)


async def test_a_stream_that_never_starts_is_noticed():
    async with running("binance:ETH/BTC") as rig:
        [audit], venue = rig.audits, rig.simulator["binance"]
        await venue.subscribed("trades")
        await eventually(lambda: audit.market.trades_live)
        venue.stall("ETH/BTC", "trades")
        await rig.step_until(lambda: audit.trades)


async def test_a_quiet_market_is_left_alone():
    async with running("okx:ETH/BTC") as rig:
        [audit], venue = rig.audits, rig.simulator["okx"]
        await eventually(lambda: len(questions(venue)) >= 3)
        assert audit.market.trades_live
        assert not any("unsubscribe" in message for message in venue.received)


async def test_a_venue_that_refuses_the_question_is_not_asked_again():
    def block(simulator):
        simulator["bybit"].refuse(403, on="rest")

    async with running("bybit:ETH/BTC", prepare=block) as rig:
        [audit], venue = rig.audits, rig.simulator["bybit"]
        await eventually(lambda: questions(venue) and len(audit.market.on_trade) == 1)
        assert (len(questions(venue)), audit.market.trades_live) == (1, True)
