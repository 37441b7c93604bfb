"""The trades of a journal, as a table."""

import csv
import json
from collections.abc import AsyncIterator
from typing import TextIO

from crossbook.engine.errors import TrimmedError
from crossbook.engine.journal.interface import Journal, scan
from crossbook.runtime.spreadsheets import as_text

_OWN = ("sequence", "time", "pair", "price", "quantity", "amount", "taker_side")
_PARTY = ("user_id", "order_id", "client_order_id")
COLUMNS = (*_OWN, *(f"{party}_{name}" for party in ("buyer", "seller") for name in _PARTY))


async def write_json_lines(journal: Journal, after: int | None, out: TextIO) -> None:
    """Each trade's event, exactly as the event stream has it."""
    async for trades in _trades(journal, after):
        out.write(b"\n".join(trades).decode() + "\n")


async def write_csv(journal: Journal, after: int | None, out: TextIO) -> None:
    """A row for each trade. Text that a spreadsheet would run gets an apostrophe before it."""
    table = csv.writer(out, lineterminator="\n")
    table.writerow(COLUMNS)
    async for trades in _trades(journal, after):
        for trade in json.loads(b"[%b]" % b",".join(trades)):
            trade["pair"] = as_text(trade["pair"])
            row = [trade[name] for name in _OWN]
            for party in (trade["buyer"], trade["seller"]):
                row += (
                    as_text(party["user_id"]),
                    party["order_id"],
                    as_text(party.get("client_order_id", "")),
                )
            table.writerow(row)


async def _trades(journal: Journal, after: int | None) -> AsyncIterator[list[bytes]]:
    trimmed = await journal.trimmed_through()
    if after is None:
        after = trimmed
    elif after < trimmed:
        raise TrimmedError(f"history starts after sequence {trimmed}; raise --after, or omit it")
    async for record in scan(journal, after):
        if trades := record.events(after, trades=True):
            yield [trade for _, trade in trades]
