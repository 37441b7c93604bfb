"""One book, a quote and the VWAP across venues, as a gRPC client of an aggregator.

    crossbook demo                                    # or: crossbook aggregate VENUE:SYMBOL...
    python examples/market_data.py localhost:50051 BTC/USD 2.5

Any language can make the same calls, from proto/crossbook/v1/market_data.proto.
"""

import sys
from decimal import Decimal

import grpc

from crossbook.rpc.generated import market_data_pb2 as v1
from crossbook.rpc.generated.market_data_pb2_grpc import MarketDataStub

TIMEOUT_S = 30


def show_book(market_data: MarketDataStub, instrument: str) -> None:
    """Follow the book until it has prices. Only live venues have rows in it."""
    request = v1.BookRequest(instrument=instrument, depth=5, max_rate=10)
    books = market_data.StreamBook(request, timeout=TIMEOUT_S)
    book = next(book for book in books if book.bids and book.asks)
    books.cancel()
    print(f"{book.instrument}, spread {book.spread}")
    for side, rows in (("ask", book.asks[::-1]), ("bid", book.bids)):
        for row in rows:
            print(f"  {side} {row.price:>12} {row.size:>14}  {row.venue}")
    for feed in book.feeds:
        if feed.state != v1.FEED_STATE_LIVE:
            print(f"  {feed.venue} is not live, and is left out")


def show_quote(market_data: MarketDataStub, instrument: str, quantity: str) -> None:
    """Ask for the cheapest way to buy, after each venue's fee."""
    request = v1.QuoteRequest(instrument=instrument, side=v1.SIDE_BUY, quantity=quantity)
    quote = market_data.Quote(request, timeout=TIMEOUT_S)
    print(f"buying {quote.quantity} costs {quote.total}, of which {quote.fee} is fees")
    for leg in quote.legs:
        # Numbers are exact decimal strings. A float would round them.
        if Decimal(leg.quantity):
            print(f"  {leg.quantity} on {leg.venue}, up to {leg.worst_price}")
    for warning in quote.warnings:
        print(f"  note: {warning}")


def show_vwap(market_data: MarketDataStub, instrument: str) -> None:
    """Take the first value of the stream that has trades in it."""
    updates = market_data.StreamVwap(v1.VwapRequest(instrument=instrument), timeout=TIMEOUT_S)
    update = next(update for update in updates if update.overall.count)
    updates.cancel()
    for value in (update.overall, *update.venues):
        note = "" if value.complete else " (incomplete)"
        print(f"VWAP on {value.venue or 'all venues'}: {value.vwap or 'no trades'}{note}")


def main(address: str, instrument: str = "", quantity: str = "1") -> None:
    """With no `instrument`, the server gives its first."""
    with grpc.insecure_channel(address.removeprefix("grpc://")) as channel:
        market_data = MarketDataStub(channel)
        try:
            show_book(market_data, instrument)
            show_quote(market_data, instrument, quantity)
            show_vwap(market_data, instrument)
        except grpc.RpcError as error:
            sys.exit(f"{address}: {error.details()}")


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
