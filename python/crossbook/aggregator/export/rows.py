"""Running a replay into a table."""

import functools
from pathlib import Path

from crossbook.aggregator.export.tables import Columns, Table, open_table
from crossbook.aggregator.instrument import BookTopic, Instrument
from crossbook.aggregator.numbers import text
from crossbook.aggregator.service import Aggregator
from crossbook.aggregator.trades import Trade

_TRADE_COLUMNS: Columns = {
    "receive_time_ns": "integer",
    "venue_time_ns": "integer",
    "instrument": "text",
    "venue": "text",
    "id": "id",
    "side": "text",
    "price": "decimal",
    "size": "decimal",
    "block": "boolean",
}
_BOOK_COLUMNS: Columns = {
    "time_ns": "integer",
    "instrument": "text",
    "live": "text",
    "spread": "decimal",
    "complete": "boolean",
}
_LEVEL_COLUMNS: Columns = {"venue": "text", "price": "decimal", "size": "decimal"}


async def export_trades(aggregator: Aggregator, out: Path | None) -> int:
    """Write a row for each trade, and return their number."""
    with open_table(out, _TRADE_COLUMNS) as table:
        cell = functools.cache(table.cell)

        def add(trade: Trade) -> None:
            times = trade.receive_time_ns, trade.venue_time_ns
            rest = (
                f"{trade.venue},{trade.id},{trade.side},{text(trade.price)},{text(trade.size)},"
                f"{'true' if trade.block else 'false'}\n"
            )
            table.add(b"%d,%d,%b,%b" % (*times, cell(trade.instrument), rest.encode()))

        aggregator.for_each_instrument(lambda instrument: instrument.tape.on_trade.append(add))
        await aggregator.run()
    return table.row_count


async def export_books(aggregator: Aggregator, out: Path | None, interval_ns: int | None) -> int:
    """Write a row for each change of a book, or for each interval, and return their number."""
    depth = aggregator.settings.depth
    levels = {
        f"{side}_{field}_{rank}": kind
        for side in ("bid", "ask")
        for rank in range(1, depth + 1)
        for field, kind in _LEVEL_COLUMNS.items()
    }
    with open_table(out, {**_BOOK_COLUMNS, **levels}) as table:
        rows = _Samples(table, interval_ns) if interval_ns else _Changes(table)

        def follow(instrument: Instrument) -> None:
            topic, name = BookTopic(instrument, depth, (), None), table.cell(instrument.name)

            def changed() -> None:
                if topic.refresh():
                    rows.add(instrument.now_ns(), name, topic.view.cells())

            instrument.on_book.append(changed)

        aggregator.for_each_instrument(follow)
        await aggregator.run()
        rows.advance(aggregator.feeds.now_ns() + 1)
    return table.row_count


class _Changes:
    """A row for every book."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def add(self, time_ns: int, instrument: bytes, cells: bytes) -> None:
        self._table.add(b"%d,%b,%b\n" % (time_ns, instrument, cells))

    def advance(self, time_ns: int) -> None:
        pass


class _Samples(_Changes):
    """At each multiple of an interval, a row for each book as it stood then, if it was live."""

    def __init__(self, table: Table, interval_ns: int) -> None:
        super().__init__(table)
        self._interval_ns = interval_ns
        self._next_ns = 0
        self._latest: dict[bytes, bytes] = {}

    def add(self, time_ns: int, instrument: bytes, cells: bytes) -> None:
        self.advance(time_ns)
        if cells.startswith(b","):  # The first cell names the live venues.
            self._latest.pop(instrument, None)
        else:
            self._latest[instrument] = cells

    def advance(self, time_ns: int) -> None:
        due = range(self._next_ns, time_ns, self._interval_ns)
        self._next_ns += len(due) * self._interval_ns
        for sample_ns in due if self._latest else ():
            for instrument, cells in self._latest.items():
                super().add(sample_ns, instrument, cells)
