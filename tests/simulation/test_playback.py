import json

import pytest

from crossbook.errors import CrossbookError
from crossbook.simulation import Simulator
from tests.simulation.clients import client, get
from tests.support.processes import Service, crossbook, free_port

DIFFS = [{"e": "depthUpdate", "s": "ETHBTC", "U": n, "u": n, "b": [], "a": []} for n in (1, 2)]
LEVEL2 = {"channel": "l2_data", "sequence_num": 40, "events": [{"product_id": "BTC-USD"}]}
RECORDS = [
    ("binance", "ws", "wss://example.invalid/ws", DIFFS[0]),
    ("binance", "ws", "wss://example.invalid/ws", {"result": None, "id": 1}),
    ("binance", "rest", "https://example.invalid/api/v3/depth?symbol=ETHBTC&limit=9", {"a": 1}),
    ("binance", "ws", "wss://example.invalid/ws", DIFFS[1]),
    ("bitstamp", "rest", "https://example.invalid/api/v2/order_book/sgbeur/", {"b": 2}),
    ("coinbase", "ws", "wss://example.invalid", LEVEL2),
]


def write_capture(path, records):
    lines = (
        json.dumps({"t": t, "venue": venue, "kind": kind, "url": url, "data": json.dumps(data)})
        for t, (venue, kind, url, data) in enumerate(records)
    )
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture
def capture(tmp_path):
    return write_capture(tmp_path / "capture.jsonl", RECORDS)


@pytest.mark.parametrize("speed", [None, 1])
async def test_each_subscriber_gets_the_frames_from_the_start_in_its_own_wrapping(capture, speed):
    name = "ethbtc@depth@100ms"
    async with Simulator.from_capture(capture, speed=speed) as simulator:
        assert simulator.names == ["binance:ETH/BTC", "bitstamp:SGB/EUR", "coinbase:BTC/USD"]
        async with client(simulator, "binance", f"/ws/{name}") as socket:
            assert [await socket.next() for _ in DIFFS] == DIFFS
        async with client(simulator, "binance", f"/stream?streams={name}") as socket:
            assert await socket.next() == {"stream": name, "data": DIFFS[0]}
        async with client(simulator, "coinbase") as socket:
            await socket.ask({"type": "subscribe", "channel": "level2", "product_ids": ["BTC-USD"]})
            assert await socket.next() == LEVEL2 | {"sequence_num": 1}


async def test_rest_gives_what_was_recorded_and_invents_only_the_instrument_list(capture):
    async with Simulator.from_capture(capture) as simulator:
        depth, trades, listing = [
            await get(simulator, "binance", f"/api/v3/{call}?symbol=ETHBTC&limit=1000")
            for call in ("depth", "trades", "exchangeInfo")
        ]
    assert (depth.json(), trades.status_code) == ({"a": 1}, 404)
    assert listing.json()["symbols"][0]["baseAsset"] == "ETH"


def test_a_capture_without_market_data_is_refused(tmp_path):
    with pytest.raises(CrossbookError, match="no books or trades"):
        Simulator.from_capture(write_capture(tmp_path / "acks.jsonl", RECORDS[1:2]))


def test_the_command_prints_its_options_and_names_a_port_in_use(capture):
    port = free_port()
    with Service("simulate", "okx:eth-btc", "--port", port) as service:
        service.wait_for(
            f"--ws-url okx=ws://127.0.0.1:{port} --rest-url okx=http://127.0.0.1:{port}"
        )
        second = crossbook("simulate", "--capture", capture, "--port", port)
        assert second.stderr == f"crossbook: cannot listen on port {port}; choose another --port\n"
        assert service.stop() == 0
