"""Metrics, liveness and readiness over HTTP for `crossbook vwap`."""

import contextlib
from collections.abc import AsyncIterator

from crossbook.feeds.source import Feeds
from crossbook.runtime.exposure import Exposure
from crossbook.web.app import App
from crossbook.web.guard import Guard
from crossbook.web.listener import bind
from crossbook.web.monitoring import monitoring_routes
from crossbook.web.server import serve


@contextlib.asynccontextmanager
async def monitored(feeds: Feeds, exposure: Exposure, port: int) -> AsyncIterator[None]:
    """Serve the monitoring routes for as long as the block runs."""

    def trouble() -> str | None:
        live = any(market.trades_live for market in feeds.markets)
        return None if live else "no venue's trades are arriving"

    with bind(exposure, port) as listener:
        async with serve(App(monitoring_routes(trouble), Guard(exposure.token)), listener):
            yield
