"""The Redis streams: the engine's CPU, against moving the same bytes plus the core's own work."""

import itertools
import os
import socket
import time

import hiredis

from benches.engine import engine_on_redis
from benches.harness import compare, cpu_seconds, interleave
from benches.http_rig import cpu_us, encoded, order
from crossbook._core.exchange import Commands, State
from crossbook.engine.redis.link import pack
from crossbook.engine.redis.names import Keys
from tests.support.waiting import wait_until

KEYS = Keys("main")
BURSTS = ((1, 1024), (2_000, 9), (20_000, 1))
"""How many commands are added at once, and how many times: enough to store receipts in a round."""
ENTRIES_PER_READ = 2048
ADD_EVENTS = "for at = 1, #ARGV, 2 do redis.call('XADD', KEYS[1], ARGV[at], 'e', ARGV[at + 1]) end"
numbers = itertools.count()


class Bare:
    """A blocking connection, with the core behind it and nothing else."""

    def __init__(self, redis, folder):
        self._socket = socket.create_connection(("127.0.0.1", redis.port))
        self._replies = hiredis.Reader()
        self._log = os.open(folder / "floor", os.O_CREAT | os.O_WRONLY | os.O_APPEND)
        self.state, self.records = State(1), []
        self._run(Commands.classic_pair("BTC", "USD"))
        self._cursor = "0-0"

    def call(self, request):
        self._socket.sendall(request)
        while (reply := self._replies.gets()) is False:
            self._replies.feed(self._socket.recv(1 << 18))
        assert not isinstance(reply, Exception), reply
        return reply

    def relay(self, count):
        """Read so many commands, and write their events."""
        while count:
            read = pack("XREAD", "COUNT", ENTRIES_PER_READ, "STREAMS", "commands", self._cursor)
            [(_, entries)] = self.call(read)
            self._cursor, count = entries[-1][0], count - len(entries)
            self._run(Commands.from_stream([fields[1] for _, fields in entries], (0, 0)))

    def publish(self, record, key):
        entries = record.stream_entries(0, record.last_sequence)
        self.call(pack("EVAL", ADD_EVENTS, 1, key, extra=entries.count) + entries)

    def _run(self, commands):
        record = self.state.apply(commands, time.time_ns(), []).record
        os.write(self._log, record.data)
        os.fdatasync(self._log)
        self.records.append(record)
        self.publish(record, "events")
        if self.state.index_is_full:
            self.state.take_index()


def add(redis, key, commands):
    with redis.client.pipeline() as together:
        for command in commands:
            together.xadd(key, {"command": command})
        together.execute()


def newest(redis, key):
    entries = redis.client.xrevrange(key, count=1)
    return int(entries[0][0].partition(b"-")[0]) if entries else 0


def time_commands(engine, redis, bare, length, bursts, *, with_ids):
    def command():
        number = next(numbers)
        return encoded(order(number, client_order_id=str(number)) if with_ids else order(number))

    def both_us():
        floor_s, work = 0, []
        for _ in range(bursts):
            add(redis, "commands", commands := [command() for _ in range(length)])
            floor_s += cpu_seconds(lambda: bare.relay(length))
            work.append((commands, bare.state.sequence))

        def send():
            for commands, end in work:
                add(redis, KEYS.commands, commands)
                assert redis.client.xread({KEYS.events: end - 1}, block=30_000)

        ours = cpu_us(engine.service, send, length * bursts)
        assert newest(redis, KEYS.events) == newest(redis, "events")
        return ours, floor_s * 1e6 / (length * bursts)

    ours, floor = zip(*(both_us() for _ in range(3)), strict=True)
    label = f"commands, {length:,} at once{', with ids' * with_ids}"
    compare(label, ours, "floor", floor, " us", at_most=2)


def time_events(engine, redis, bare):
    """The event stream alone, which the engine fills again when Redis has lost it."""
    end = bare.state.sequence

    def refill():
        redis.client.delete(KEYS.events)
        for client in redis.client.client_list("pubsub"):
            redis.client.client_kill_filter(_id=client["id"])
        wait_until(lambda: newest(redis, KEYS.events) == end)
        assert redis.client.xlen(KEYS.events) == end

    def floor_us():
        redis.client.delete("again")
        return 1e6 * cpu_seconds(lambda: [bare.publish(it, "again") for it in bare.records]) / end

    ours, floor = interleave(lambda: cpu_us(engine.service, refill, end), floor_us, repeats=3)
    compare(f"events, {end:,} at once", ours, "floor", floor, " us", at_most=2)


def main():
    for with_ids in (False, True):
        with engine_on_redis("--stream-length", 1_000_000) as (engine, redis):
            engine.get("/add_pair", price_ticker="BTC", ref_ticker="USD")
            bare = Bare(redis, engine.folder.parent)
            for length, bursts in BURSTS:
                time_commands(engine, redis, bare, length, bursts, with_ids=with_ids)
                if length > 1 and not with_ids:
                    time_events(engine, redis, bare)
