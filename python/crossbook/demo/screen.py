"""What the demo shows: what to try, and then each service at work."""

import asyncio
import contextlib
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal

from rich.console import Console
from rich.live import Live
from rich.text import Text

from crossbook.aggregator.book import Level
from crossbook.demo.services import Services

FRAME_S = 0.5
PIPED_FRAME_S = 2.0
_LABEL_WIDTH = 12

type _Rows = list[tuple[str, str]]
"""Lines, each with the name of its service."""


async def show(services: Services, seconds: float | None) -> None:
    """Draw in place on a terminal, or write lines to a pipe, for `seconds` or until cancelled."""
    print(_introduction(services), flush=True)
    on_terminal = sys.stdout.isatty()
    with _in_place() if on_terminal else contextlib.nullcontext(_print) as draw:
        draw(await _status(services))
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    await asyncio.sleep(FRAME_S if on_terminal else PIPED_FRAME_S)
                    draw(await _status(services))


def _introduction(services: Services) -> str:
    url, address = services.http_url, services.grpc_address
    return f"""\
crossbook demo. All prices are simulated, and nothing is kept. Ctrl-C stops it.

  Dashboard   {url}
  Engine API  {url}/docs
  Aggregator  {address}

Try, in another terminal:
  crossbook watch --server-address {address}
  crossbook book BTC-USD --url {url}
  crossbook order place BTC-USD buy 0.01 --market --user you --url {url}
  curl {url}/v1/users/you/fills
"""


async def _status(services: Services) -> _Rows:
    rows = []
    for pair in ("BTC-USD", "ETH-USD"):
        [trade] = await services.client.trades(pair, limit=1)
        text = f"{pair}  event {trade.sequence:,}: {trade.taker_side:<4} {trade.quantity:f}"
        rows.append(("engine", f"{text} at {trade.price:f}"))
    for name, instrument in services.aggregator.instruments.items():
        book = instrument.top(1)
        text = f"{name}  bid {_level(book.best_bid)}  ask {_level(book.best_ask)}"
        live = sum(feed.state == "live" for feed in book.feeds)
        rows.append(("aggregator", f"{text}  {live} live"))
    for vwap in services.vwaps:
        value = vwap.value()
        text = f"{value.symbol}  {value.vwap or Decimal(0):.8g} over {value.count} trades"
        rows.append(("vwap", f"{text} on {value.venue}"))
    return rows


def _level(level: Level | None) -> str:
    return f"{level.price:<9f} {level.venue:<9}" if level else f"{'none':<19}"


def _print(rows: _Rows) -> None:
    print(*(f"{name:<{_LABEL_WIDTH}}{text}" for name, text in rows), sep="\n", flush=True)


@contextlib.contextmanager
def _in_place() -> Iterator[Callable[[_Rows], None]]:
    def draw(rows: _Rows) -> None:
        text, previous = Text(no_wrap=True, overflow="ellipsis"), None
        for name, line in rows:
            text.append(f"{name if name != previous else '':<{_LABEL_WIDTH}}", "bold cyan")
            text.append(line + "\n")
            previous = name
        text.highlight_regex(r"\b(bid|buy) +[\d.]+", "green")
        text.highlight_regex(r"\b(ask|sell) +[\d.]+", "red")
        live.update(text, refresh=True)

    with Live(console=Console(), auto_refresh=False) as live:
        yield draw
