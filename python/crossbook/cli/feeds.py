"""`crossbook record` and `crossbook replay`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crossbook.cli import feed_options, options
from crossbook.cli.options import grouped, option

if TYPE_CHECKING:
    from crossbook.feeds.recorder import Recorder
    from crossbook.feeds.settings import FeedSettings

app = typer.Typer()


@app.command(epilog="Example: crossbook record binance:BTC/USDT okx:BTC/USDT --out btc.jsonl.gz")
@grouped(connection=feed_options.connection_settings)
def record(
    markets: Annotated[
        list[str], typer.Argument(metavar="VENUE:SYMBOL...", help="Such as kraken:ETH/BTC.")
    ],
    out: Annotated[
        Path, option("--out", "The capture: gzipped, unless named .jsonl.", metavar="FILE")
    ],
    rotate_mb: Annotated[
        float | None, option("--rotate-mb", "Begin a new numbered file at this size.", min=0.001)
    ] = None,
    rotate_every: Annotated[
        str | None,
        option("--rotate-every", "Begin a new numbered file this often: 1h.", metavar="DURATION"),
    ] = None,
    seconds: Annotated[float | None, option("--seconds", "Stop after this long.", min=0)] = None,
    feed_depth: feed_options.FeedDepth = 1000,
    *,
    connection: FeedSettings,
    log_json: options.LogJson = False,
) -> None:
    """Record venues' books and trades, as they were sent, until interrupted."""
    from crossbook.feeds.recorder import Recorder
    from crossbook.runtime import service
    from crossbook.runtime.durations import parse_duration_ns

    settings = replace(connection, feed_depth=feed_depth)
    recorder = Recorder(
        out,
        rotate_bytes=int(rotate_mb * 1e6) if rotate_mb else None,
        rotate_s=parse_duration_ns(rotate_every) / 1e9 if rotate_every else None,
    )
    service.run(_record(markets, settings, recorder, seconds), log_json=log_json)


async def _record(
    names: list[str], settings: FeedSettings, recorder: Recorder, seconds: float | None
) -> None:
    import asyncio

    from crossbook.feeds.live.feeds import LiveFeeds
    from crossbook.runtime.service import background, forever
    from crossbook.vwap.backfill import backfill
    from crossbook.vwap.service import Windows

    feeds = await LiveFeeds.open(names, settings, recorder=recorder)
    # A replay cannot ask for missed trades, so they are fetched now, as `vwap` would fetch them.
    windows = Windows(feeds)
    backfills = [backfill(feeds, window) for window in windows.markets]
    # The recorder outlives the feeds, and so writes their last records.
    async with background(recorder.run()), background(feeds.run(), *backfills):
        await (forever() if seconds is None else asyncio.sleep(seconds))


@app.command(epilog="Example: crossbook replay btc.jsonl.gz --json")
def replay(
    file: Annotated[Path, typer.Argument(help="A capture, as crossbook record writes.")],
    orderbook_depth: Annotated[
        int, option("--orderbook-depth", "Levels to show.", min=1, max=10**6)
    ] = 10,
    window: Annotated[
        str, option("--window", "The VWAP's trades: a count such as 200, or a time such as 5m.")
    ] = "200",
    as_json: options.Json = False,
) -> None:
    """Run a capture to its end, and print every book and VWAP in it."""
    import json
    import logging

    import uvloop

    from crossbook.aggregator.capture_report import as_text, make_report
    from crossbook.runtime import logs
    from crossbook.vwap import Span

    logs.configure(as_json=False)
    logging.getLogger("crossbook").setLevel(logging.WARNING)
    report = uvloop.run(make_report(file, orderbook_depth, Span.parse(window)))
    print(json.dumps(report) if as_json else as_text(report), flush=True)
