"""`crossbook vwap` as a user runs it, against the simulator, captures and a real Redis."""

import asyncio
import contextlib
import json
import re
import subprocess
from decimal import Context, Decimal

import httpx2
import pytest

from crossbook.simulation import Fault, Simulator
from tests.support.processes import CROSSBOOK, Service, crossbook, free_port
from tests.support.reference import CAPTURES, needs_reference_data
from tests.support.waiting import eventually

VENUES = ["binance", "bitstamp", "bybit", "coinbase", "kraken", "okx"]


def sums(trades):
    trades = [trade for trade in trades if not trade.block]
    return len(trades), sum(t.price * t.size for t in trades), sum(t.size for t in trades)


def latest(service, venue):
    lines = service.stdout.split("\n")[:-1]
    return next((row for row in map(json.loads, reversed(lines)) if row["venue"] == venue), None)


async def agrees(service, venue, trades):
    def check():
        assert service.process.poll() is None
        if (row := latest(service, venue)) and row["complete"]:
            found = row["count"], Decimal(row["sum_price_size"]), Decimal(row["sum_size"])
            return found == sums(trades)
        return False

    await eventually(check)


def newest(market, count):
    return [trade for trade in market.trades if not trade.block][-count:]


@contextlib.asynccontextmanager
async def running(simulator, *arguments):
    with Service("vwap", *arguments, *simulator.options) as service:
        await asyncio.wait_for(simulator.subscribed("trades"), 60)
        yield service


def trade_often(market, count):
    for number in range(1, count + 1):
        market.trade(78_000 + number, Decimal(number) / 8)


async def test_by_default_it_prints_three_coinbase_products_filled_over_rest():
    names = ["coinbase:BTC/USD", "coinbase:ETH/USD", "coinbase:ETH/BTC"]
    async with Simulator(names) as simulator, running(simulator) as service:
        simulator.step(40)
        for symbol, market in simulator["coinbase"].markets.items():
            _, notional, size = sums(newest(market, 200))
            line = f"VWAP[{symbol}]: {Context(prec=28).divide(notional, size).normalize():f}"
            await eventually(lambda: re.search(re.escape(line) + "0*\n", service.stdout))  # noqa: B023
        assert await asyncio.to_thread(service.stop) == 0


async def test_every_venue_fills_at_start_and_after_an_outage_and_all_combine():
    async with (
        Simulator([f"{venue}:BTC/USD" for venue in VENUES]) as simulator,
        running(simulator, *simulator.names, "--window", 50, "--json") as service,
    ):
        markets = {venue: simulator[venue].market("BTC/USD") for venue in VENUES}
        for outage in (False, True):
            for venue, market in markets.items():
                if outage:
                    simulator[venue].disconnect()
                trade_often(market, 9)
                if venue == "bybit":
                    market.trade(1, 1000, block=True)
            for venue, market in markets.items():
                await agrees(service, venue, newest(market, 50))
        for market in markets.values():
            trade_often(market, 10)
            await asyncio.sleep(0.002)  # Some venues' times are in milliseconds.
        everything = [trade for market in markets.values() for trade in newest(market, 10)]
        await agrees(service, None, everything[-50:])


async def test_lost_late_and_repeated_trades_leave_the_true_window():
    names = ["binance:BTC/USD", "coinbase:BTC/USD", "okx:BTC/USD"]
    async with (
        Simulator(names, history=2500, heartbeat_s=0.1) as simulator,
        running(simulator, *names, "--window", 1200, "--json") as service,
    ):
        for venue in simulator.venues.values():
            await agrees(service, venue.name, newest(venue.market("BTC/USD"), 1200))
        for venue in simulator.venues.values():
            market = venue.market("BTC/USD")
            for fault in (Fault.DROP, Fault.REORDER, Fault.REPEAT, Fault.GARBLE):
                venue.inject(fault, "trades", count=2)
                trade_often(market, 4)
            await agrees(service, venue.name, newest(market, 1200))
        # Only Coinbase's heartbeat can reveal the loss of the very last trade.
        simulator["coinbase"].inject(Fault.DROP, "trades")
        trade_often(market := simulator["coinbase"].market("BTC/USD"), 1)
        await agrees(service, "coinbase", newest(market, 1200))


async def test_a_time_window_ages_out_to_no_value():
    async with (
        Simulator(["coinbase:BTC/USD"]) as simulator,
        running(simulator, "btc-usd", "--window", "2s") as service,
    ):
        market = simulator["coinbase"].market("BTC/USD")
        await eventually(lambda: market.trade(7, 1) and "VWAP[BTC-USD]: 7\n" in service.stdout)
        await eventually(lambda: service.stdout.endswith("VWAP[BTC-USD]: no trades\n"))


async def test_a_window_in_redis_survives_a_kill_with_no_help_from_rest(redis_server):
    arguments = ["BTC-USD", "--window", 20, "--json", "--redis", redis_server.url]
    key = "crossbook:vwap:v1:{coinbase:BTC-USD}:20:trades"
    async with Simulator(["coinbase:BTC/USD"]) as simulator:
        market = simulator["coinbase"].market("BTC/USD")
        async with running(simulator, *arguments):
            await eventually(lambda: redis_server.client.zcard(key) == 20)
        await eventually(lambda: not simulator["coinbase"].sessions)
        simulator["coinbase"].refuse(451, on="rest")
        trade_often(market, 1)
        async with running(simulator, *arguments) as service:
            await agrees(service, "coinbase", newest(market, 20))


async def test_a_window_that_cannot_be_filled_says_so():
    async with Simulator(["coinbase:BTC/USD"]) as simulator:
        simulator["coinbase"].refuse(451, on="rest")
        async with running(simulator, "BTC-USD") as service:
            await eventually(lambda: "cannot fetch past trades" in service.stderr)
            price = simulator["coinbase"].market("BTC/USD").trades[-1].price.normalize()
            assert service.stdout == f"VWAP[BTC-USD]: {price:f} (incomplete)\n"


async def test_readiness_and_metrics_follow_the_stream():
    port = free_port()
    async with (
        Simulator(["coinbase:BTC/USD"]) as simulator,
        running(simulator, "BTC-USD", "--http-port", port),
        httpx2.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http,
        asyncio.timeout(60),
    ):
        complete = 'crossbook_vwap_complete{symbol="BTC-USD",venue="coinbase"} 1.0'
        while complete not in (await http.get("/metrics")).text:
            await asyncio.sleep(0.05)
        assert (await http.get("/readyz")).status_code == 200
        simulator["coinbase"].refuse(503)
        simulator["coinbase"].disconnect()
        while (await http.get("/readyz")).status_code != 503:
            await asyncio.sleep(0.05)


@needs_reference_data
@pytest.mark.parametrize(
    "name", ["coinbase-exchange-matches-2022", "bitstamp-trades-bchusd-2023", "okx-btcusdt-2022"]
)
def test_a_real_capture_gives_the_expected_sums(name):
    result = crossbook("vwap", "--replay", CAPTURES / f"{name}.jsonl.gz", "--speed", 0, "--json")
    last = json.loads(result.stdout.splitlines()[-1])
    trades = json.loads((CAPTURES / f"expected/{name}.json").read_text())["trades"]
    expected = trades[f"{last['venue']}:{last['symbol']}"]["window"]
    for field in ("count", "sum_price_size", "sum_size"):
        assert last[field] == expected[field]


@pytest.fixture
def capture(tmp_path):
    """More trades than a pipe or the Redis backlog holds."""
    trade = {"e": "trade", "s": "BTCUSDT", "p": "1", "q": "1", "T": 1, "E": 1, "m": True}
    record = {"t": 1, "venue": "binance", "kind": "ws", "url": "wss://example.invalid/ws"}
    records = (record | {"data": json.dumps(trade | {"t": n})} for n in range(1, 25_001))
    path = tmp_path / "capture.jsonl"
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    return path


def test_a_replay_waits_for_redis_and_publishes_every_value(capture, redis_server):
    key = "crossbook:vwap:v1:{binance:BTCUSDT}:12000:trades"
    arguments = ["vwap", "--replay", capture, "--window", 12_000, "--redis", redis_server.url]
    assert crossbook(*arguments).stderr == ""
    assert redis_server.client.info("commandstats")["cmdstat_publish"]["calls"] == 25_000
    ids = [int(member.split()[0]) for member in redis_server.client.zrange(key, 0, -1)]
    assert ids == [*range(13_001, 25_001)]


def test_a_closed_pipe_is_quiet(capture):
    command = [*CROSSBOOK, "vwap", "--replay", capture]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"VWAP[binance:BTCUSDT]: 1 (incomplete)\n"
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--window", "5 minutes"], "'5 minutes' is not a window"),
        (["--redis", "redis://:secret@127.0.0.1:{port}"], "cannot use Redis at redis://***@"),
    ],
)
def test_a_mistake_gets_one_line(arguments, complaint, tmp_path):
    arguments = [argument.format(port=free_port()) for argument in arguments]
    result = crossbook("vwap", "--replay", tmp_path / "unread", *arguments)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert complaint in result.stderr
