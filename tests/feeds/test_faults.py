"""Under each fault, no wrong book is shown as live (the rig checks that), and the feed recovers."""

import itertools

import pytest

from crossbook.feeds.errors import FeedError
from crossbook.feeds.runner import open_feeds
from crossbook.runtime.service import background
from crossbook.simulation import Fault, Simulator
from tests.feeds.rig import VENUES, running, settings_for
from tests.support.waiting import eventually


def two_markets(venue):
    return f"{venue}:ETH/BTC", f"{venue}:BTC/USDT"


@pytest.mark.parametrize(
    ("venue", "fault"),
    [
        *itertools.product(["binance", "bybit", "coinbase", "okx"], [Fault.DROP, Fault.REORDER]),
        *itertools.product(VENUES, [Fault.GARBLE]),
        ("kraken", Fault.CORRUPT),
    ],
)
async def test_a_spoiled_update_costs_only_its_own_book_a_new_snapshot(venue, fault):
    async with running(*two_markets(venue)) as rig:
        spoiled, other = rig.audits
        await rig.settle()
        rig.simulator[venue].inject(fault, instrument="ETH/BTC")
        await rig.step_until(lambda: "stale" in spoiled.states)
        await rig.settle()
        assert rig.simulator[venue].connections == (2 if venue == "coinbase" else 1)
        # Coinbase counts by connection, and the end of Bitstamp's frame is what names its symbol.
        if venue not in ("coinbase", "bitstamp"):
            assert other.states == ["live"]


async def test_a_lost_kraken_update_shows_in_the_checksum():
    async with running("kraken:ETH/BTC") as rig:
        [audit] = rig.audits
        await rig.settle()
        rig.simulator["kraken"].inject(Fault.DROP)
        audit.truth.show([(1, 1)], [(3, 1)])
        audit.truth.show([(1, 2)], [(3, 1)])
        await eventually(lambda: audit.reasons and audit.is_current())
        assert audit.reasons == ["its checksum did not match"]


async def test_bitstamp_updates_out_of_order_bring_a_new_snapshot():
    async with running("bitstamp:ETH/BTC") as rig:
        [audit] = rig.audits
        await rig.settle()
        rig.simulator["bitstamp"].inject(Fault.REORDER)
        await rig.step_until(lambda: audit.reasons)
        await rig.settle()
        assert audit.reasons == ["updates came out of order"]
        # Nothing shows that the early frame is early until the late one comes.
        assert len(audit.wrong) <= 1
        audit.wrong.clear()


async def test_a_lost_bitstamp_update_is_mended_by_the_next_refresh(monkeypatch):
    monkeypatch.setattr("crossbook.feeds.venues.bitstamp.Bitstamp.refresh_s", 0.2)
    async with running("bitstamp:ETH/BTC") as rig:
        [audit] = rig.audits
        await rig.settle()
        rig.simulator["bitstamp"].inject(Fault.DROP)
        audit.truth.show([(1, 1)], [(3, 1)])
        await eventually(audit.is_current)
        assert audit.states == ["live"]


@pytest.mark.parametrize("venue", VENUES)
async def test_a_repeated_update_changes_nothing(venue):
    async with running(f"{venue}:ETH/BTC") as rig:
        await rig.settle()
        rig.simulator[venue].inject(Fault.REPEAT, count=5)
        rig.simulator.step(20)
        await rig.settle()
        assert rig.audits[0].states == ["live"]


@pytest.mark.parametrize("venue", VENUES)
async def test_a_dropped_connection_takes_its_books_out_until_it_is_back(venue):
    async with running(f"{venue}:ETH/BTC") as rig:
        [audit] = rig.audits
        await rig.settle()
        await rig.simulator.subscribed("trades")
        trades_live = []
        audit.market.on_trades_live.append(trades_live.append)
        rig.simulator[venue].disconnect()
        await eventually(lambda: audit.reasons and len(trades_live) == 2)
        await rig.settle()
        assert (audit.states, trades_live) == (["live", "stale", "live"], [False, True])
        assert audit.reasons[0].startswith(f"lost the connection to {venue}")


async def test_a_silent_venue_leaves_while_the_others_go_on():
    async with running("okx:ETH/BTC", "kraken:ETH/BTC", silence_s=1) as rig:
        okx, kraken = rig.audits
        await rig.settle()
        rig.simulator["okx"].stall()
        await rig.step_until(lambda: okx.reasons)
        await rig.settle()
        assert (okx.reasons, kraken.states) == (["okx sent nothing for 1 s"], ["live"])


@pytest.mark.parametrize("venue", VENUES)
async def test_one_book_that_stops_on_an_open_socket_is_subscribed_again(venue):
    async with running(*two_markets(venue)) as rig:
        stalled, other = rig.audits
        await rig.settle()
        rig.simulator[venue].stall("ETH/BTC")
        rig.simulator.step(10)
        # The deadline is brought forward for this book, as waiting for it would be slow.
        book = stalled.market.book
        await eventually(other.is_current)
        assert book.check(book.received_ns + 1000 * 10**9)
        next(rig.feeds._sessions()).turned(stalled.market)
        await rig.settle()
        assert (stalled.states, other.states) == (["live", "stale", "live"], ["live"])
        assert rig.simulator[venue].connections == (2 if venue == "coinbase" else 1)


@pytest.mark.parametrize("venue", ["binance", "bitstamp", "okx"])
async def test_a_request_to_reconnect_is_honoured_and_is_no_error(venue):
    async with running(f"{venue}:ETH/BTC", exit_on_error=True) as rig:
        await rig.settle()
        rig.simulator[venue].request_reconnect()
        await eventually(lambda: rig.simulator[venue].connections == 2)
        await rig.settle()
        assert rig.audits[0].reasons == [f"{venue} asked for a new connection"]


@pytest.mark.parametrize("service", ["rest", "ws"])
async def test_nothing_more_is_asked_until_retry_after_has_passed(service):
    async with running(*(f"binance:A{n}/USDT" for n in range(4)), levels=10) as rig:
        venue = rig.simulator["binance"]
        await rig.settle()
        venue.refuse(429, retry_after_s=1, count=1, on=service)
        venue.disconnect()
        await eventually(lambda: all(audit.reasons for audit in rig.audits))
        await rig.settle()
        [(refused, following)] = (
            pair for pair in itertools.pairwise(venue.requests) if pair[0].status == 429
        )
        assert following.time_s - refused.time_s >= 1


@pytest.mark.parametrize(("service", "flag"), [("all", "--ws-url"), ("rest", "--rest-url")])
async def test_a_region_block_ends_the_run_with_a_hint(service, flag):
    async with Simulator(["binance:ETH/BTC"], levels=10, history=0) as simulator:
        simulator["binance"].refuse(451, on=service)
        feeds = await open_feeds(simulator.names, settings_for(simulator))
        with pytest.raises(FeedError, match=f"HTTP 451 .* your region, so try {flag} binance=URL"):
            await feeds.run()
        assert "HTTP 451" in feeds.markets[0].book.reason


async def test_a_block_that_comes_later_is_waited_out():
    async with running("okx:ETH/BTC") as rig:
        await rig.settle()
        rig.simulator["okx"].refuse(451, count=3)
        rig.simulator["okx"].disconnect()
        await eventually(lambda: rig.audits[0].reasons)
        await rig.settle()


async def test_the_stream_is_tried_when_only_rest_is_blocked():
    def block(simulator):
        simulator["bybit"].refuse(403, on="rest")

    async with running("bybit:ETH/BTC", prepare=block) as rig:
        await rig.settle()


@pytest.mark.parametrize("venue", VENUES)
async def test_an_unchecked_symbol_that_does_not_exist_is_given_up(venue, caplog, monkeypatch):
    monkeypatch.setattr("crossbook.feeds.venues.bitstamp.Bitstamp.snapshot_wait_s", 0)
    async with Simulator([f"{venue}:ETH/BTC"], levels=10, history=0) as simulator:
        simulator[venue].refuse(500, count=1, on="rest")
        names = [f"{venue}:NOPE/BTC", f"{venue}:ETH/BTC"]
        feeds = await open_feeds(names, settings_for(simulator), books=venue != "coinbase")
        missing, real = feeds.markets
        trades = []
        real.on_trade.append(lambda *trade: trades.append(trade))
        async with background(feeds.run(), simulator.run(50)):
            await eventually(lambda: f"giving up on {missing.name}" in caplog.text)
            trades.clear()
            await eventually(lambda: trades and (venue == "coinbase" or real.book.state == "live"))


async def test_exit_on_error_raises_in_place_of_reconnecting():
    async def lose_the_connection():
        async with running("okx:ETH/BTC", exit_on_error=True) as rig:
            await rig.settle()
            rig.simulator["okx"].disconnect()
            await eventually(lambda: False)

    with pytest.raises(FeedError, match="lost the connection to okx"):
        await lose_the_connection()
