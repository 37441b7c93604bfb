"""Books as text for a pipe, in the shape of the classic `Summary`."""

import json
from collections.abc import Callable, Iterable

from crossbook.aggregator.book import state_name
from crossbook.aggregator.watch.remote import Remote
from crossbook.rpc.client import Endpoint
from crossbook.rpc.generated import market_data_pb2 as v1
from crossbook.rpc.generated import orderbook_pb2


async def print_books(
    endpoint: Endpoint, request: v1.BookRequest, write: Callable[[v1.Book], str]
) -> None:
    """Print each new book until the server fails."""
    async with endpoint.channel() as channel:
        async for book in Remote(endpoint, channel).books(request):
            if not book.heartbeat:
                print(write(book), flush=True)


def as_json(book: v1.Book) -> str:
    """One line. Numbers keep the server's exact digits, which `json.dumps` cannot write."""

    def side(levels: Iterable[v1.Level]) -> str:
        return ", ".join(
            f'{{"exchange": {json.dumps(level.venue)}, '
            f'"price": {level.price or "null"}, "amount": {level.size or "null"}}}'
            for level in levels
        )

    details: dict[str, object] = {"crossed": book.crossed}
    if book.instrument:
        details |= {
            "instrument": book.instrument,
            "sequence": book.sequence,
            "time_ns": book.time_ns,
            "feeds": {f"{feed.venue}:{feed.symbol}": state_name(feed) for feed in book.feeds},
        }
    return (
        f'{{"spread": {book.spread or "null"}, "bids": [{side(book.bids)}], '
        f'"asks": [{side(book.asks)}], {json.dumps(details).removeprefix("{")}'
    )


def as_struct(book: v1.Book) -> str:
    """The classic message in protobuf's text format."""
    bids, asks = (
        [
            orderbook_pb2.Level(exchange=row.venue, price=float(row.price), amount=float(row.size))
            for row in side
        ]
        for side in (book.bids, book.asks)
    )
    return str(orderbook_pb2.Summary(spread=float(book.spread or "nan"), bids=bids, asks=asks))
