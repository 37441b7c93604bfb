import asyncio
import json

import pytest
from websockets import ConnectionClosed, InvalidStatus

from crossbook.simulation import Fault, Simulator
from tests.simulation.clients import LocalBook, client, get, truth

TOPICS = {"op": "subscribe", "args": ["orderbook.50.BTCUSDT", "orderbook.50.ETHUSDT"]}
LISTING = "/v5/market/instruments-info"


@pytest.fixture
async def simulator():
    async with Simulator(["bybit:BTC/USDT", "bybit:ETH/USDT"]) as simulator:
        yield simulator


@pytest.fixture
async def socket(simulator):
    async with client(simulator, "bybit", "/v5/public/spot") as socket:
        await socket.ask(TOPICS)
        socket.snapshot, _ = (message["data"] for message in await socket.messages())
        yield socket


async def numbers(socket):
    """Each symbol's update numbers; for BTCUSDT, counted from its snapshot."""
    rows = [message["data"] for message in await socket.messages()]
    own = [row["u"] - socket.snapshot["u"] for row in rows if row["s"] == "BTCUSDT"]
    return own, len(rows) - len(own)


@pytest.mark.parametrize(
    ("fault", "arrivals"),
    [(Fault.DROP, [2, 3]), (Fault.REPEAT, [1, 1, 2, 3]), (Fault.REORDER, [2, 1, 3])],
)
async def test_a_fault_spoils_one_frame_of_one_instrument(simulator, socket, fault, arrivals):
    simulator["bybit"].inject(fault, "book", "BTC/USDT")
    simulator.step(3)
    assert await numbers(socket) == (arrivals, 3)


async def test_a_corrupt_frame_is_well_formed_but_wrong(simulator, socket):
    simulator["bybit"].inject(Fault.CORRUPT)
    simulator.step()
    delta = (await socket.next())["data"]
    book = LocalBook(socket.snapshot["b"], socket.snapshot["a"])
    book.apply(delta["b"], delta["a"])
    (bids, asks), (true_bids, true_asks) = (
        book.sides(),
        truth(simulator["bybit"].market("BTC/USDT"), 50),
    )
    assert bids[0] != true_bids[0]
    assert (bids[1:], asks) == (true_bids[1:], true_asks)


async def test_a_garbled_frame_is_not_json(simulator, socket):
    simulator["bybit"].inject(Fault.GARBLE)
    simulator.step()
    with pytest.raises(json.JSONDecodeError):
        await socket.next()


async def test_a_stalled_book_is_silent_until_it_is_subscribed_again(simulator, socket):
    simulator["bybit"].stall("BTC/USDT")
    simulator.step(2)
    assert await numbers(socket) == ([], 2)
    for op in ("unsubscribe", "subscribe"):
        await socket.ask({"op": op, "args": ["orderbook.50.BTCUSDT"]})
    simulator.step()
    assert [row["type"] for row in await socket.messages()] == ["snapshot", "delta", "delta"]


async def test_a_stalled_connection_answers_nothing(simulator, socket):
    simulator["bybit"].stall()
    simulator.step()
    pong = await socket.socket.ping()
    async with client(simulator, "bybit", "/v5/public/spot") as other:
        assert (await other.ask({"op": "ping"}))["success"]
    assert not pong.done()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(socket.next(), 0.05)


async def test_a_disconnect_has_no_closing_handshake(simulator, socket):
    simulator["bybit"].disconnect()
    with pytest.raises(ConnectionClosed, match="no close frame"):
        await socket.next()


async def test_a_rate_limit_names_its_wait_and_ends(simulator):
    simulator["bybit"].refuse(429, retry_after_s=7, count=1, on="rest")
    async with client(simulator, "bybit", "/v5/public/spot"):
        assert (await get(simulator, "bybit", LISTING)).headers["Retry-After"] == "7"
        await get(simulator, "bybit", LISTING)
    assert [request.status for request in simulator["bybit"].requests] == [101, 429, 200]


async def test_a_region_block_lasts_until_it_is_lifted(simulator):
    simulator["bybit"].refuse(451)
    with pytest.raises(InvalidStatus, match="451"):
        async with client(simulator, "bybit", "/v5/public/spot"):
            pass
    assert (await get(simulator, "bybit", LISTING)).status_code == 451
    simulator["bybit"].admit()
    assert (await get(simulator, "bybit", LISTING)).status_code == 200


@pytest.mark.parametrize(
    ("venue", "path", "words"),
    [
        ("binance", "/ws", "serverShutdown"),
        ("bitstamp", "", "bts:request_reconnect"),
        ("okx", "/ws/v5/public", "64008"),
    ],
)
async def test_a_reconnect_request_is_in_the_venues_words(venue, path, words):
    async with (
        Simulator([f"{venue}:BTC/USD"]) as simulator,
        client(simulator, venue, path) as socket,
    ):
        await socket.pending()
        simulator[venue].request_reconnect()
        assert words in await socket.socket.recv()
