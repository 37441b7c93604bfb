from collections.abc import Sequence
from typing import final

from crossbook._core.feeds import Book

__all__ = ["View", "check_fee", "route"]

@final
class View:
    """The best rows of several books together, as of the last `refresh`."""

    def __new__(
        cls,
        instrument: str,
        sources: Sequence[tuple[str, str, Book]],
        depth: int,
        grouping: str | None = None,
    ) -> View:
        """A source is a venue, a symbol and their book. A bad grouping raises ValueError."""

    def refresh(self) -> bool:
        """Consolidate the live books, and say whether a row or a book's state has changed."""

    def summary(self) -> bytes:
        """An `orderbook.Summary`."""

    def message(self, sequence: int, time_ns: int, heartbeat: bool = False) -> bytes:
        """A `crossbook.v1.Book`."""

    def cells(self) -> bytes:
        """CSV: live venues, spread, complete, then venue, price and size of each bid and ask."""

def check_fee(fee: str) -> None:
    """Raise ValueError unless `route` would take this fee."""

def route(
    books: Sequence[tuple[Book, str]], amount: str, *, buy: bool, is_total: bool
) -> tuple[list[tuple[str, str, str | None, str | None, bool]], bool]:
    """Take `amount` from the live books, cheapest first after the fee that each comes with.

    `amount` is a quantity, or a total after fees. Returns a leg for each book, and whether the
    amount was reached. A leg is the quantity, the notional, the book's best price, the last price
    taken, and whether levels beyond those known might have been taken. A bad number raises
    ValueError.
    """
