"""`crossbook replay`: the books and VWAPs that a capture ends with."""

from itertools import zip_longest
from pathlib import Path
from typing import Any

from crossbook.feeds.replay import Replay
from crossbook.vwap import Span
from crossbook.vwap.service import Windows

type Report = dict[str, dict[str, dict[str, Any]]]
"""Under `books` and `vwap`, the fields of each market by its name."""


async def make_report(file: Path, depth: int, span: Span) -> Report:
    """Each market's best `depth` levels and its VWAP, once the capture has run to its end."""
    feeds = Replay(file, ends_matter=False)
    windows = Windows(feeds, span)
    await feeds.run()

    report: Report = {"books": {}, "vwap": {}}
    for window in sorted(windows.markets, key=lambda window: window.market.name):
        name, book = window.market.name, window.market.book
        if book.state != "syncing" or book.has_diffs:
            live = book.state == "live"
            bids, asks = book.top(depth if live else 0)
            complete = live and book.is_complete(depth)
            report["books"][name] = {
                "state": book.state,
                "complete": complete,
                "bids": bids,
                "asks": asks,
            }
        if (value := window.value().as_json())["count"]:
            report["vwap"][name] = {
                key: value[key] for key in ("count", "sum_price_size", "sum_size", "vwap")
            }
    return report


def as_text(report: Report) -> str:
    """A report as tables for a terminal."""
    lines = []
    for name, book in report["books"].items():
        doubt = ", but levels may be missing" if book["bids"] and not book["complete"] else ""
        lines.append(f"{name} is {book['state']}{doubt}")
        pairs = zip_longest(book["bids"], book["asks"], fillvalue=("", ""))
        if rows := [(*bid[::-1], *ask) for bid, ask in pairs]:
            rows.insert(0, ("size", "bid", "ask", "size"))
            width = max(len(cell) for row in rows for cell in row) + 2
            lines += ["".join(cell.rjust(width) for cell in row) for row in rows]
        lines.append("")
    for name, value in report["vwap"].items():
        lines.append(f"VWAP[{name}]: {value['vwap']} over {value['count']} trades")
    return "\n".join(lines).rstrip() or "The capture has no books or trades that crossbook reads."
