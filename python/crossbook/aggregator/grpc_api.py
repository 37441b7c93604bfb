"""An aggregator's two gRPC services: the classic one and crossbook.v1."""

from contextlib import AbstractAsyncContextManager
from functools import partial

import grpc

from crossbook.aggregator import messages
from crossbook.aggregator.errors import NotServedError, TooSlowError
from crossbook.aggregator.metrics import PublishTimer
from crossbook.aggregator.service import Aggregator
from crossbook.rpc.generated import market_data_pb2 as v1
from crossbook.rpc.generated import orderbook_pb2
from crossbook.rpc.server import Send, Service, serve
from crossbook.runtime.exposure import Exposure

CANDLE_INTERVAL_DEFAULT_S = 60

_STATUSES: dict[type[Exception], grpc.StatusCode] = {
    NotServedError: grpc.StatusCode.NOT_FOUND,
    TooSlowError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    ValueError: grpc.StatusCode.INVALID_ARGUMENT,
}


def serve_grpc(
    aggregator: Aggregator, exposure: Exposure, port: int
) -> AbstractAsyncContextManager[str]:
    """Serve while the `async with` block runs. Gives the address. Port 0 picks a free one."""
    calls = _Calls(aggregator)
    classic = Service(
        orderbook_pb2.DESCRIPTOR.services_by_name["OrderbookAggregator"],
        {"BookSummary": calls.book_summary},
        _STATUSES,
    )
    market_data = Service(
        v1.DESCRIPTOR.services_by_name["MarketData"],
        {
            "ListInstruments": calls.list_instruments,
            "ListFeeds": calls.list_feeds,
            "GetBook": calls.get_book,
            "StreamBook": calls.stream_book,
            "Quote": calls.quote,
            "StreamTrades": calls.stream_trades,
            "StreamVwap": calls.stream_vwap,
            "StreamCandles": calls.stream_candles,
        },
        _STATUSES,
    )
    return serve(classic, market_data, exposure=exposure, port=port)


class _Calls:
    def __init__(self, aggregator: Aggregator) -> None:
        self._aggregator = aggregator
        self._depth = aggregator.settings.depth

    async def book_summary(self, _request: orderbook_pb2.Empty, send: Send) -> None:
        instrument = self._aggregator.instrument()
        with instrument.books(self._depth) as topic:
            sent, timer = None, PublishTimer(instrument)
            async for _changed in topic.changes():
                # It shows no states and has no heartbeats, so only other bytes are news.
                if (summary := topic.cached("classic", topic.view.summary)) != sent:
                    timer.sending()
                    await send(sent := summary)

    def list_instruments(self, _request: v1.ListInstrumentsRequest) -> bytes:
        described = map(messages.describe, self._aggregator.instruments.values())
        return v1.ListInstrumentsResponse(instruments=described).SerializeToString()

    def list_feeds(self, _request: v1.ListFeedsRequest) -> bytes:
        listed = (
            v1.InstrumentFeeds(instrument=name, feeds=instrument.top(self._depth).message.feeds)
            for name, instrument in self._aggregator.instruments.items()
        )
        return v1.ListFeedsResponse(instruments=listed).SerializeToString()

    def get_book(self, request: v1.BookRequest) -> bytes:
        instrument = self._aggregator.instrument(request.instrument)
        view = instrument.view(*self._shape(request))
        view.refresh()
        return view.message(instrument.sequence, instrument.now_ns())

    async def stream_book(self, request: v1.BookRequest, send: Send) -> None:
        instrument = self._aggregator.instrument(request.instrument)
        with instrument.books(*self._shape(request)) as topic:
            heartbeat, timer = partial(topic.message, heartbeat=True), PublishTimer(instrument)
            async for changed in topic.changes(request.max_rate):
                if changed and not request.max_rate:
                    timer.sending()
                await send(topic.cached(changed, topic.message if changed else heartbeat))

    def quote(self, request: v1.QuoteRequest) -> bytes:
        instrument = self._aggregator.instrument(request.instrument)
        quoted = instrument.quote(
            {number: side for side, number in messages.SIDES.items()}.get(request.side, ""),
            request.quantity or None,
            total=request.total or None,
            venues=request.venues,
            fees=request.fees,
        )
        return messages.quote(instrument, request.side, quoted).SerializeToString()

    async def stream_trades(self, request: v1.TradesRequest, send: Send) -> None:
        instrument = self._aggregator.instrument(request.instrument)
        with instrument.trades(request.venues) as queue:
            async for _changed in queue.changes():
                batch, down = queue.take()
                await send(messages.trades(instrument.name, batch, down, heartbeat=not batch))

    async def stream_vwap(self, request: v1.VwapRequest, send: Send) -> None:
        instrument = self._aggregator.instrument(request.instrument)

        def encode() -> bytes:
            return messages.vwap(instrument, heartbeat=not changed).SerializeToString()

        async for changed in instrument.vwap_topic.changes(request.max_rate):
            await send(instrument.vwap_topic.cached(changed, encode))

    async def stream_candles(self, request: v1.CandlesRequest, send: Send) -> None:
        instrument = self._aggregator.instrument(request.instrument)
        interval_s = request.interval_s or CANDLE_INTERVAL_DEFAULT_S
        with instrument.candles(interval_s, request.venues) as series:
            seen = None

            def encode() -> bytes:
                news = series.since(seen)
                return messages.candles(
                    instrument.name, news, heartbeat=not news
                ).SerializeToString()

            async for _changed in series.changes(request.max_rate):
                message, seen = series.cached(seen, encode), series.revision
                await send(message)

    def _shape(self, request: v1.BookRequest) -> tuple[int, tuple[str, ...], str | None]:
        return request.depth or self._depth, tuple(request.venues), request.grouping or None
