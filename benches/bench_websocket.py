"""The engine's WebSocket: the server's CPU for a commit, against the bare server's."""

import contextlib
import itertools
import json

from websockets.sync.client import connect

from benches.harness import compare, interleave
from benches.http_rig import PAIR, cpu_us, encoded, engine_and_floor, order

COMMITS = 100
numbers = itertools.count()


@contextlib.contextmanager
def sockets(server, count, subscription=None):
    url = server.url.replace("http", "ws") + "/v1/ws"
    with contextlib.ExitStack() as stack:
        opened = [
            stack.enter_context(connect(url, proxy=None, max_queue=None)) for _ in range(count)
        ]
        for socket in opened if subscription else ():
            socket.send(json.dumps({"action": "subscribe", **subscription}))
            assert '"subscribed"' in data(socket)
        yield opened


def data(socket):
    while (message := socket.recv()).startswith(('{"type":"heartbeat"', '{"type":"snapshot"')):
        pass
    return message


def commit(server, length):
    return server.call("POST", "/v1/batch", encoded([order(next(numbers)) for _ in range(length)]))


def cost_us(server, clients, length):
    def work():
        for _ in range(COMMITS):
            commit(server, length)
        received = [[data(socket) for _ in range(COMMITS)] for socket in clients]
        assert all(messages == received[0] for messages in received)

    return cpu_us(server.service, work, COMMITS)


def time_channel(engine, floor, subscription, count, length):
    """The floor includes what the engine spends on the same commit with no clients."""
    with sockets(engine, count, subscription) as ours, sockets(floor, count) as theirs:
        floor.call("PUT", "/reply", commit(engine, length))
        [message] = {data(socket) for socket in ours}
        floor.call("PUT", "/message", message.encode())
        costs = interleave(
            lambda: cost_us(engine, ours, length), lambda: cost_us(floor, theirs, length), repeats=3
        )
    route_us = cost_us(engine, [], length) - cost_us(floor, [], length)
    label = f"{subscription['channel']}, {count} clients, {length} a commit"
    compare(label, costs[0], "floor", [cost + route_us for cost in costs[1]], " us", at_most=2)


def main():
    with engine_and_floor() as (engine, floor):
        for subscription in ({"channel": "book", "pair": PAIR}, {"channel": "events"}):
            for count, length in ((1, 1), (100, 1), (10, 50)):
                time_channel(engine, floor, subscription, count, length)
