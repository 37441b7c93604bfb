"""An engine on a stock Redis, and the standard workload as classic messages."""

import contextlib
import json
import socket
import tempfile
import threading
from pathlib import Path

import hiredis
import psutil

from benches.workloads import CANCEL, MARKET, Flow
from crossbook._core.exchange import Commands, State, Subscription
from tests.support.engine import EngineProcess
from tests.support.redis_server import RedisServer
from tests.support.waiting import wait_until

USERS = 1_000


@contextlib.contextmanager
def engine_on_redis(*options):
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder, "redis")) as redis,
        EngineProcess(Path(folder, "engine"), "--redis", redis.url, *options) as engine,
    ):
        yield engine, redis


def cpu_seconds_of(service):
    """Of all its threads and children."""
    return sum(psutil.Process(service.process.pid).cpu_times()[:4])


def memory_of(service):
    return psutil.Process(service.process.pid).memory_info().rss


class ClassicFlow:
    """Messages for `engine`. A twin of it, in process, says which id each order will get."""

    def __init__(self, engine, *, pairs=1, **shape):
        self._engine = engine
        self._pairs = [
            engine.get("/add_pair", price_ticker=f"coin{n}", ref_ticker="usd")["uuid"]
            for n in range(pairs)
        ]
        self._prefix = self._pairs[0][:18]
        self.twin, self._subscription = (
            State(int(self._prefix.replace("-", ""), 16)),
            Subscription(),
        )
        for n in range(pairs):
            self.twin.apply(Commands.classic_pair(f"coin{n}", "usd"), 0, [])
        self._flows = [Flow(seed=n + 1, **shape) for n in range(pairs)]
        self._numbers = [{} for _ in range(pairs)]

    def fill(self):
        """The messages that bring each book to its size."""
        return self._messages([flow.fill() for flow in self._flows])

    def take(self, count):
        return self._messages([flow.take(count // len(self._flows)) for flow in self._flows])

    def wait_until_published(self, redis):
        def is_done():
            newest = redis.client.xrevrange("crossbook:{main}:events", count=1)
            return newest and newest[0][0] == b"%d-0" % self.twin.sequence

        wait_until(is_done, timeout_s=300)

    def check(self):
        """The engine ran every message, and has the twin's book."""
        pair = self._pairs[-1]
        assert self._engine.get(f"/orderbook/{pair}") == json.loads(self.twin.classic_book(pair))
        assert self._engine.get("/v1/events", limit=1)["sequence"] == self.twin.sequence

    def _messages(self, operations_by_pair):
        messages = []
        for operations in zip(*operations_by_pair, strict=True):
            for pair, numbers, operation in zip(
                self._pairs, self._numbers, operations, strict=True
            ):
                messages.append(message := self._message(pair, numbers, *operation))
                frame = hiredis.pack_command(("message", "incoming_orders", message))
                self.twin.apply(self._subscription.feed(frame), 0, [])
        self.twin.take_index()
        return messages

    def _message(self, pair, numbers, action, order_id, is_buy, price, quantity):
        if action == CANCEL:
            uuid = f"{self._prefix}-8000-{numbers.pop(order_id):012x}"
            return f'{{"order_type": "DELETE", "uuid": "{uuid}"}}'
        if action != MARKET:
            numbers[order_id] = self.twin.sequence + 1
        return (
            f'{{"user_id": "user{order_id * 7919 % USERS}", '
            f'"order_type": "{"BID" if is_buy else "ASK"}", '
            f'"order_execution_type": "{action.upper()}", "fill_or_kill": false, '
            f'"price": {price}, "amount": {quantity}, "pair": "{pair}"}}'
        )


def publish(redis, messages, channel="incoming_orders"):
    """As fast as Redis takes them. Each must reach a subscriber."""
    commands = b"".join(hiredis.pack_command(("PUBLISH", channel, it)) for it in messages)
    with (
        socket.create_connection(("127.0.0.1", redis.port)) as link,
        link.makefile("rb") as replies,
    ):
        sender = threading.Thread(target=link.sendall, args=(commands,))
        sender.start()
        assert replies.read(4 * len(messages)) == b":1\r\n" * len(messages)
        sender.join()
