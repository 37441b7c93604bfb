"""`crossbook demo`, as a newcomer meets it."""

import json
import os
import pty
import re
import shlex
import signal
import socket
import subprocess

import httpx2
import pytest

from tests.support.processes import CROSSBOOK, Service, crossbook, free_port

ANY_PORTS = ("--http-port", "0", "--grpc-port", "0")


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as other:
        yield other.getsockname()[1]


def test_what_it_prints_works_and_an_interrupt_leaves_nothing_behind(tmp_path, taken_port):
    grpc_port = free_port()
    ports = ("--http-port", taken_port, "--grpc-port", grpc_port)
    with Service("demo", *ports, env={"TMPDIR": str(tmp_path)}) as demo:
        demo.wait_for(r"vwap +ETH-BTC +0\.\d+ over \d+ trades", timeout_s=90)
        assert "All prices are simulated" in demo.stdout
        assert re.search(r"engine +BTC-USD +event \d+: (buy|sell)", demo.stdout)
        assert re.search(r"aggregator +BTC/USD +bid [\d.]+ +\w+ +ask [\d.]+", demo.stdout)
        assert f"grpc://localhost:{grpc_port}" in demo.stdout
        assert f":{taken_port}" not in demo.stdout
        assert any(tmp_path.iterdir())

        for url in re.findall(r"(?:Dashboard|Engine API) +(\S+)", demo.stdout):
            assert "/openapi.json" in httpx2.get(url, trust_env=False).raise_for_status().text
        commands = re.findall(r"^  (?:crossbook|curl) (.*)", demo.stdout, re.MULTILINE)
        watch, book, place, [fills_url] = map(shlex.split, commands)
        with Service(*watch) as watching:
            feeds = json.loads(watching.wait_for(r".+\n")[0])["feeds"]
        assert {"crossbook", "coinbase", "kraken"} < {name.split(":")[0] for name in feeds}
        assert "BTC-USD: open" in crossbook(*book, check=True).stdout
        assert "traded" in crossbook(*place, check=True).stdout
        fills = httpx2.get(fills_url, trust_env=False).json()["fills"]
        assert fills[0]["buyer"]["user_id"] == "you"

        assert demo.stop(signal.SIGINT) == 0
        assert demo.stderr == ""
        assert not any(tmp_path.iterdir())


def test_on_a_terminal_it_draws_in_place_until_its_time_is_up():
    screen, terminal = pty.openpty()
    settings = {"stdout": terminal, "env": {"TERM": "xterm"}}
    with Service("demo", "--seconds", 1, *ANY_PORTS, **settings) as demo:
        os.close(terminal)
        shown = b""
        with open(screen, "rb", buffering=0) as output:  # noqa: PTH123
            try:
                while chunk := output.read(4096):
                    shown += chunk
            except OSError:
                pass  # How Linux says that the other end has closed.
        assert demo.process.wait() == 0
    assert b"aggregator" in shown
    assert shown.rindex(b"\x1b[?25h") > shown.index(b"\x1b[?25l"), "the cursor is back"


def test_a_closed_pipe_ends_it_quietly():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*CROSSBOOK, "demo", *ANY_PORTS], **pipes) as demo:
        assert b"simulated" in demo.stdout.readline()
        demo.stdout.close()
        assert demo.stderr.read() == b""
