"""The books and VWAPs of a server, whether it has crossbook.v1 or only the classic service."""

import asyncio
import math
from collections.abc import AsyncIterator
from decimal import Decimal
from typing import Any

import grpc

from crossbook.errors import CrossbookError
from crossbook.rpc.client import Endpoint
from crossbook.rpc.generated import market_data_pb2 as v1
from crossbook.rpc.generated import market_data_pb2_grpc, orderbook_pb2, orderbook_pb2_grpc

# Several of the server's heartbeats.
SILENCE_S = 10


class Remote:
    """Calls to one server over an open channel."""

    def __init__(self, endpoint: Endpoint, channel: grpc.aio.Channel) -> None:
        self._endpoint = endpoint
        self._v1: Any = market_data_pb2_grpc.MarketDataStub(channel)  # type: ignore[no-untyped-call]
        self._classic: Any = orderbook_pb2_grpc.OrderbookAggregatorStub(channel)  # type: ignore[no-untyped-call]

    async def books(self, request: v1.BookRequest) -> AsyncIterator[v1.Book]:
        """Books and heartbeats, until the server fails, which raises `CrossbookError`."""
        address, metadata = self._endpoint.address, self._endpoint.metadata
        silence_s = SILENCE_S + (1 / request.max_rate if request.max_rate else 0)
        try:
            try:
                call = self._v1.StreamBook(request, metadata=metadata)
                while book := await asyncio.wait_for(call.read(), silence_s):
                    yield book
            except grpc.aio.AioRpcError as error:
                if error.code() != grpc.StatusCode.UNIMPLEMENTED:
                    raise
                if request.instrument or request.venues or request.grouping:
                    raise CrossbookError(
                        f"{address} has only the classic service, which serves one book; "
                        "leave out the instrument, --venue and --grouping"
                    ) from error
                call = self._classic.BookSummary(orderbook_pb2.Empty(), metadata=metadata)
                async for summary in call:
                    yield _from_classic(summary, request.depth or None)
        except grpc.aio.AioRpcError as error:
            raise CrossbookError(self._endpoint.explain(error)) from error
        except TimeoutError as error:
            raise CrossbookError(
                f"{address} has been silent for {silence_s:.0f} s; check the server and the network"
            ) from error
        raise CrossbookError(f"{address} ended the stream; check the server's log")

    def vwaps(self, request: v1.VwapRequest) -> AsyncIterator[v1.Vwap]:
        """The VWAP stream, which only crossbook.v1 has."""
        metadata = self._endpoint.metadata
        stream: AsyncIterator[v1.Vwap] = self._v1.StreamVwap(request, metadata=metadata)
        return stream


def _from_classic(summary: orderbook_pb2.Summary, depth: int | None) -> v1.Book:
    bids, asks = (
        [
            v1.Level(venue=row.exchange, price=_digits(row.price), size=_digits(row.amount))
            for row in side[:depth]
        ]
        for side in (summary.bids, summary.asks)
    )
    return v1.Book(bids=bids, asks=asks, spread=_digits(summary.spread), crossed=summary.spread < 0)


def _digits(value: float) -> str:
    """The shortest decimal that reads back as `value`."""
    return f"{Decimal(repr(value)).normalize():f}" if math.isfinite(value) else ""
