"""Starting the demo's parts, each as its own command would."""

import asyncio
import contextlib
import logging
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from crossbook.aggregator.grpc_api import serve_grpc
from crossbook.aggregator.service import Aggregator, AggregatorSettings
from crossbook.client import AsyncClient
from crossbook.dashboard.instruments import Instruments
from crossbook.dashboard.pairs import Pairs
from crossbook.dashboard.service import Dashboard
from crossbook.demo.traders import Traders
from crossbook.engine.http.gateway import HttpSettings, serve_engine
from crossbook.engine.service import Engine
from crossbook.engine.settings import EngineSettings
from crossbook.errors import CrossbookError
from crossbook.feeds.runner import open_feeds
from crossbook.feeds.settings import FeedSettings
from crossbook.runtime.exposure import Exposure
from crossbook.runtime.service import background
from crossbook.simulation import Simulator
from crossbook.vwap import MarketVwap
from crossbook.vwap.backfill import backfill
from crossbook.vwap.service import Windows
from crossbook.web.listener import bind

VWAP_MARKETS = ["coinbase:BTC/USD", "coinbase:ETH/USD", "coinbase:ETH/BTC"]
SIMULATED_MARKETS = [
    *VWAP_MARKETS,
    *(f"{venue}:BTC/USD" for venue in ("bitstamp", "kraken", "okx")),
    *(f"{venue}:ETH/BTC" for venue in ("binance", "bitstamp", "bybit")),
    "kraken:ETH/USD",
]
TAKER_FEE = "0.001"
STEPS_PER_S = 3
START_S = 60


@dataclass(frozen=True)
class Services:
    """The running demo."""

    http_url: str
    grpc_address: str
    client: AsyncClient
    aggregator: Aggregator
    vwaps: list[MarketVwap]


@contextlib.asynccontextmanager
async def running(http_port: int, grpc_port: int) -> AsyncIterator[Services]:
    """Run everything for as long as the block does. It starts once all of it has prices."""
    logging.getLogger("crossbook").setLevel(logging.WARNING)
    # A new engine has too few trades to fill a window, which is no cause for a warning here.
    logging.getLogger(backfill.__module__).setLevel(logging.ERROR)
    async with contextlib.AsyncExitStack() as stack:
        enter = stack.enter_async_context
        simulator = await enter(Simulator(SIMULATED_MARKETS))
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="crossbook-demo-"))
        engine = Engine(EngineSettings(folder=Path(folder)))
        instruments, pairs = Instruments(), Pairs(engine, trading=True)
        routes = Dashboard(instruments=instruments, pairs=pairs, simulated=True).routes()
        url = await enter(serve_engine(engine, HttpSettings(port=_if_free(http_port)), routes))
        client = await enter(AsyncClient(url))
        traders = Traders(client, simulator.prices)
        await traders.open()

        feed_settings = FeedSettings(
            ws_urls=simulator.ws_urls, rest_urls={**simulator.rest_urls, "crossbook": url}
        )
        aggregator = await Aggregator.open(
            [*(f"crossbook:{pair}" for pair in traders.pairs), *simulator.names],
            feed_settings,
            AggregatorSettings(fees=dict.fromkeys(feed_settings.rest_urls, TAKER_FEE)),
        )
        instruments.follow(aggregator)
        address = await enter(serve_grpc(aggregator, Exposure(), _if_free(grpc_port)))

        feeds = await open_feeds(VWAP_MARKETS, feed_settings, books=False, trades=True)
        vwaps = Windows(feeds).markets

        async with background(
            simulator.run(STEPS_PER_S),
            traders.run(STEPS_PER_S),
            aggregator.run(),
            feeds.run(),
            *(backfill(feeds, vwap) for vwap in vwaps),
        ):
            await _until_live(aggregator, vwaps)
            yield Services(url, address, client, aggregator, vwaps)


def _if_free(port: int) -> int:
    """`port`, or 0 for any free one."""
    try:
        with bind(Exposure(), port):
            return port
    except CrossbookError:
        return 0


async def _until_live(aggregator: Aggregator, vwaps: list[MarketVwap]) -> None:
    def is_live() -> bool:
        books = (market.book.state == "live" for market in aggregator.feeds.markets)
        return all(books) and all(vwap.window.entries for vwap in vwaps)

    try:
        async with asyncio.timeout(START_S):
            while not is_live():
                await asyncio.sleep(0.02)
    except TimeoutError:
        raise CrossbookError(
            f"the simulated venues gave no prices in {START_S} s; see the warnings above"
        ) from None
