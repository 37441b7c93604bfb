"""S1: matching, one Python call per order."""

from benches.harness import compare, cpu_seconds, interleave
from benches.matching import PEER, as_calls, call_rate, drive, peer
from benches.workloads import standard
from crossbook.matching import OrderBook


def drive_and_read(book, calls):
    """The same loop, which also turns every fill into a Python object."""
    limit, cancel, market = book.limit, book.cancel, book.market
    for kind, order_id, side, price, quantity in calls:
        if kind == 0:
            _ = limit(order_id, side, price, quantity).fills
        elif kind == 1:
            cancel(order_id)
        else:
            _ = market(order_id, side, quantity).fills


def main():
    operations = standard()
    calls = as_calls(operations)
    drive(book := OrderBook(), calls)
    with peer(operations, book) as peer_rate:
        ours, theirs, reading = interleave(
            lambda: call_rate(calls),
            peer_rate,
            lambda: len(calls) / cpu_seconds(lambda: drive_and_read(OrderBook(), calls)),
        )
    compare("a report returned for each order", ours, PEER, theirs, "/s", at_least=1.0)
    compare("also reading each report's fills", reading, PEER, theirs, "/s")
