"""S9, the book's part: 5M resting orders against 5,000."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import psutil

from benches.harness import REPEATS, compare, cpu_seconds, interleave, report
from benches.matching import as_calls, as_table, call_rate, state, table_rate
from benches.workloads import RESTING, SIDES, Flow
from crossbook.matching import OrderBook

LARGE = 5_000_000
ROUND = 300_000


def bytes_per_order(id_step):
    process, book = psutil.Process(), OrderBook()
    before = process.memory_info().rss
    for at in range(LARGE):
        is_buy = at % 2
        book.limit(at * id_step, SIDES[is_buy], 2_000 - 1_000 * is_buy + at % 997, 1)
    assert len(book) == LARGE
    return (process.memory_info().rss - before) / LARGE


def measures(resting):
    """A full book, and measures of its next operations: a call each, and as a table."""
    flow = Flow(resting=resting)
    for _ in range(resting // RESTING):
        flow.fill(RESTING)
    books = flow.book.copy(), flow.book.copy()
    rounds = [(flow.take(ROUND), state(flow.book)) for _ in range(1 + REPEATS)]

    def measure(book, rate, prepare):
        pending = iter(rounds)

        def run():
            operations, expected = next(pending)
            result = rate(prepare(operations), book)
            assert state(book) == expected
            return result

        run()  # A copy has no spare room, so its first adds move it.
        return run

    return (
        flow.book,
        measure(books[0], call_rate, as_calls),
        measure(books[1], table_rate, as_table),
    )


def main():
    # A new process has no freed memory that the book could reuse unseen.
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for label, id_step in [("ids counting up", 1), ("ids 2^32 apart", 2**32)]:
            size = pool.submit(bytes_per_order, id_step).result()
            report(f"memory an order, {label}", size, " B", at_most=100)

    (_, *small), (book, *large) = measures(RESTING), measures(LARGE)
    small_calls, small_table, large_calls, large_table = interleave(*small, *large)
    compare("a call an order", large_calls, "5,000 resting", small_calls, "/s", at_least=0.33)
    compare("one table", large_table, "5,000 resting", small_table, "/s", at_least=0.33)

    saved = pickle.dumps(book)
    assert state(pickle.loads(saved)) == state(book)
    for label, work in [
        ("copy", book.copy),
        ("pickle", lambda: pickle.dumps(book)),
        ("unpickle", lambda: pickle.loads(saved)),
    ]:
        report(f"{label}, for each 1M orders", cpu_seconds(work) * 1e9 / len(book), " ms")
