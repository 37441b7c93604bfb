"""Drawing a book as a ladder: asks above the spread, bids below."""

from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from itertools import accumulate

from rich.console import Group
from rich.text import Text

from crossbook.aggregator.book import state_name
from crossbook.rpc.generated import market_data_pb2 as v1

_VENUE_COLOURS = {
    "binance": "yellow",
    "bitstamp": "cyan",
    "bybit": "dark_orange",
    "coinbase": "dodger_blue1",
    "kraken": "magenta",
    "okx": "medium_purple1",
}
_STATE_STYLES = {"stale": "bold red", "syncing": "yellow", "live": "green"}
_HEAD = ("venue", "price", "size", "total")
_EIGHTHS = ("", *"▏▎▍▌▋▊▉")
_COLUMN_MIN, _WIDTH_MAX = 10, 100
# The title, feeds, VWAP, a gap, the column names and the spread.
_OTHER_LINES = 6


def draw(book: v1.Book, vwap: v1.Vwap | None, problem: str, width: int, height: int) -> Group:
    """The whole screen. With a `problem`, the prices are greyed out under it."""
    rows = max(1, (height - _OTHER_LINES) // 2)
    title = _line((book.instrument or "Order book", "bold"))
    if book.time_ns:
        time = datetime.fromtimestamp(book.time_ns // 10**9, UTC)
        title.append(f"   {time:%Y-%m-%d %H:%M:%S} UTC", "dim")
    status = _line((f" STALE: {problem} ", "bold white on red")) if problem else _feeds(book)
    ladder = _ladder(book, rows, min(width, _WIDTH_MAX))
    if problem:
        ladder = [_line((line.plain, "bright_black")) for line in ladder]
    return Group(title, status, _vwap(vwap, book), Text(), *ladder)


def _line(*parts: tuple[str, str]) -> Text:
    """Text from the server, with nothing in it that a terminal would act on."""
    safe = (("".join(c if c.isprintable() else "?" for c in text), style) for text, style in parts)
    return Text.assemble(*safe, no_wrap=True, overflow="ellipsis")


def _feeds(book: v1.Book) -> Text:
    """The venues by state, those that are not live first, so that a narrow screen shows them."""
    parts = []
    for state, style in _STATE_STYLES.items():
        if venues := [feed.venue for feed in book.feeds if state_name(feed) == state]:
            parts += [(f"● {state} ", style), (f"{' '.join(venues)}   ", "")]
    return _line(*parts)


def _vwap(vwap: v1.Vwap | None, book: v1.Book) -> Text:
    if vwap is None:
        return Text()
    if not vwap.overall.vwap:
        return _line(("VWAP: no trades yet", "dim"))
    places = _places([level.price for level in (*book.bids, *book.asks)] or ["0.000001"]) + 2
    window = f"{vwap.window} trades" if vwap.window.isdigit() else vwap.window
    note = "" if vwap.overall.complete else f", incomplete with {vwap.overall.count}"
    value = f"{Decimal(vwap.overall.vwap):.{places}f}"
    return _line(("VWAP ", ""), (value, "bold"), (f"  last {window}{note}", "dim"))


def _places(numbers: Sequence[str]) -> int:
    return max((len(number.partition(".")[2]) for number in numbers), default=0)


def _spread(book: v1.Book, indent: int) -> Text:
    if not book.spread or not book.bids or not book.asks:
        return _line(("no spread: a side is empty" if book.bids or book.asks else "no prices", ""))
    middle = (Decimal(book.bids[0].price) + Decimal(book.asks[0].price)) / 2
    share = f"{Decimal(book.spread) / middle * 10_000:.2f} bps" if middle else ""
    crossed = "  CROSSED" if book.crossed else ""
    spread = f"{'spread':<{indent}}{book.spread:>{_COLUMN_MIN}}  "
    return _line((spread, "bold"), (share, "dim"), (crossed, "bold yellow"))


def _side(levels: Sequence[v1.Level], price_places: int, size_places: int) -> list[list[str]]:
    """Venue, price, size and running total, with the decimal points in line."""
    totals = accumulate(Decimal(level.size) for level in levels)
    return [
        [
            level.venue,
            f"{Decimal(level.price):.{price_places}f}",
            f"{Decimal(level.size):.{size_places}f}",
            f"{total:.{size_places}f}",
        ]
        for level, total in zip(levels, totals, strict=True)
    ]


def _ladder(book: v1.Book, rows: int, width: int) -> list[Text]:
    shown = [*book.bids[:rows], *book.asks[:rows]]
    places = _places([row.price for row in shown]), _places([row.size for row in shown])
    bids, asks = (_side(side[:rows], *places) for side in (book.bids, book.asks))
    # With room to spare, the columns stay still while the numbers change.
    widths = [max(_COLUMN_MIN, *map(len, cells)) for cells in zip(_HEAD, *bids, *asks, strict=True)]
    room = max(0, width - sum(widths) - 2 * len(widths))
    largest = max((float(row[-1]) for row in bids + asks), default=0) or 1

    def line(cells: Sequence[str], colour: str = "") -> Text:
        padded = [f"{cell:{'>' if at else '<'}{widths[at]}}  " for at, cell in enumerate(cells)]
        if not colour:
            return _line(("".join(padded), "dim"))
        styles = _VENUE_COLOURS.get(cells[0], ""), colour, "", "dim"
        eighths = max(1, round(8 * room * float(cells[-1]) / largest))
        bar = "█" * (eighths // 8) + _EIGHTHS[eighths % 8] if room else ""
        return _line(*zip(padded, styles, strict=True), (bar, colour))

    return [
        line(_HEAD),
        *(line(cells, "red") for cells in reversed(asks)),
        _spread(book, indent=widths[0] + 2),
        *(line(cells, "green") for cells in bids),
    ]
