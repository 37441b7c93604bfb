"""What the page shows of one market at one moment. Its sums are made here, exactly."""

from collections.abc import Iterable, Sequence
from decimal import Decimal, localcontext
from itertools import accumulate
from typing import Any, NamedTuple, Protocol

from crossbook.aggregator.numbers import EXACT, QUOTIENT, text
from crossbook.web.app import Route

ROWS = 100
"""Of each side of a book."""
TRADES = 100

type Json = dict[str, Any]
type Row = tuple[str, Decimal, Decimal]
"""A venue, a price and a size."""


class Source(Protocol):
    """Markets of one kind."""

    def routes(self) -> list[Route]:
        """Any that its own panels call."""

    async def describe(self) -> Json:
        """Its `markets`, each with a `name`, and whatever else its panels need."""

    async def frame(self, name: str) -> Json:
        """A market's `book`, `trades` and `vwap`, as of `time_ms`."""


class TapeTrade(NamedTuple):
    """A row of the tape."""

    time_ms: int
    venue: str
    price: str
    size: str
    side: str


def book(bids: Sequence[Row], asks: Sequence[Row]) -> Json:
    """Both sides, best first, with running totals; and the spread, unless a side is empty."""
    with localcontext(EXACT):
        fields: Json = {"bids": _with_totals(bids), "asks": _with_totals(asks)}
        if bids and asks:
            bid, ask = bids[0][1], asks[0][1]
            bps = ratio(20_000 * (ask - bid), ask + bid)
            fields |= {"spread": text(ask - bid), "spread_bps": bps, "crossed": bid > ask}
    return fields


def tape(newest_first: Iterable[TapeTrade]) -> list[Json]:
    """The trades as objects."""
    return [trade._asdict() for trade in newest_first]


def ratio(numerator: Decimal, denominator: Decimal) -> str:
    """To 28 significant digits. Empty if there is none."""
    return text(QUOTIENT.divide(numerator, denominator)) if denominator else ""


def _with_totals(rows: Sequence[Row]) -> list[Json]:
    totals = accumulate(size for _, _, size in rows)
    return [
        {"venue": venue, "price": text(price), "size": text(size), "total": text(total)}
        for (venue, price, size), total in zip(rows, totals, strict=True)
    ]
