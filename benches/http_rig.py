"""An engine beside its floor, and a caller that costs little."""

import contextlib
import json
import socket
import sys
import tempfile
from pathlib import Path

from tests.support.engine import EngineProcess
from tests.support.processes import Service

PAIR = "BTC-USD"


class Caller:
    """One keep-alive connection to the server that `service` runs."""

    def __init__(self, service, url):
        self.service, self.url = service, url
        self._socket = socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])))
        self._replies = self._socket.makefile("rb")

    def call(self, method, path, body=b""):
        head = f"{method} {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(body)}\r\n\r\n"
        self._socket.sendall(head.encode() + body)
        status = self._replies.readline()
        while (line := self._replies.readline()) != b"\r\n":
            if line.startswith(b"content-length"):
                size = int(line[15:])
        reply = self._replies.read(size)
        assert b" 200 " in status, reply
        return reply


def cpu_us(service, work, count):
    """The CPU time of `service` during `work()`, in all its threads, for each of `count`."""
    tasks = Path(f"/proc/{service.process.pid}/task")

    def spent_ns():
        return sum(int(it.read_text().split()[0]) for it in tasks.glob("*/schedstat"))

    before = spent_ns()
    work()
    return (spent_ns() - before) / 1000 / count


@contextlib.contextmanager
def engine_and_floor(*options):
    program = [sys.executable, "-m", "benches.peers.bare_http"]
    with (
        tempfile.TemporaryDirectory() as folder,
        EngineProcess(Path(folder, "engine"), *options) as engine,
        Service(Path(folder, "log"), program=program) as floor,
    ):
        engine.post("/v1/pairs", base="BTC", quote="USD")
        yield Caller(engine.service, engine.url), Caller(floor, floor.wait_for(r"http://\S+")[0])


def order(number, **fields):
    """Orders that rest on 1,000 levels. Every tenth one trades."""
    is_buy, is_taker = number % 2, number % 10 == 9
    price = 20_000 if is_taker else 10_000 + (1 + number * 7919 % 1000) * (-1 if is_buy else 1)
    command = {"action": "place", "user_id": f"user{number % 10}", "pair": PAIR}
    command |= {"side": "buy" if is_buy else "sell", "price": str(price), "quantity": "5"}
    return command | fields


def encoded(value):
    return json.dumps(value).encode()
