"""`crossbook aggregate` and `crossbook watch`, run as a user runs them."""

import asyncio
import contextlib
import json
import os
import pty
import subprocess
from decimal import Decimal

import pytest
from rich.console import Console

from crossbook.aggregator.watch import ladder
from crossbook.rpc.generated import market_data_pb2 as v1
from crossbook.rpc.generated import orderbook_pb2 as classic
from crossbook.rpc.server import Service as GrpcService
from crossbook.rpc.server import serve
from crossbook.runtime.exposure import Exposure
from crossbook.runtime.service import forever
from crossbook.simulation import Simulator
from tests.aggregator.rig import serving, write_capture
from tests.support.processes import CROSSBOOK, Service, crossbook, free_port
from tests.support.waiting import eventually, wait_until

ADDRESS = r"grpc://localhost:\d+"
EXACT = "0.100000000000000001"


async def appears(service, pattern):
    return await asyncio.to_thread(service.wait_for, pattern)


async def test_aggregate_serves_watch_and_stops_cleanly():
    async with Simulator(["binance:ETH/BTC", "bitstamp:ETH/BTC"], levels=20, history=0) as sim:
        options = ["--grpc-port", 0, "--orderbook-depth", 3, "--fee", "binance=0.1%", *sim.options]
        with Service("aggregate", "binance:ethbtc", "bitstamp:ethbtc", *options) as server:
            address = (await appears(server, ADDRESS))[0]
            with Service("watch", "--server-address", address) as client:
                both = r'.*"binance:ETHBTC": "live", "bitstamp:ethbtc": "live".*\n'
                book = json.loads((await appears(client, both))[0], parse_float=Decimal)
                offered = [
                    row for venue in sim.venues.values() for row in venue.market("ETH/BTC").asks(3)
                ]
                offered.sort(key=lambda row: (row[0], -row[1]))
                assert [(row["price"], row["amount"]) for row in book["asks"]] == offered[:3]
                assert await asyncio.to_thread(server.stop) == 0
                assert await asyncio.to_thread(client.process.wait) == 1
                assert client.stderr.count("\n") == 1
            assert "Traceback" not in server.stderr


async def test_on_feed_error_exit():
    async with Simulator(["okx:ETH/BTC"], levels=5, history=0) as sim:
        options = ["--grpc-port", 0, "--on-feed-error", "exit", *sim.options]
        with Service("aggregate", *sim.names, *options) as server:
            await sim.subscribed("book")
            sim["okx"].disconnect()
            await eventually(lambda: server.process.poll() == 1)
            assert "okx" in server.stderr.splitlines()[-1]
            assert "Traceback" not in server.stderr


def test_a_replay_is_served_exactly_and_the_ladder_shows_when_the_server_has_gone(tmp_path):
    events = [(0, "ETH-BTC", "book", EXACT, "3"), (1, "ETH-BTC", "trade", "2", "1")]
    replay = ["--replay", write_capture(tmp_path / "capture.jsonl", events), "--speed", 0]
    with Service("aggregate", "okx:eth-btc", *replay, "--grpc-port", 0) as server:
        server.wait_for("replay has ended")
        watch = ["watch", "--server-address", server.wait_for(ADDRESS)[0]]
        with Service(*watch) as client:
            assert f'"price": {EXACT},' in client.wait_for(r".+\n")[0]
        screen, terminal = pty.openpty()
        os.set_blocking(screen, False)
        with Service(*watch, stdout=terminal, env={"TERM": "xterm"}) as client:
            shown = bytearray()

            def shows(*texts):
                with contextlib.suppress(BlockingIOError):
                    shown.extend(os.read(screen, 65536))
                return all(text.encode() in shown for text in texts)

            wait_until(lambda: shows("ETH/BTC", EXACT, "● live", "last 200 trades"))
            server.stop()
            wait_until(lambda: shows("STALE"))
            client.process.terminate()
            wait_until(lambda: shows() and client.process.poll() == 0)
        os.close(screen)
        os.close(terminal)


async def test_watch_works_with_a_server_that_has_only_the_classic_service():
    async def summaries(_request, send):
        bid = classic.Level(exchange="binance", price=1e-7, amount=100)
        await send(classic.Summary(spread=float("nan"), bids=[bid]).SerializeToString())
        await forever()

    descriptor = classic.DESCRIPTOR.services_by_name["OrderbookAggregator"]
    service = GrpcService(descriptor, {"BookSummary": summaries}, {})
    async with serve(service, exposure=Exposure(), port=0) as address:
        with (
            Service("watch", "--server-address", address, "--json") as as_json,
            Service("watch", "--server-address", address, "--as-struct") as as_struct,
        ):
            assert json.loads((await appears(as_json, r".+\n"))[0]) == {
                "spread": None,
                "bids": [{"exchange": "binance", "price": 1e-7, "amount": 100}],
                "asks": [],
                "crossed": False,
            }
            await appears(as_struct, 'spread: nan\nbids {\n  exchange: "binance"')


async def test_watch_leaves_quietly_when_its_pipe_closes():
    async with serving(Simulator(["okx:ETH/BTC"], levels=5, history=0)) as rig:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(
            [*CROSSBOOK, "watch", "--server-address", rig.address], **pipes
        ) as it:
            it.stdout.close()
            assert await asyncio.to_thread(it.stderr.read) == b""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["watch", "--server-address", "grpc://localhost:{port}"], "start `crossbook aggregate`"),
        (["watch", "--server-address", "http://localhost:{port}"], "write grpc://HOST:PORT"),
        (["aggregate", "--replay", "none", "--fee", "okx=0.1"], "is not like kraken=0.4%"),
        (["aggregate", "--replay", "none", "--host", "0.0.0.0"], "set --token"),
        (["aggregate"], "name at least one market"),
    ],
)
def test_a_usual_mistake_gets_one_line(arguments, message):
    done = crossbook(*(word.format(port=free_port()) for word in arguments))
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert message in done.stderr


def test_the_ladder_fits_its_terminal_and_passes_on_no_escape_codes():
    levels = [v1.Level(venue="\x1b[2J[red]", price=str(n), size="1") for n in range(1, 30)]
    book = v1.Book(bids=levels[::-1], asks=levels, spread="-28", crossed=True)
    console = Console(width=70, color_system=None)
    with console.capture() as screen:
        console.print(ladder.draw(book, None, "", 70, 20))
    assert len(screen.get().splitlines()) == 20
    assert "?[2J[red]" in screen.get()
    assert "CROSSED" in screen.get()
