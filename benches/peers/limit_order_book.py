"""Times limit-order-book, one call an order, on a pickled list of operations."""

import json
import pickle
import sys
import time
from pathlib import Path

from limit_order_book import LimitOrderBook


def drive(book, calls):
    limit, cancel, market = book.limit, book.cancel, book.market
    for kind, order_id, side, price, quantity in calls:
        if kind == 0:
            limit(side, order_id, quantity, price)
        elif kind == 1:
            cancel(order_id)
        else:
            market(side, order_id, quantity)


def main(path):
    calls = pickle.loads(Path(path).read_bytes())
    drive(LimitOrderBook(), calls)
    book = LimitOrderBook()
    start = time.process_time()
    drive(book, calls)
    seconds = time.process_time() - start
    state = [book.count(), book.best_buy(), book.best_sell(), book.volume_buy(), book.volume_sell()]
    print(json.dumps({"rate": len(calls) / seconds, "state": state}))


if __name__ == "__main__":
    main(sys.argv[1])
