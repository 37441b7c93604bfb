"""The trades of a journal, as a table."""

import csv
from collections.abc import AsyncIterator
from typing import TextIO

import msgspec

from crossbook.engine.errors import TrimmedError
from crossbook.engine.journal.interface import Journal, scan
from crossbook.runtime.spreadsheets import as_text


class _Party(msgspec.Struct):
    user_id: str
    order_id: str
    client_order_id: str = ""

    def cells(self) -> tuple[str, ...]:
        return as_text(self.user_id), self.order_id, as_text(self.client_order_id)


class _Trade(msgspec.Struct):
    """The fields of a trade that have a column. Its numbers stay as the core spelt them."""

    sequence: int
    time: str
    pair: str
    price: str
    quantity: str
    amount: str
    taker_side: str
    buyer: _Party
    seller: _Party

    def cells(self) -> tuple[object, ...]:
        terms = self.price, self.quantity, self.amount, self.taker_side
        parties = self.buyer.cells() + self.seller.cells()
        return self.sequence, self.time, as_text(self.pair), *terms, *parties


COLUMNS = (
    *_Trade.__struct_fields__[:-2],
    *(f"{party}_{name}" for party in ("buyer", "seller") for name in _Party.__struct_fields__),
)


async def write_json_lines(journal: Journal, after: int | None, out: TextIO) -> None:
    """Each trade's event, exactly as the event stream has it."""
    async for trades in _trades(journal, after):
        out.write(b"\n".join(trades).decode() + "\n")


async def write_csv(journal: Journal, after: int | None, out: TextIO) -> None:
    """A row for each trade. Text that a spreadsheet would run gets an apostrophe before it."""
    table = csv.writer(out, lineterminator="\n")
    table.writerow(COLUMNS)
    async for trades in _trades(journal, after):
        table.writerows(msgspec.json.decode(trade, type=_Trade).cells() for trade in trades)


async def _trades(journal: Journal, after: int | None) -> AsyncIterator[list[bytes]]:
    trimmed = await journal.trimmed_through()
    if after is None:
        after = trimmed
    elif after < trimmed:
        raise TrimmedError(f"history starts after sequence {trimmed}; raise --after, or omit it")
    async for record in scan(journal, after):
        if trades := record.events(after, trades=True):
            yield [trade for _, trade in trades]
