"""`journal verify` and `export`, against reading the same rows plus the core's own work."""

import asyncio
import tempfile
import time
from functools import partial
from pathlib import Path

from benches.children import EMPTY_APP, child_ms
from benches.harness import compare, cpu_seconds, interleave
from benches.http_rig import encoded, order
from crossbook._core.exchange import Commands, Record, State
from crossbook.engine.folder import JOURNAL_NAME
from crossbook.engine.journal.sqlite import SqliteJournal

SIZES = (30_000, 300_000)
BATCH_LENGTH = 100
READ = "import sqlite3; sum(len(it) for it, in sqlite3.connect(argument).execute({!r}))"


async def write_journal(path, size):
    """As an engine leaves it at a clean stop. Every order has an id. Returns state and records."""
    journal = SqliteJournal(path)
    state, records = State(journal.origin), []

    async def commit(commands):
        await journal.append(record := state.apply(commands, time.time_ns(), []).record)
        records.append(record.data)
        if state.index_is_full:
            await journal.write_index(*state.take_index())

    await commit(Commands.classic_pair("BTC", "USD"))
    for start in range(0, size, BATCH_LENGTH):
        numbers = range(start, start + BATCH_LENGTH)
        batch = encoded([order(number, client_order_id=str(number)) for number in numbers])
        await commit(Commands.parse_batch(batch, BATCH_LENGTH))
    await journal.write_index(*state.take_index())
    await journal.save_snapshot(state.sequence, state.freeze().encode())
    await journal.close()
    return state, records


def replay(origin, records, snapshot):
    state = State(origin)
    for data in records:
        state.replay(Record(data))
        if state.index_is_full:
            state.take_index()
    assert state.freeze().encode() == State.restore(snapshot).freeze().encode()


def count_trades(records):
    return sum(len(Record(data).events(trades=True)) for data in records)


def time_command(label, path, arguments, check, tables, core):
    query = " UNION ALL ".join(f"SELECT data FROM {table}" for table in tables)

    def floor_ms():
        return child_ms("-c", EMPTY_APP.format(READ.format(query)), path) + 1e3 * cpu_seconds(core)

    command = ("-m", "crossbook", "journal", *arguments, "--data", path.parent)
    ours, floor = interleave(partial(child_ms, *command, check=check), floor_ms, repeats=3)
    compare(label, ours, "floor", floor, " ms", at_most=2)


def time_journal(path, size):
    state, records = asyncio.run(write_journal(path, size))
    summary = f"to {state.sequence}, {state.open_order_count} open orders\n".encode()
    time_command(
        f"verify, {size:,} orders",
        *(path, ["verify"], lambda out: out.endswith(summary)),
        ("records", "receipts", "snapshots"),
        partial(replay, state.origin, records, state.freeze().encode()),
    )
    trades = count_trades(records)
    for name, lines in (("csv", 1 + trades), ("jsonl", trades)):
        time_command(
            f"export, {trades:,} trades, {name}",
            *(path, ["export", "--format", name], lambda out, it=lines: out.count(b"\n") == it),
            ("records",),
            partial(count_trades, records),
        )


def main():
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            time_journal(Path(folder, JOURNAL_NAME), size)
