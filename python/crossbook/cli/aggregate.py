"""`crossbook aggregate`, its client `crossbook watch`, and `crossbook export`."""

import os
import re
import sys
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crossbook.cli import feed_options as feed
from crossbook.cli.options import Host, Json, LogJson, TlsCert, TlsKey, Token, grouped, option, port
from crossbook.errors import CrossbookError

if TYPE_CHECKING:
    from crossbook.feeds.settings import FeedSettings

app = typer.Typer()

DEPTH_MAX = 5000

Markets = Annotated[
    list[str] | None,
    typer.Argument(metavar="VENUE:SYMBOL...", help="Markets, such as binance:ETH/BTC."),
]
Aliases = Annotated[
    list[str] | None,
    option("--alias", "Treat an asset as another, as in USDT=USD.", metavar="ASSET=ASSET"),
]


@app.command(epilog="Example: crossbook aggregate binance:ethbtc bitstamp:ethbtc")
@grouped(connection=feed.connection_settings)
def aggregate(
    markets: Markets = None,
    grpc_port: Annotated[int, port("--grpc-port", "Port for gRPC.")] = 50051,
    http_port: Annotated[
        int, port("--http-port", "Port for the dashboard, /metrics, /healthz and /readyz.")
    ] = 0,
    orderbook_depth: Annotated[
        int,
        option("--orderbook-depth", "Rows a side, unless a client asks.", min=1, max=DEPTH_MAX),
    ] = 10,
    alias: Aliases = None,
    fee: Annotated[
        list[str] | None,
        option("--fee", "A taker fee for quotes, as in kraken=0.4%.", metavar="VENUE=RATE"),
    ] = None,
    window: Annotated[str, option("--window", "VWAP window: trades, or a time like 5m.")] = "200",
    host: Host = "localhost",
    token: Token = None,
    tls_cert: TlsCert = None,
    tls_key: TlsKey = None,
    feed_depth: feed.FeedDepth = 1000,
    *,
    connection: FeedSettings,
    replay: feed.Replay = None,
    speed: feed.Speed = 1.0,
    log_json: LogJson = False,
) -> None:
    """Consolidate venues' order books, and serve them with trades and VWAP over gRPC."""
    import logging

    from crossbook.aggregator.grpc_api import serve_grpc
    from crossbook.aggregator.service import Aggregator, AggregatorSettings
    from crossbook.dashboard.aggregator_http import serve_http
    from crossbook.runtime import service
    from crossbook.runtime.exposure import Exposure
    from crossbook.vwap import Span

    log = logging.getLogger(__name__)
    exposure = Exposure(host, token, tls_cert, tls_key)
    settings = AggregatorSettings(
        depth=orderbook_depth, aliases=_aliases(alias), fees=_fees(fee), window=Span.parse(window)
    )
    feed_settings = replace(connection, feed_depth=feed_depth, replay=replay, speed=speed)

    async def serve() -> None:
        aggregator = await Aggregator.open(markets or [], feed_settings, settings)
        async with (
            serve_grpc(aggregator, exposure, grpc_port) as address,
            serve_http(aggregator, exposure, http_port),
        ):
            log.info("serving at %s; try: crossbook watch --server-address %s", address, address)
            await aggregator.run()
            log.info("the replay has ended; serving its last state until stopped")
            await service.forever()

    service.run(serve(), log_json=log_json)


@app.command(epilog="Example: crossbook watch ETH/BTC --depth 5")
def watch(
    instrument: Annotated[str, typer.Argument(help="By default, the server's first.")] = "",
    server_address: Annotated[
        str, option("--server-address", "The aggregator. grpcs:// is TLS.", metavar="URL")
    ] = "grpc://localhost:50051",
    json: Json = False,
    as_struct: Annotated[bool, option("--as-struct", "Print protobuf's text format.")] = False,
    depth: Annotated[
        int, option("--depth", "Rows a side. 0 is the server's default.", min=0, max=DEPTH_MAX)
    ] = 0,
    venue: Annotated[list[str] | None, option("--venue", "Show only this venue.")] = None,
    grouping: Annotated[
        str, option("--grouping", "Group prices into steps of this size.", metavar="STEP")
    ] = "",
    max_rate: Annotated[float, option("--max-rate", "Most books a second.", min=0)] = 0,
    token: Annotated[str | None, option("--token", "The server's token.")] = None,
    tls_ca: Annotated[
        Path | None, option("--tls-ca", "Trust this PEM certificate.", exists=True, dir_okay=False)
    ] = None,
) -> None:
    """Show an aggregator's book: a live ladder on a terminal, JSON lines in a pipe."""
    # gRPC's own log would write over the ladder, and repeat what the error line says.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")

    from crossbook.aggregator.watch import lines
    from crossbook.rpc.client import Endpoint
    from crossbook.rpc.generated.market_data_pb2 import BookRequest
    from crossbook.runtime import service

    endpoint = Endpoint(server_address, token, tls_ca)
    request = BookRequest(
        instrument=instrument, depth=depth, venues=venue, grouping=grouping, max_rate=max_rate
    )
    if json or as_struct or not sys.stdout.isatty():
        write = lines.as_struct if as_struct else lines.as_json
        service.run(lines.print_books(endpoint, request, write))
    else:
        from crossbook.aggregator.watch.screen import Screen

        service.run(Screen(endpoint, request).run())


class TableKind(StrEnum):
    """What the rows of an export are."""

    BOOKS = "books"
    TRADES = "trades"


@app.command(epilog="Example: crossbook export books day.jsonl.gz --interval 1s --out day.parquet")
def export(
    table: Annotated[TableKind, typer.Argument(help="What to export.", case_sensitive=False)],
    capture: Annotated[Path, typer.Argument(help="A capture, as `crossbook record` writes.")],
    markets: Markets = None,
    out: Annotated[
        Path | None,
        option("--out", "A .parquet, .csv or .csv.gz file, in place of CSV on stdout."),
    ] = None,
    depth: Annotated[int, option("--depth", "Levels a side.", min=1, max=DEPTH_MAX)] = 10,
    interval: Annotated[
        str | None, option("--interval", "A book every 1s, say, in place of one per change.")
    ] = None,
    alias: Aliases = None,
) -> None:
    """Replay a capture into a table of trades or of consolidated books, for all or some markets."""
    import uvloop

    from crossbook.aggregator.export import rows
    from crossbook.aggregator.service import Aggregator, AggregatorSettings
    from crossbook.feeds.settings import FeedSettings
    from crossbook.runtime import logs
    from crossbook.runtime.durations import parse_duration_ns

    books = table is TableKind.BOOKS
    if interval and not books:
        raise CrossbookError("--interval samples books; leave it out for trades")
    interval_ns = parse_duration_ns(interval) if interval else None
    settings = AggregatorSettings(
        depth=depth, aliases=_aliases(alias), books=books, trades=not books, vwap=False
    )

    async def write() -> int:
        aggregator = await Aggregator.open(markets or [], FeedSettings(replay=capture), settings)
        if books:
            return await rows.export_books(aggregator, out, interval_ns)
        return await rows.export_trades(aggregator, out)

    logs.configure(as_json=False)
    # Not a service: an interrupted export must not exit 0.
    print(f"exported {uvloop.run(write()):,} rows of {table}", file=sys.stderr)


def _aliases(pairs: list[str] | None) -> dict[str, str]:
    aliases = {}
    for pair in pairs or []:
        if not (parts := re.fullmatch(r"\s*([\w.]+)\s*=\s*([\w.]+)\s*", pair)):
            raise CrossbookError(f"--alias {pair!r} is not two assets; write it like USDT=USD")
        aliases[parts[1]] = parts[2]
    return aliases


def _fees(pairs: list[str] | None) -> dict[str, str]:
    """Fractions by venue. A unit is required, since a bare 0.1 could be 0.1% or 10%."""
    fees = {}
    for pair in pairs or []:
        parts = re.fullmatch(r"(\w+)=([0-9]*\.?[0-9]+) ?(%|bps)", pair.strip().lower())
        if not parts:
            raise CrossbookError(f"--fee {pair!r} is not like kraken=0.4% or kraken=40bps")
        fees[parts[1]] = parts[2] + ("e-2" if parts[3] == "%" else "e-4")
    return fees
