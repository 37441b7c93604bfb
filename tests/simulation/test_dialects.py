import itertools
import zlib
from decimal import Decimal

import pytest
from websockets import ConnectionClosed, InvalidStatus

from crossbook.simulation import Simulator
from tests.simulation.clients import LocalBook, client, get, truth

STEPS = 60
VENUES = ["binance", "bitstamp", "bybit", "coinbase", "kraken", "okx"]


@pytest.fixture
async def simulator():
    async with Simulator([f"{venue}:ETH/BTC" for venue in VENUES], heartbeat_s=3600) as simulator:
        yield simulator


def market_of(simulator, venue):
    return simulator[venue].market("ETH/BTC")


async def test_binance_diffs_chain_from_the_snapshot_to_the_true_book(simulator):
    async with client(simulator, "binance", "/stream?streams=ethbtc@depth@100ms") as socket:
        snapshot = (await get(simulator, "binance", "/api/v3/depth?symbol=ETHBTC&limit=999")).json()
        simulator.step(STEPS)
        book, last_id = LocalBook(snapshot["bids"], snapshot["asks"]), snapshot["lastUpdateId"]
        messages = await socket.messages()
    for message in messages:
        assert (message["stream"], message["data"]["U"]) == ("ethbtc@depth@100ms", last_id + 1)
        last_id = message["data"]["u"]
        book.apply(message["data"]["b"], message["data"]["a"])
    assert len(messages) == STEPS
    assert book.sides() == truth(market_of(simulator, "binance"))


async def test_binance_acknowledges_an_unknown_symbol_and_sends_bare_payloads_on_ws(simulator):
    async with client(simulator, "binance", "/ws") as socket:
        request = {"method": "SUBSCRIBE", "params": ["nope@trade", "ethbtc@depth5"], "id": 7}
        assert await socket.ask(request) == {"result": None, "id": 7}
        simulator.step()
        (top,) = await socket.messages()
    assert LocalBook(top["bids"], top["asks"]).sides() == truth(market_of(simulator, "binance"), 5)
    refusal = await get(simulator, "binance", "/api/v3/exchangeInfo?symbol=NOPE")
    assert (refusal.status_code, refusal.json()["code"]) == (400, -1121)


async def test_binance_hangs_up_on_a_client_that_sends_too_fast(simulator):
    async with client(simulator, "binance", "/ws") as socket:
        with pytest.raises(ConnectionClosed):  # noqa: PT012
            for number in range(1000):
                await socket.ask({"method": "SUBSCRIBE", "params": [], "id": number})
    assert number >= 5


async def test_bitstamp_diffs_lead_to_the_true_book_and_trade_ids_jump(simulator):
    async with client(simulator, "bitstamp") as socket:
        for channel in ("diff_order_book_ethbtc", "order_book_nope"):
            answer = await socket.ask({"event": "bts:subscribe", "data": {"channel": channel}})
            assert answer["event"] == "bts:subscription_succeeded"
        snapshot = (await get(simulator, "bitstamp", "/api/v2/order_book/ethbtc/")).json()
        simulator.step(STEPS)
        book = LocalBook(snapshot["bids"], snapshot["asks"])
        for message in await socket.messages():
            assert int(message["data"]["microtimestamp"]) > int(snapshot["microtimestamp"])
            book.apply(message["data"]["bids"], message["data"]["asks"])
    assert book.sides() == truth(market_of(simulator, "bitstamp"))
    past = (await get(simulator, "bitstamp", "/api/v2/transactions/ethbtc/")).json()
    steps = {int(newer["tid"]) - int(older["tid"]) for newer, older in itertools.pairwise(past)}
    assert min(steps) >= 1 < max(steps)


async def test_coinbase_advanced_numbers_every_message_on_the_connection(simulator):
    async with client(simulator, "coinbase") as socket:
        await socket.send({"type": "subscribe", "channel": "level2", "product_ids": ["ETH-BTC"]})
        await simulator["coinbase"].subscribed("book")
        simulator.step(STEPS)
        messages, book = await socket.messages(), LocalBook()
    assert [message["sequence_num"] for message in messages] == [*range(STEPS + 2)]
    for message in messages:
        for update in message["events"][0].get("updates", []):
            level = [(update["price_level"], update["new_quantity"])]
            book.apply(*{"bid": (level, []), "offer": ([], level)}[update["side"]])
    assert book.sides() == truth(market_of(simulator, "coinbase"))


async def test_coinbase_exchange_starts_with_the_last_match_and_names_the_makers_side(simulator):
    market = market_of(simulator, "coinbase")
    async with client(simulator, "coinbase") as socket:
        request = {"type": "subscribe", "channels": ["matches"]}
        refusal = await socket.ask(request | {"product_ids": ["NO-PE"]})
        assert refusal["reason"] == "NO-PE is not a valid product"
        assert await socket.next() == {"type": "subscriptions", "channels": []}
        last = await socket.ask(request | {"product_ids": ["ETH-BTC"]})
        assert (last["type"], last["trade_id"]) == ("last_match", market.trades[-1].id)
        market.trade("0.05", "2", "buy")
        *_, match = await socket.messages()
    assert (match["trade_id"], match["side"], match["size"]) == (last["trade_id"] + 1, "sell", "2")
    assert match["sequence"] > last["sequence"] + 1


async def test_coinbase_heartbeats_name_the_latest_trade():
    async with Simulator(["coinbase:BTC/USD"], heartbeat_s=0.01) as simulator:
        async with client(simulator, "coinbase") as socket:
            channels = [{"name": "heartbeat", "product_ids": ["BTC-USD"]}]
            await socket.ask({"type": "subscribe", "channels": channels})
            heartbeat = await socket.next()
        assert heartbeat["last_trade_id"] == simulator["coinbase"].market("BTC/USD").trades[-1].id


async def test_kraken_checksums_hold_only_if_the_client_cuts_to_its_depth(simulator):
    def checksum(book):
        bids, asks = book.sides()
        amounts = (f"{n:f}" for level in asks[:10] + bids[:10] for n in level)
        return zlib.crc32("".join(n.replace(".", "").lstrip("0") for n in amounts).encode())

    async with client(simulator, "kraken", "/v2") as socket:
        assert (await socket.next())["channel"] == "status"
        params = {"channel": "book", "symbol": ["XBT/USD", "ETH/BTC"]}
        refusal = await socket.ask({"method": "subscribe", "params": params, "req_id": 3})
        assert (refusal["success"], refusal["symbol"], refusal["req_id"]) == (False, "XBT/USD", 3)
        assert (await socket.next())["success"]
        simulator.step(STEPS)
        messages = await socket.messages()
    book, uncut = LocalBook(), LocalBook()
    for data in (message["data"][0] for message in messages):
        for each in (book, uncut):
            each.apply(*([level.values() for level in data[side]] for side in ("bids", "asks")))
        book.cut(10)
        assert checksum(book) == data["checksum"]
    assert book.sides() == truth(market_of(simulator, "kraken"), 10) != uncut.sides()


async def test_okx_chains_books_and_merges_fills_at_one_price(simulator):
    market = market_of(simulator, "okx")
    past = len(market.trades)
    async with client(simulator, "okx", "/ws/v5/public") as socket:
        await socket.socket.send("ping")
        assert await socket.socket.recv() == "pong"
        args = [
            {"channel": channel, "instId": "ETH-BTC"} for channel in ("nope", "trades", "books")
        ]
        assert (await socket.ask({"op": "subscribe", "args": args}))["code"] == "60018"
        simulator.step(5 * STEPS)
        rows = [message["data"][0] for message in await socket.messages() if "data" in message]
    book, seq_id, trade_id = LocalBook(), -1, market.trades[past - 1].id
    trades = [row for row in rows if "tradeId" in row]
    for row in (row for row in rows if "bids" in row):
        assert row["prevSeqId"] == seq_id
        seq_id = row["seqId"]
        book.apply(row["bids"], row["asks"])
    for row in trades:
        assert int(row["tradeId"]) - int(row["count"]) == trade_id
        trade_id = int(row["tradeId"])
    assert book.sides() == truth(market, 400)
    assert len(trades) < len(market.trades) - past
    assert sum(Decimal(row["sz"]) for row in trades) == sum(t.size for t in [*market.trades][past:])


async def test_bybit_numbers_deltas_and_removes_levels_that_leave_the_depth(simulator):
    async with client(simulator, "bybit", "/v5/public/spot") as socket:
        refusal = await socket.ask({"op": "subscribe", "args": ["orderbook.50.FOO"]})
        assert refusal["ret_msg"] == "Invalid symbol :[orderbook.50.FOO]"
        assert (await socket.ask({"op": "ping"}))["ret_msg"] == "pong"
        assert (await socket.ask({"op": "subscribe", "args": ["orderbook.50.ETHBTC"]}))["success"]
        simulator.step(STEPS)
        rows, book = [message["data"] for message in await socket.messages()], LocalBook()
    for row in rows:
        book.apply(row["b"], row["a"])
    assert [row["u"] - rows[0]["u"] for row in rows] == [*range(STEPS + 1)]
    assert book.sides() == truth(market_of(simulator, "bybit"), 50)


@pytest.mark.parametrize(
    ("venue", "path", "ids_in", "offsets"),
    [
        (
            "binance",
            "/api/v3/historicalTrades?symbol=ETHBTC&limit=3&fromId={id}",
            lambda body: [row["id"] for row in body],
            [0, 1, 2],
        ),
        (
            "coinbase",
            "/products/ETH-BTC/trades?limit=3&after={id}",
            lambda body: [row["trade_id"] for row in body],
            [-1, -2, -3],
        ),
        (
            "okx",
            "/api/v5/market/history-trades?instId=ETH-BTC&limit=3&after={id}",
            lambda body: [int(row["tradeId"]) for row in body["data"]],
            [-1, -2, -3],
        ),
        (
            "kraken",
            "/0/public/Trades?pair=ETHXBT&count=3&since={time_ns}",
            lambda body: [row[6] for row in body["result"]["ETHXBT"]],
            [1, 2, 3],
        ),
        (
            "bybit",
            "/v5/market/recent-trade?category=spot&symbol=ETHBTC&limit=1000",
            lambda body: [int(row["execId"]) for row in body["result"]["list"]],
            range(199, 139, -1),
        ),
    ],
)
async def test_trade_history_pages_as_the_venue_does(simulator, venue, path, ids_in, offsets):
    trades = market_of(simulator, venue).trades
    response = await get(simulator, venue, path.format(**trades[100]._asdict()))
    assert ids_in(response.json()) == [trades[100 + offset].id for offset in offsets]


@pytest.mark.parametrize(
    ("venue", "path"),
    [("binance", "/ws"), ("bitstamp", ""), ("bybit", "/v5/public/spot"), ("coinbase", ""),
     ("kraken", "/v2"), ("okx", "/ws/v5/public")],
)  # fmt: skip
async def test_nonsense_gets_an_error_and_a_wrong_path_gets_404(simulator, venue, path):
    async with client(simulator, venue, path) as socket:
        await socket.pending()
        for text in ("{", "[]", '{"op": 1, "type": 1, "event": 1, "method": 1}'):
            await socket.socket.send(text)
            answer = await socket.socket.recv()
            assert "error" in answer or '"success":false' in answer
    with pytest.raises(InvalidStatus, match="404"):
        async with client(simulator, venue, "/elsewhere"):
            pass
