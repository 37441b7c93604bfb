import asyncio
import contextlib
import socket
import ssl

import httpx2
import pytest
import trustme
from websockets.asyncio.client import connect

from crossbook.client import Client, UnreachableError
from crossbook.runtime.exposure import Exposure
from crossbook.web import connections, messages, server
from crossbook.web.app import SOCKET, Route
from crossbook.web.listener import bind
from tests.api.rig import failure, in_process, socket_url
from tests.support.processes import Service, crossbook
from tests.support.waiting import eventually

HEALTH = b"GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n"
LONG_POLL = (
    b"GET /v1/events?after=1&wait_ms=30000 HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n"
)


def test_a_port_in_use_is_one_line_and_comes_before_the_data_is_touched(engine, tmp_path):
    result = crossbook("engine", "--data", tmp_path / "data", "--http-port", engine.port)

    assert result.returncode == 1
    assert result.stderr == (
        f"crossbook: port {engine.port} is in use; "
        "stop what listens there, or choose another --http-port\n"
    )
    assert not (tmp_path / "data").exists()


def test_localhost_is_one_port_on_each_loopback_and_refuses_until_served():
    expected = ["127.0.0.1"]
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        expected.append("::1")

    with bind(Exposure(), 0) as listener:
        addresses = [it.getsockname()[:2] for it in listener.sockets]
        assert addresses == [(host, listener.port) for host in expected]
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(addresses[0])


def test_tls_on_a_free_port_and_a_clean_stop(tmp_path):
    authority, pem, trust = trustme.CA(), tmp_path / "server.pem", ssl.create_default_context()
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.configure_trust(trust)
    options = "--data", tmp_path, "--http-port", 0, "--tls-cert", pem, "--tls-key", pem

    with Service("engine", *options) as service:
        url = service.wait_for(r"HTTP on (https://localhost:\d+)")[1]
        with Client(url, tls=trust) as client:
            assert client.add_pair("a", "b").pair == "A-B"
        with Client(url, retry_s=0) as client, pytest.raises(UnreachableError, match="certificate"):
            client.pairs()
        assert service.stop() == 0
        assert "Traceback" not in service.stderr


def test_an_endless_header_loses_its_connection(engine):
    with socket.create_connection(("127.0.0.1", engine.port), timeout=30) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nx: ")
        with pytest.raises(ConnectionError):  # noqa: PT012
            for _ in range(1024):
                connection.sendall(b"a" * 65536)
    assert engine.is_ready()


async def call(local, data=b""):
    reader, writer = await asyncio.open_connection("127.0.0.1", httpx2.URL(local.url).port)
    writer.write(data)
    return reader, writer


async def until_closed(reader, writer):
    """All that the server sent."""
    with contextlib.closing(writer), contextlib.suppress(ConnectionResetError):
        return await asyncio.wait_for(reader.read(), 30)
    return b""


@pytest.mark.parametrize("sent", [b"", HEALTH[:-4], HEALTH + HEALTH[:-4]], ids=len)
async def test_a_connection_that_finishes_no_request_is_closed(tmp_path, monkeypatch, sent):
    monkeypatch.setattr(connections, "IDLE_S", 0.2)
    async with in_process(tmp_path) as local:
        waiting = await call(local, LONG_POLL)
        async with connect(socket_url(local.url), proxy=None) as websocket:
            await until_closed(*await call(local, sent))

            await (await websocket.ping())
        await local.http.post("/v1/pairs", json={"base": "ETH", "quote": "USD"})
        assert b"ETH-USD" in await until_closed(*waiting)


async def test_past_the_limit_the_longest_idle_connection_makes_room(tmp_path, monkeypatch):
    monkeypatch.setattr(connections, "CONNECTIONS_MAX", 4)
    async with in_process(tmp_path) as local:
        waiting = await call(local, LONG_POLL)
        await eventually(lambda: local.engine.session.sequencer._progress._waiters)
        silent = [await call(local) for _ in range(10)]
        for connection in silent[:7]:
            await until_closed(*connection)

        await local.http.post("/v1/pairs", json={"base": "ETH", "quote": "USD"})

        assert b"ETH-USD" in await until_closed(*waiting)
        for _, writer in silent:
            writer.close()


async def test_requests_may_be_sent_ahead_but_not_without_bound(local, caplog):
    last = HEALTH.replace(b"host", b"connection: close\r\nhost", 1)
    answers = await until_closed(*await call(local, HEALTH * connections.PIPELINE_MAX + last))
    assert answers.count(b"200 OK") == connections.PIPELINE_MAX + 1

    assert not await until_closed(
        *await call(local, LONG_POLL.replace(b"close", b"keep-alive") + HEALTH * 1000)
    )

    await local.http.post("/v1/pairs", json={"base": "ETH", "quote": "USD"})
    assert (await local.http.get("/readyz")).is_success
    assert "Traceback" not in caplog.text


def test_metrics_count_requests_by_route_and_never_by_path(engine, ann):
    engine.get(f"/v1/users/{ann}/fills")
    engine.http.request("PURGE", f"/{ann}")

    text = engine.http.get("/metrics").text

    labels = '{method="GET",route="/v1/users/{user_id}/fills",status="200"}'
    assert f"crossbook_http_request_seconds_count{labels}" in text
    assert ann not in text
    assert "PURGE" not in text


async def test_a_body_that_stalls_is_given_up(local, monkeypatch):
    monkeypatch.setattr(messages, "BODY_WAIT_S", 0.01)
    start = b"POST /v1/orders HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n\r\n{"

    reader, writer = await call(local, start)

    assert b" 408 " in await reader.readline()
    writer.close()


@pytest.mark.skipif(not hasattr(socket, "TCP_USER_TIMEOUT"), reason="needs Linux")
async def test_a_client_that_never_reads_loses_its_socket(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "STALL_MS", 200)
    dropped = asyncio.Event()

    async def flood(socket):
        await socket.open()
        try:
            while True:
                await socket.send_bytes(bytes(65536))
                await asyncio.sleep(0)
        finally:
            dropped.set()

    async with in_process(tmp_path, Route(SOCKET, "/v1/ws", flood)) as local:
        stalled = await connect(socket_url(local.url), proxy=None)
        await asyncio.wait_for(dropped.wait(), 15)
        stalled.transport.abort()


async def test_an_added_route_replaces_one_and_its_fault_stays_in_the_log(tmp_path, caplog):
    async def broken(request):
        raise ValueError("a secret")

    async with in_process(tmp_path, Route("GET", "/", broken)) as local:
        response = await local.http.get("/")

    assert failure(response) == (500, "internal_error")
    assert "a secret" in caplog.text
    assert "a secret" not in response.text


async def test_a_stop_answers_those_who_wait_for_events(tmp_path):
    async with httpx2.AsyncClient(timeout=30, trust_env=False) as http:
        async with in_process(tmp_path) as local:
            waiting = asyncio.create_task(http.get(f"{local.url}/v1/events?after=1&wait_ms=30000"))
            await eventually(lambda: local.engine.session.sequencer._progress._waiters)

        assert (await waiting).json() == {"sequence": 1, "events": []}
