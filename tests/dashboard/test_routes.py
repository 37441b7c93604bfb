"""What the servers give the page, and what they keep from it."""

from decimal import Context, Decimal

import httpx2
import pytest

from crossbook.aggregator.service import Aggregator, AggregatorSettings
from crossbook.client import Client
from crossbook.dashboard.aggregator_http import serve_http
from crossbook.exchange import Limit
from crossbook.feeds.settings import FeedSettings
from crossbook.runtime.exposure import Exposure
from crossbook.runtime.service import background
from crossbook.simulation import Fault, Simulator
from tests.support.engine import EngineProcess
from tests.support.redis_server import DURABLE, RedisServer
from tests.support.waiting import eventually, wait_until

ORDER = {"user_id": "you", "pair": "BTC-USD", "side": "buy", "price": "1", "quantity": "1"}
TRADING = [("POST", "orders"), ("GET", "orders?user_id=you"), ("DELETE", "orders/1")]


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    env = {"PYTHONPROFILEIMPORTTIME": "1"}
    with EngineProcess(tmp_path_factory.mktemp("engine"), env=env) as engine:
        engine.post("/v1/pairs", base="BTC", quote="USD")
        yield engine


def test_trading_is_off_by_default(engine):
    assert engine.get("/dashboard/markets")["kinds"]["pairs"]["trading"] is False
    for method, path in TRADING:
        assert engine.http.request(method, f"/dashboard/{path}", json=ORDER).status_code == 404


def test_the_page_has_a_strict_policy_and_leads_to_the_api(engine):
    page = engine.http.get("/")
    assert page.headers["content-security-policy"].startswith("default-src 'none'; ")
    assert "unsafe" not in page.headers["content-security-policy"]
    assert 'href="/docs"' in page.text
    assert "/v1/orders" in engine.http.get("/docs").text
    assert "plotly.js v" in engine.http.get("/dashboard/plotly.js").text[:1000]
    assert "crossbook.dashboard" in engine.service.stderr
    assert "plotly" not in engine.service.stderr, "it was imported"
    for name in ("index.html", "..%2Fpage.py", "none.js"):
        assert engine.http.get(f"/dashboard/static/{name}").status_code == 404


def test_an_engines_vwap_follows_its_last_200_trades(engine):
    prices = []
    with Client(engine.url) as client:
        for count in (0, 3, 4, 150, 9, 10, 30, 1, 0, 250):
            new = [100 + (len(prices) + at) % 37 for at in range(count)]
            sides = ("buy", "sell")
            orders = [Limit(side, "BTC-USD", side, price, 1) for price in new for side in sides]
            if orders:
                client.batch(orders)
            prices += new
            frame = engine.get("/dashboard/frame", kind="pairs", name="BTC-USD")
            last = prices[-200:]
            mean = Context(28).divide(sum(last), len(last) or 1)
            assert (Decimal(frame["vwap"]["value"] or 0), frame["vwap"]["count"]) == (
                mean,
                len(last),
            )
            assert [int(trade["price"]) for trade in frame["trades"]] == prices[::-1][:100]


def test_the_ticket_is_no_way_around_the_token(tmp_path):
    options = ("--token", "private", "--public-token", "public", "--dashboard-trading")
    engine = EngineProcess(tmp_path, *options)
    engine.http.headers["authorization"] = "Bearer private"

    def status(method, path, token, **headers):
        headers["authorization"] = f"Bearer {token}"
        url = f"/dashboard/{path}"
        return engine.http.request(method, url, json=ORDER, headers=headers).status_code

    with engine:
        engine.post("/v1/pairs", base="BTC", quote="USD")
        for call in TRADING:
            assert (status(*call, "wrong"), status(*call, "public")) == (401, 403)
            assert status(*call, "private", origin="https://elsewhere.example") == 403
        for path in ("markets", "frame?kind=pairs&name=BTC-USD"):
            assert (status("GET", path, "wrong"), status("GET", path, "public")) == (401, 200)
        assert engine.get("/v1/users/you/orders")["orders"] == []
        assert status("POST", "orders", "private") == 200


async def test_an_aggregator_is_ready_while_a_book_is_live_and_shows_each_trade_once():
    async with Simulator(["kraken:BTC/USD"], history=5) as sim:
        urls = FeedSettings(ws_urls=sim.ws_urls, rest_urls=sim.rest_urls)
        aggregator = await Aggregator.open(sim.names, urls, AggregatorSettings())
        [market], truth = aggregator.feeds.markets, sim["kraken"].market("BTC/USD")
        async with (
            serve_http(aggregator, Exposure(token="token"), 0) as url,
            httpx2.AsyncClient(base_url=url, trust_env=False, timeout=30) as http,
        ):

            async def frame():
                return (await http.get("/dashboard/frame?kind=instruments&name=BTC/USD")).json()

            for path in ("/metrics", "/readyz", "/dashboard/markets", "/dashboard/quote"):
                assert (await http.get(path)).status_code == 401
            http.headers["authorization"] = "Bearer token"
            assert (await http.get("/healthz")).status_code == 200
            assert (await http.get("/readyz")).status_code == 503

            async with background(aggregator.run()):
                window = aggregator.instrument().vwap.window
                await eventually(lambda: market.book.state == "live" and len(window.entries) == 5)
                assert (await http.get("/readyz")).status_code == 200
                assert 'feed_book_live{symbol="BTC/USD"' in (await http.get("/metrics")).text
                sim["kraken"].inject(Fault.REPEAT, "trades")
                truth.trade("100", "1")
                truth.trade("101", "2")
                await eventually(lambda: len(window.entries) == 7)
                shown = [(Decimal(t["price"]), t["side"]) for t in (await frame())["trades"]]
                assert shown == [(trade.price, trade.side) for trade in reversed(truth.trades)]

                sim["kraken"].refuse(503, count=None, on="all")
                sim["kraken"].disconnect()
                await eventually(lambda: market.book.state == "stale")
                assert (await http.get("/readyz")).status_code == 503
                assert (await frame())["book"] == {"bids": [], "asks": []}
                assert (await frame())["feeds"][0]["state"] == "stale"


def test_a_standby_names_its_leader(tmp_path):
    with RedisServer(tmp_path / "redis", *DURABLE) as redis:
        leader, standby = (EngineProcess(tmp_path / name, "--journal", redis.url) for name in "ab")
        with leader, standby.start(wait=False).service as service:
            service.wait_for("HTTP on")
            wait_until(lambda: str(leader.port) in standby.http.get("/dashboard/markets").text)
            assert standby.http.get("/dashboard/markets").status_code == 503
            assert standby.http.get("/").status_code == 200
