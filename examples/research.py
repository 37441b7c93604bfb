"""Run a table of orders through one book, and study a recorded market. No server is needed.

python examples/research.py                  # made-up orders
python examples/research.py day.jsonl.gz     # and a capture, as `crossbook record` writes
"""

import statistics
import sys
from collections import defaultdict

import numpy as np

import crossbook
from crossbook.matching import match_table

ORDERS = 100_000


def made_up_orders(count: int) -> dict[str, np.ndarray]:
    """Seeded limit and market orders around 10,000 ticks. A data frame would do as well."""
    random = np.random.default_rng(1)
    is_buy = random.random(count) < 0.5
    from_middle = random.geometric(0.1, count) - 2
    return {
        "action": np.where(random.random(count) < 0.2, "market", "limit"),
        "order_id": np.arange(count),
        "side": np.where(is_buy, "buy", "sell"),
        "price": 10_000 + np.where(is_buy, -from_middle, from_middle),
        "quantity": random.integers(1, 100, count),
    }


def study_orders() -> None:
    """Match all rows in one call. The fills come back as an Arrow table, with the book."""
    result = match_table(made_up_orders(ORDERS))
    prices, lots = (np.asarray(result.fills[name]) for name in ("price", "quantity"))
    print(f"{ORDERS:,} orders made {len(lots):,} fills of {lots.sum():,} lots")
    print(f"  average price {np.average(prices, weights=lots):.2f}")
    print(f"  {len(result.book):,} rest, at {result.book.best_bid} to {result.book.best_ask}")
    for size in (100, 10_000, 100_000):
        cost = result.book.cost_to_fill("buy", size)
        print(f"  buying {cost.quantity:,} lots would reach {cost.worst_price}")


def study_capture(path: str) -> None:
    """Replay every market in a capture. The replay waits for the loop, so nothing is skipped."""
    spreads = defaultdict(list)
    for book in crossbook.books(replay=path, depth=1):
        if book.spread is not None:
            spreads[book.instrument].append(book.spread)
    for instrument, seen in spreads.items():
        print(f"{instrument}: {len(seen):,} books, median spread {statistics.median(seen):f}")

    last = {value.instrument: value for value in crossbook.vwaps(replay=path) if value.count}
    for instrument, value in last.items():
        print(f"{instrument}: VWAP {value.vwap:f} over the last {value.count} trades")


if __name__ == "__main__":
    study_orders()
    for capture in sys.argv[1:]:
        study_capture(capture)
