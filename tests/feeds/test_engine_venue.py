"""An engine, in a process of its own, as a venue."""

import asyncio

import pytest

from crossbook.feeds.errors import FeedError
from crossbook.feeds.runner import open_feeds
from crossbook.feeds.settings import FeedSettings
from crossbook.runtime.service import background
from tests.support.engine import EngineProcess
from tests.support.waiting import eventually


@pytest.fixture
def engine(tmp_path):
    engine = EngineProcess(tmp_path, "--token", "private", "--public-token", "public")
    engine.http.headers["Authorization"] = "Bearer private"
    with engine:
        engine.post("/v1/pairs", base="BTC", quote="USD", tick_size="0.5", lot_size="0.1")
        yield engine


def place(engine, side, price, quantity):
    engine.post(
        "/v1/orders", pair="BTC-USD", user_id=side, side=side, price=price, quantity=quantity
    )


async def test_an_engines_book_and_trades_are_followed_through_a_halt_and_a_restart(engine):
    place(engine, "sell", "100.5", "2")
    settings = FeedSettings(rest_urls={"crossbook": engine.url}, engine_token="public")
    feeds = await open_feeds(["crossbook:btc/usd"], settings)
    [market], trades = feeds.markets, []
    book = market.book
    market.on_trade.append(lambda *trade: trades.append(trade))
    async with background(feeds.run()):
        await eventually(lambda: book.state == "live")
        assert book.top(10) == ([], [("100.5", "2")])

        await eventually(lambda: place(engine, "buy", "101", "0.1") or trades)
        history = await feeds.history(market)
        await eventually(lambda: trades[-1] == history[-1])
        assert history[-1][1:3] == (1005 * 10**17, 10**17)
        assert history[-1].taker_bought
        assert await feeds.history(market, history[0].id) == []

        engine.http.patch("/v1/pairs/BTC-USD", json={"state": "auction"}).raise_for_status()
        await eventually(lambda: book.reason == "its market is not open")
        place(engine, "buy", "101", "5")
        engine.http.patch("/v1/pairs/BTC-USD", json={"state": "open"}).raise_for_status()
        await eventually(lambda: book.state == "live")
        depth = engine.get("/v1/pairs/BTC-USD/depth")
        expected = [("101", depth["bids"][0][1].removesuffix(".0"))], []
        assert book.top(10) == expected

        engine.kill()
        await eventually(lambda: book.state == "stale")
        await asyncio.to_thread(engine.start)
        await eventually(lambda: book.state == "live")
        assert book.top(10) == expected

    without_token = FeedSettings(ws_urls={"crossbook": engine.url.replace("http", "ws")})
    feeds = await open_feeds(["crossbook:btc/usd"], without_token)
    with pytest.raises(FeedError, match=r"HTTP 401 .* check --engine-token"):
        await feeds.run()
