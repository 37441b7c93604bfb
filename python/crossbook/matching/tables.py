"""Running a whole table of orders in one call."""

from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

from crossbook._core.matching import CLOSE_REASONS, REFUSALS, OrderBook, OutputColumn, TableRun
from crossbook.errors import CrossbookError

if TYPE_CHECKING:
    import pyarrow as pa


class MatchResult(NamedTuple):
    """What a table of orders did, as Arrow tables. A `row` is a position in the input, from 0."""

    fills: pa.Table
    """`maker_id`, `taker_id`, `price`, `quantity`, `row` and, if the input has one, `time`."""
    refusals: pa.Table
    """`row`, `order_id` and `reason` of each row that changed nothing."""
    closed: pa.Table
    """`row`, `order_id` and `reason` of each order that a rule ended with lots untraded."""
    book: OrderBook
    """The book after the last row."""

    def __repr__(self) -> str:
        return (
            f"<MatchResult fills: {len(self.fills)}, refusals: {len(self.refusals)},"
            f" closed: {len(self.closed)}, book: {self.book!r}>"
        )


class BadValueError(CrossbookError, ValueError):
    """A cell that cannot be read. The rows before it were applied, and `result` has their fills."""

    row: int
    column: str
    result: MatchResult


def match_table(
    orders: Any,
    book: OrderBook | None = None,
    *,
    tick_size: Decimal | str | int | None = None,
    lot_size: Decimal | str | int | None = None,
) -> MatchResult:
    """Run a table of orders through `book`, or a new one, without holding the GIL.

    `orders` is a dict of NumPy columns or lists, a NumPy record array, or a pandas, Polars or Arrow
    table. Its columns are `action`, `order_id`, `side`, `price` and `quantity`, and optionally
    `time`, `time_in_force` and any keyword argument of `OrderBook.limit` or `OrderBook.market`.
    None, NaN and masked cells are blank. Do not write to the table while it runs.

    Prices and quantities are whole numbers. With `tick_size` or `lot_size` they are decimals, in
    the table and in the fills, and the book holds their counts.
    """
    from crossbook.matching import columns

    tick, lot = (None if size is None else str(size) for size in (tick_size, lot_size))
    run = TableRun("1" if tick is None else tick, "1" if lot is None else lot)
    table = columns.to_arrow(orders)
    book = OrderBook() if book is None else book
    for batch, rows in columns.batches(table):
        if fault := run.apply(book, batch, rows):
            row, column, problem = fault
            error = BadValueError(f"row {row}, column {column}: {problem}")
            error.row, error.column = row, column
            error.result = _result(run, table, book, tick, lot)
            raise error
    return _result(run, table, book, tick, lot)


def _result(
    run: TableRun, orders: pa.Table, book: OrderBook, tick: str | None, lot: str | None
) -> MatchResult:
    import pyarrow as pa

    from crossbook.matching.columns import amounts, integers

    def notes(columns: list[OutputColumn], reasons: list[str]) -> pa.Table:
        row, order_id, reason = map(
            integers, columns, (pa.int64(), pa.uint64(), pa.int8()), strict=True
        )
        reason = pa.DictionaryArray.from_arrays(reason, pa.array(reasons, pa.string()))
        return pa.table({"row": row, "order_id": order_id, "reason": reason})

    (maker_id, taker_id, price, quantity, row), refusals, closed = run.take()
    fills = {
        "maker_id": integers(maker_id, pa.uint64()),
        "taker_id": integers(taker_id, pa.uint64()),
        "price": amounts(price, tick),
        "quantity": amounts(quantity, lot),
        "row": integers(row, pa.int64()),
    }
    if "time" in orders.column_names:
        times = orders["time"]
        if pa.types.is_string_view(times.type):  # Arrow cannot take from views.
            times = times.cast(pa.large_string())
        fills["time"] = times.take(fills["row"])
    return MatchResult(
        pa.table(fills), notes(refusals, REFUSALS), notes(closed, CLOSE_REASONS), book
    )
