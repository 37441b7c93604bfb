"""Both services, from simulated venues to a real client."""

import asyncio
import json
import math
from decimal import Decimal

import grpc
import pytest

from crossbook.aggregator import topic
from crossbook.rpc.generated import market_data_pb2 as v1
from crossbook.rpc.generated.orderbook_pb2 import Empty
from crossbook.simulation import Simulator
from tests.aggregator.rig import decimals, read_until, rows, serving
from tests.support.reference import CAPTURES, needs_reference_data
from tests.support.waiting import eventually

BINANCE, BITSTAMP = "binance:ETH/BTC", "bitstamp:ETH/BTC"


@pytest.fixture
async def rig(monkeypatch):
    monkeypatch.setattr(topic, "HEARTBEAT_S", 0.05)
    sim = Simulator([BITSTAMP, BINANCE, "okx:SOL/USDT"], levels=20, history=0)
    async with serving(sim, depth=2, fees={"binance": "0.1"}) as rig:
        await rig.show(BINANCE, [("9", "1"), ("8", "1"), ("7", "1")], [("10", "1"), ("12", "3")])
        await rig.show(BITSTAMP, [("9", "2")], [("10.5", "1")])
        await eventually(lambda: all(m.trades_live for m in rig.aggregator.feeds.markets))
        yield rig


async def test_the_classic_stream_sends_the_book_at_once_and_then_only_changes(rig):
    call = rig.classic.BookSummary(Empty())
    first = await call.read()
    assert [(row.exchange, row.price, row.amount) for row in first.bids] == [
        ("bitstamp", 9, 2),
        ("binance", 9, 1),
    ]
    assert first.spread == 1
    await rig.show(BINANCE, [("9", "1"), ("8", "5")], [("10", "1"), ("12", "3")])
    heartbeats = rig.v1.StreamBook(v1.BookRequest())
    await read_until(heartbeats, lambda book: book.heartbeat)
    await rig.show(BITSTAMP, [("10.25", "2")], [("10.5", "1")])
    assert (await call.read()).spread == -0.25


async def test_a_venue_that_fails_leaves_the_book_and_comes_back(rig):
    call, classic = rig.v1.StreamBook(v1.BookRequest()), rig.classic.BookSummary(Empty())
    await call.read()
    for venue in ("binance", "bitstamp"):
        rig.sim[venue].refuse(503, on="all")
    rig.sim["binance"].disconnect()
    book = await read_until(call, lambda book: book.feeds[0].state == v1.FEED_STATE_STALE)
    assert rows(book.bids) == [("bitstamp", "9", "2")]
    rig.sim["bitstamp"].disconnect()
    empty = await read_until(classic, lambda summary: not summary.bids)
    assert math.isnan(empty.spread)
    rig.sim["binance"].admit()
    book = await read_until(call, lambda book: book.bids and book.bids[0].venue == "binance")
    assert [feed.state for feed in book.feeds] == [v1.FEED_STATE_LIVE, v1.FEED_STATE_STALE]


async def test_a_book_by_depth_venue_and_grouping(rig):
    book = await rig.v1.GetBook(v1.BookRequest(instrument="eth-btc", depth=3))
    assert rows(book.asks) == [
        ("binance", "10", "1"),
        ("bitstamp", "10.5", "1"),
        ("binance", "12", "3"),
    ]
    assert (book.instrument, book.spread, book.crossed) == ("ETH/BTC", "1", False)
    assert all(0 < feed.receive_time_ns <= book.time_ns for feed in book.feeds)
    request = v1.BookRequest(instrument="ethbtc", venues=["Binance"], grouping="2")
    for book in (await rig.v1.GetBook(request), await rig.v1.StreamBook(request).read()):
        assert rows(book.bids) == [("binance", "8", "2"), ("binance", "6", "1")]
        assert [feed.symbol for feed in book.feeds] == ["ETHBTC"]


async def test_an_idle_book_stream_sends_heartbeats_and_a_change_raises_the_sequence(rig):
    call = rig.v1.StreamBook(v1.BookRequest())
    first, second = await call.read(), await call.read()
    assert (first.heartbeat, second.heartbeat) == (False, True)
    assert rows(second.bids) == rows(first.bids)
    assert second.time_ns > first.time_ns
    await rig.show(BITSTAMP, [("11", "2")], [("11.5", "1")])
    changed = await read_until(call, lambda book: not book.heartbeat)
    assert changed.crossed
    assert changed.sequence > first.sequence


async def test_a_maximum_rate_holds_back_all_but_the_newest_book(rig):
    slow, paced = (rig.v1.StreamBook(v1.BookRequest(max_rate=rate)) for rate in (0.001, 20))
    await slow.read()
    for size in "3456":
        await rig.show(BITSTAMP, [("9", size)], [("10.5", "1")])
    await read_until(paced, lambda book: book.bids[0].size == "6")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(slow.read(), 0.1)


async def test_instruments_and_feed_states_are_listed(rig):
    listed = await rig.v1.ListInstruments(v1.ListInstrumentsRequest())
    assert [(it.name, it.base, it.quote, it.venues) for it in listed.instruments] == [
        ("ETH/BTC", "ETH", "BTC", ["binance", "bitstamp"]),
        ("SOL/USDT", "SOL", "USDT", ["okx"]),
    ]
    _, sol = (await rig.v1.ListFeeds(v1.ListFeedsRequest())).instruments
    assert [(feed.symbol, feed.state) for feed in sol.feeds] == [("SOL-USDT", v1.FEED_STATE_LIVE)]


async def test_a_quote_uses_the_servers_fees_unless_the_request_has_its_own(rig):
    quote = await rig.v1.Quote(v1.QuoteRequest(side=v1.SIDE_BUY, quantity="1.5"))
    assert [
        (leg.venue, leg.quantity, leg.fee, leg.fee_rate, leg.fee_unset) for leg in quote.legs
    ] == [
        ("binance", "0.5", "0.5", "0.1", False),
        ("bitstamp", "1", "0", "0", True),
    ]
    assert (quote.filled, quote.total, quote.best_price) == (True, "16", "10")
    request = v1.QuoteRequest(
        side=v1.SIDE_SELL, total="99", venues=["binance"], fees={"binance": "0"}
    )
    quote = await rig.v1.Quote(request)
    assert (quote.filled, quote.quantity, quote.average_price, quote.slippage) == (
        False,
        "3",
        "8",
        "1",
    )
    assert quote.warnings[0].startswith("the known depth is not enough")


async def test_trades_feed_their_stream_the_vwap_and_the_candles(rig):
    trades = rig.v1.StreamTrades(v1.TradesRequest())
    vwaps = rig.v1.StreamVwap(v1.VwapRequest())
    candles = rig.v1.StreamCandles(v1.CandlesRequest(interval_s=86_400, venues=["binance"]))
    assert (await trades.read()).heartbeat
    assert (await candles.read()).heartbeat
    assert (await vwaps.read()).overall.vwap == ""
    rig.sim["binance"].market("ETH/BTC").trade("10", "1", side="buy")
    (trade,) = (await read_until(trades, lambda message: message.trades)).trades
    assert (trade.venue, trade.price, trade.size, trade.side) == ("binance", "10", "1", v1.SIDE_BUY)
    rig.sim["bitstamp"].market("ETH/BTC").trade("9", "2", side="sell")
    vwap = await read_until(vwaps, lambda message: message.overall.count == 2)
    assert (vwap.window, vwap.overall.vwap) == ("200", "9.333333333333333333333333333")
    assert [(part.venue, part.vwap) for part in vwap.venues] == [
        ("bitstamp", "9"),
        ("binance", "10"),
    ]
    (candle,) = (await read_until(candles, lambda message: message.candles)).candles
    assert (candle.open, candle.close, candle.volume, candle.complete) == ("10", "10", "1", False)
    for call in (vwaps, candles):
        await read_until(call, lambda message: message.heartbeat)


async def test_a_bad_request_gets_a_status_that_names_the_cause(rig):
    missing, invalid = grpc.StatusCode.NOT_FOUND, grpc.StatusCode.INVALID_ARGUMENT
    for call, code, text in [
        (rig.v1.GetBook(v1.BookRequest(instrument="X/Y")), missing, "are ETH/BTC, SOL/USDT"),
        (rig.v1.GetBook(v1.BookRequest(instrument="é" * 30_000)), missing, "no instrument"),
        (rig.v1.GetBook(v1.BookRequest(depth=5001)), invalid, "depth"),
        (rig.v1.StreamBook(v1.BookRequest(grouping="-1")).read(), invalid, "grouping"),
        (rig.v1.StreamBook(v1.BookRequest(max_rate=math.nan)).read(), invalid, "rate"),
        (rig.v1.StreamTrades(v1.TradesRequest(venues=["okx"])).read(), missing, "no venue"),
        (rig.v1.StreamCandles(v1.CandlesRequest(interval_s=10**6)).read(), invalid, "interval"),
        (rig.v1.Quote(v1.QuoteRequest(quantity="1")), invalid, "buy or sell"),
        (rig.v1.Quote(v1.QuoteRequest(side=v1.SIDE_BUY)), invalid, "quantity or a total"),
    ]:
        with pytest.raises(grpc.aio.AioRpcError) as failure:
            await call
        assert failure.value.code() == code
        assert text in failure.value.details()


async def test_clients_share_one_consolidation_which_ends_with_the_last_of_them(rig):
    calls = [rig.v1.StreamBook(v1.BookRequest()) for _ in range(3)]
    calls.append(rig.classic.BookSummary(Empty()))
    await asyncio.gather(*(call.read() for call in calls))
    listeners = rig.aggregator.instrument().on_book
    assert len(listeners) == 1
    for call in calls:
        call.cancel()
    await eventually(lambda: not listeners)


@pytest.mark.parametrize("aliases", [{}, {"usdt": "usd"}])
async def test_dollars_and_tethers_merge_only_on_request(aliases, caplog):
    sim = Simulator(["okx:BTC/USDT", "kraken:BTC/USD"], levels=20, history=0)
    async with serving(sim, aliases=aliases) as rig:
        book = await rig.v1.GetBook(v1.BookRequest(instrument="BTC/USDT"))
    expected = ("BTC/USD", ["kraken", "okx"]) if aliases else ("BTC/USDT", ["okx"])
    assert (book.instrument, [feed.venue for feed in book.feeds]) == expected
    assert ("are two books; --alias USDT=USD merges them" in caplog.text) == (not aliases)


@needs_reference_data
@pytest.mark.parametrize(
    "name", ["bitstamp-10pairs-2021-04-05", "bitstamp-10pairs-2022-01", "binance-4pairs-2021-10"]
)
async def test_recorded_books_reach_a_client_of_each_service(name):
    books = json.loads((CAPTURES / f"expected/{name}.json").read_text())["books"]
    for market, expected in books.items():
        bids, asks = (
            [tuple(map(Decimal, row)) for row in expected[side]] for side in ("bids", "asks")
        )
        sim = Simulator.from_capture(CAPTURES / f"{name}.jsonl.gz")
        async with serving(sim, [market], trades=False) as rig:
            await read_until(
                rig.v1.StreamBook(v1.BookRequest()),
                lambda book: (decimals(book.bids), decimals(book.asks)) == (bids, asks),  # noqa: B023
            )
            doubles = [(float(price), float(size)) for price, size in bids + asks]
            await read_until(
                rig.classic.BookSummary(Empty()),
                lambda it: [(row.price, row.amount) for row in (*it.bids, *it.asks)] == doubles,  # noqa: B023
            )
