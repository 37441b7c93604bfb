import pytest
from prometheus_client import REGISTRY

from crossbook.feeds.runner import open_feeds
from crossbook.feeds.settings import FeedSettings
from crossbook.feeds.venues.base import Request
from crossbook.feeds.venues.binance import Binance
from crossbook.runtime.service import background
from crossbook.simulation import Fault, Simulator
from crossbook.vwap import MarketVwap, Span, backfill
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    for name in ("POLL_S", "RETRY_FIRST_S", "RETRY_CEILING_S"):
        monkeypatch.setattr(backfill, name, 0.005)


async def watch(simulator, window):
    settings = FeedSettings(ws_urls=simulator.ws_urls, rest_urls=simulator.rest_urls)
    feeds = await open_feeds(simulator.names, settings, books=False)
    vwap = MarketVwap(feeds.markets[0], Span.parse(window), feeds.now_ns)
    feeds.on_tick.append(vwap.tick)
    return vwap, background(feeds.run(), backfill.backfill(feeds, vwap))


async def test_a_history_too_short_is_given_up_on_and_new_trades_finish_the_job(caplog):
    async with Simulator(["bybit:SOL/USDT"]) as simulator:
        vwap, running = await watch(simulator, 70)
        async with running:
            await eventually(lambda: "stays incomplete" in caplog.text)
            assert (vwap.value().count, vwap.complete) == (60, False)
            asked = [request for request in simulator["bybit"].requests if "trade" in request.path]
            assert len(asked) == 1 + backfill.FRUITLESS_PAGES_MAX
            await simulator.subscribed("trades")
            for _ in range(10):
                simulator["bybit"].market("SOL/USDT").trade(185, 1)
            await eventually(lambda: vwap.complete)


async def test_a_failed_request_is_repeated_and_the_metrics_count_the_gaps():
    def metric(name):
        labels = {"venue": "coinbase", "symbol": "XRP-GBP"}
        return REGISTRY.get_sample_value(f"crossbook_vwap_{name}", labels)

    async with Simulator(["coinbase:XRP/GBP"]) as simulator:
        venue, (vwap, running) = simulator["coinbase"], await watch(simulator, "30s")
        venue.refuse(500, count=1, on="rest")
        async with running:
            await eventually(lambda: metric("complete"))
            assert 500 in [request.status for request in venue.requests]
            gaps = metric("gaps_total")
            venue.inject(Fault.DROP, "trades")
            *_, last = (venue.market("XRP/GBP").trade(2, 1) for _ in range(2))
            await eventually(lambda: metric("gaps_total") > gaps and metric("complete"))
    assert [entry[0] for entry in vwap.window.entries][-2:] == [last.id - 1, last.id]


async def test_a_host_that_refuses_paging_fills_a_gap_from_its_latest_page(monkeypatch):
    latest = Binance.history_request

    def request(venue, symbol, before_id, count):
        return Request("/absent") if before_id else latest(venue, symbol, None, count)

    monkeypatch.setattr(Binance, "history_request", request)
    async with Simulator(["binance:SOL/USDT"]) as simulator:
        venue, (vwap, running) = simulator["binance"], await watch(simulator, 50)
        async with running:
            await simulator.subscribed("trades")
            await eventually(lambda: vwap.complete)
            venue.inject(Fault.DROP, "trades")
            lost, _ = (venue.market("SOL/USDT").trade(185, 1) for _ in range(2))
            await eventually(lambda: vwap.window.between(lost.id, lost.id) and vwap.complete)
