"""Driving a book with a workload: a call at a time, as a table, and through the peer."""

import pickle
import tempfile
from contextlib import contextmanager

import pyarrow as pa

from benches.harness import cpu_seconds, run_peer
from benches.workloads import ACTIONS, SIDES
from crossbook.matching import OrderBook, Side, match_table

PEER = "limit-order-book"


def as_calls(operations, sides=SIDES):
    """Operations as the loops want them. The pickle lays them out in memory as the peer's are."""
    calls = [
        (ACTIONS.index(action), order_id, sides[is_buy], price, quantity)
        for action, order_id, is_buy, price, quantity in operations
    ]
    return pickle.loads(pickle.dumps(calls))


def drive(book, calls):
    limit, cancel, market = book.limit, book.cancel, book.market
    for kind, order_id, side, price, quantity in calls:
        if kind == 0:
            limit(order_id, side, price, quantity)
        elif kind == 1:
            cancel(order_id)
        else:
            market(order_id, side, quantity)


def as_table(operations):
    """An Arrow table, with its words as plain strings."""
    action, order_id, is_buy, price, quantity = zip(*operations, strict=True)
    return pa.table(
        {
            "action": pa.array(action),
            "order_id": pa.array(order_id, pa.uint64()),
            "side": pa.array([SIDES[it].value for it in is_buy]),
            "price": pa.array(price),
            "quantity": pa.array(quantity),
        }
    )


def call_rate(calls, book=None):
    book = OrderBook() if book is None else book
    return len(calls) / cpu_seconds(lambda: drive(book, calls))


def table_rate(table, book=None, rows=None):
    return (rows or len(table)) / cpu_seconds(lambda: match_table(table, book))


def state(book):
    """What the peer can say of its book, since it reports no fills."""
    volumes = [sum(level.quantity for level in book.depth(side)) for side in Side]
    return [len(book), book.best_bid, book.best_ask, *volumes]


@contextmanager
def peer(operations, expected):
    """A measure of the peer's rate, which first checks that it ends with the same book."""
    with tempfile.NamedTemporaryFile() as file:
        pickle.dump(as_calls(operations, (False, True)), file)
        file.flush()

        def measure():
            answer = run_peer("limit_order_book", file.name)
            assert answer["state"] == state(expected), (answer["state"], state(expected))
            return answer["rate"]

        yield measure
