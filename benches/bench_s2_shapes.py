"""S1 and S2 on other shapes of order flow, against the standard one."""

import csv
import gzip
import random
from functools import partial

from benches import workloads
from benches.harness import compare, cpu_seconds, interleave
from benches.matching import as_calls, as_table, call_rate, drive, state, table_rate
from crossbook.matching import OrderBook, match_table
from tests.support.reference import ORDERS

SLOWEST = 0.25
PAIRS = 1_000


def rates(operations):
    """A measure for each way of calling, once they agree on the book."""
    calls, table = as_calls(operations), as_table(operations)
    drive(book := OrderBook(), calls)
    assert book.orders() == match_table(table).book.orders()
    return {"calls": partial(call_rate, calls), "table": partial(table_rate, table)}


def pairs_rate(pairs, resting):
    """A measure of calls that each go to one of so many books, at random."""
    share = workloads.OPERATIONS // pairs
    flows = [as_calls(workloads.standard(share, seed=it, resting=resting)) for it in range(pairs)]
    turns = list(range(pairs)) * share
    random.Random(1).shuffle(turns)
    pending = [iter(flow) for flow in flows]
    # Adding zero makes new integers, so that the loop reads them in order, as for one book.
    calls = [
        (pair + 0, kind, order_id + 0, side, price + 0, quantity)
        for pair in turns
        for kind, order_id, side, price, quantity in [next(pending[pair])]
    ]
    drive(first := OrderBook(), flows[0])

    def run():
        books = [OrderBook() for _ in range(pairs)]
        for pair, kind, order_id, side, price, quantity in calls:
            if kind == 0:
                books[pair].limit(order_id, side, price, quantity)
            elif kind == 1:
                books[pair].cancel(order_id)
            else:
                books[pair].market(order_id, side, quantity)
        assert state(books[0]) == state(first)

    return lambda: len(calls) / cpu_seconds(run)


def aapl():
    """Real order flow, with its amends and IOC orders."""
    import pyarrow.csv

    path = ORDERS / "aapl-orders.csv.gz"
    table = pyarrow.csv.read_csv(path).combine_chunks()
    with gzip.open(ORDERS / "aapl-fills.csv.gz", "rt") as file:
        expected = [{key: int(it) for key, it in row.items()} for row in csv.DictReader(file)]
    result = match_table(table)
    assert result.fills.drop_columns("row").to_pylist() == expected
    sides = {side.value: side for side in workloads.SIDES}
    rows = [
        (it["action"], it["order_id"], sides.get(it["side"]), it["price"], it["quantity"], tif)
        for it in table.to_pylist()
        for tif in [None if it["time_in_force"] == "gtc" else it["time_in_force"]]
    ]

    def run():
        book = OrderBook()
        for action, order_id, side, price, quantity, time_in_force in rows:
            if action == "cancel":
                book.cancel(order_id)
            elif action == "amend":
                book.amend(order_id, quantity=quantity)
            elif time_in_force:
                book.limit(order_id, side, price, quantity, time_in_force)
            else:
                book.limit(order_id, side, price, quantity)
        assert state(book) == state(result.book)

    return {"calls": lambda: len(rows) / cpu_seconds(run), "table": partial(table_rate, table)}


def main():
    standard = rates(workloads.standard())
    shapes = {
        "thin over 10^12 ticks": lambda: rates(workloads.thin()),
        "100,000 on one level": lambda: rates(workloads.one_level()),
        "a trending price": lambda: rates(workloads.trending()),
        "random 64-bit ids": lambda: rates(workloads.standard(random_ids=True)),
    }
    if ORDERS.is_dir():
        shapes["AAPL"] = aapl
    else:
        print("  AAPL is skipped: set CROSSBOOK_REFERENCE_DATA to its folder")
    for label, prepare in shapes.items():
        for way, measure in prepare().items():
            ours, usual = interleave(measure, standard[way])
            compare(f"{label}, {way}", ours, "standard", usual, "/s", at_least=SLOWEST)

    one_pair = pairs_rate(1, workloads.RESTING)
    for resting in (workloads.RESTING // PAIRS, 100):
        ours, usual = interleave(pairs_rate(PAIRS, resting), one_pair)
        label = f"{PAIRS:,} pairs of {resting} orders, calls"
        compare(label, ours, "standard", usual, "/s", at_least=SLOWEST)
