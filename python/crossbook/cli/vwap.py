"""`crossbook vwap`."""

import contextlib
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from crossbook.cli import feed_options
from crossbook.cli.options import Host, Json, LogJson, TlsCert, TlsKey, Token, grouped, option, port

if TYPE_CHECKING:
    from crossbook.feeds.settings import FeedSettings

DEFAULT_MARKETS = ["BTC-USD", "ETH-USD", "ETH-BTC"]

app = typer.Typer()


@app.command(epilog="Example: crossbook vwap BTC-USD kraken:BTC/USD --window 5m")
@grouped(connection=feed_options.connection_settings)
def vwap(
    markets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[[VENUE:]SYMBOL]...",
            help="The venue is Coinbase unless named. By default BTC-USD, ETH-USD and ETH-BTC,"
            " or all that --replay holds.",
        ),
    ] = None,
    window: Annotated[
        str, option("--window", "A number of trades, or a time such as 30s or 5m.", metavar="SIZE")
    ] = "200",
    as_json: Json = False,
    redis: Annotated[
        str | None,
        option("--redis", "Keep the windows in this Redis, and publish values.", metavar="URL"),
    ] = None,
    channel: Annotated[
        str, option("--vwap-channel", "The Redis channel for the values.", metavar="NAME")
    ] = "crossbook:vwap",
    replay: feed_options.Replay = None,
    speed: feed_options.Speed = 0.0,
    *,
    connection: FeedSettings,
    http_port: Annotated[
        int | None, port("--http-port", "Serve /metrics, /healthz and /readyz on this port.")
    ] = None,
    host: Host = "localhost",
    token: Token = None,
    tls_cert: TlsCert = None,
    tls_key: TlsKey = None,
    log_json: LogJson = False,
) -> None:
    """Print the volume-weighted average price after each trade, per venue and across venues."""
    from crossbook.feeds.runner import open_feeds
    from crossbook.runtime import service
    from crossbook.runtime.exposure import Exposure
    from crossbook.vwap import Span
    from crossbook.vwap.printer import DEFAULT_VENUE, Printer
    from crossbook.vwap.service import serve

    span = Span.parse(window)
    names = [
        name if ":" in name else f"{DEFAULT_VENUE}:{name}"
        for name in markets or ([] if replay else DEFAULT_MARKETS)
    ]
    settings = replace(connection, replay=replay, speed=speed)

    async def main() -> None:
        store = None
        if redis:
            from crossbook.vwap.store import RedisStore

            store = await RedisStore.connect(redis, channel)
        feeds = await open_feeds(names, settings, books=False, trades=True)
        async with contextlib.AsyncExitStack() as stack:
            if http_port is not None:
                from crossbook.vwap.monitoring import monitored

                exposure = Exposure(host, token, tls_cert, tls_key)
                await stack.enter_async_context(monitored(feeds, exposure, http_port))
            await serve(feeds, span, Printer(as_json=as_json), store)

    service.run(main(), log_json=log_json)
