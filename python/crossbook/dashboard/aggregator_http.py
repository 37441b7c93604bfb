"""The HTTP port of `crossbook aggregate`. An engine adds the dashboard to its own."""

import contextlib
from collections.abc import AsyncIterator

from crossbook.aggregator.service import Aggregator
from crossbook.dashboard.instruments import Instruments
from crossbook.dashboard.service import Dashboard
from crossbook.runtime.exposure import Exposure
from crossbook.web.app import App
from crossbook.web.guard import Guard
from crossbook.web.listener import bind
from crossbook.web.monitoring import monitoring_routes
from crossbook.web.server import serve


@contextlib.asynccontextmanager
async def serve_http(aggregator: Aggregator, exposure: Exposure, port: int) -> AsyncIterator[str]:
    """Serve the dashboard and the monitoring routes while the block runs. Gives the URL."""

    def trouble() -> str | None:
        live = any(market.book.state == "live" for market in aggregator.feeds.markets)
        return None if live else "no venue's book is live"

    instruments = Instruments()
    instruments.follow(aggregator)
    routes = [*Dashboard(instruments=instruments).routes(), *monitoring_routes(trouble)]
    with bind(exposure, port) as listener:
        async with serve(App(routes, Guard(exposure.token)), listener):
            yield listener.url
