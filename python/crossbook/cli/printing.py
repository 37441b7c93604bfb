"""An engine's pairs, orders and books, as tables or as JSON lines."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from decimal import Decimal
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crossbook.exchange import Depth, Order, OrderReport, Pair


def print_pairs(pairs: list[Pair], as_json: bool) -> None:
    """A row for each."""
    _print_models(pairs, "pair state tick_size lot_size min_quantity pair_id", as_json)


def print_orders(orders: list[Order], as_json: bool) -> None:
    """A row for each."""
    _print_models(orders, "order_id pair side price quantity filled_quantity status", as_json)


def print_report(report: OrderReport, as_json: bool) -> None:
    """The order, and a line for each of its trades."""
    if as_json:
        return _print_json(report)
    print_orders([report.order], as_json=False)
    for fill in report.fills:
        print(f"traded {_text(fill.quantity)} at {_text(fill.price)}")


def print_depth(depth: Depth, as_json: bool) -> None:
    """The book's state, and its two sides next to each other."""
    if as_json:
        return _print_json(depth)
    summary = f"{_text(depth.pair)}: {depth.state}, last price {_text(depth.last_price)}"
    if depth.indicative_price:
        summary += f", would uncross at {_text(depth.indicative_price)}"
    print(summary)
    rows = zip_longest(depth.bids, depth.asks, fillvalue=("", ""))
    _print_table(["quantity", "bid", "ask", "quantity"], ([*bid[::-1], *ask] for bid, ask in rows))


def _print_models(models: list[Any], columns: str, as_json: bool) -> None:
    if as_json:
        return _print_json(*models)
    names = columns.split()
    _print_table(names, ([getattr(model, name) for name in names] for model in models))


def _print_json(*models: Any) -> None:
    for model in models:
        print(json.dumps(asdict(model), default=_text))


def _print_table(heads: list[str], rows: Iterable[list[Any]]) -> None:
    lines = [heads, *([_text(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.rjust, line, widths, strict=True)).rstrip())


def _text(value: Any) -> str:
    """A ticker is anyone's text, and must not drive the terminal."""
    if isinstance(value, Decimal):
        return f"{value:f}"
    text = "-" if value is None else getattr(value, "isoformat", value.__str__)()
    return text if text.isprintable() else ascii(text)
