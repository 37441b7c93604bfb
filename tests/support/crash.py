"""Clients that trade through whatever is done to the engine, and an audit of what they were told.

They share no code with the engine or its Python client, and keep their own ledger.
"""

import contextlib
import itertools
import json
import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import httpx2
import redis

from crossbook._core.exchange import State
from crossbook.engine.journal.interface import scan
from tests.support.waiting import wait_until

USERS = ["ann", "bob", "cy", "di"]
STREAM_WINDOW = 8
RESEND_AFTER_S = 1.0


class Traders:
    """Orders for `pair` over HTTP to any of `urls`, and over the streams of `shard`.

    `redis_client` may be a plain, Sentinel or Cluster client. Leaving the `with` block stops new
    orders, and waits until each one that was sent has been answered.
    """

    def __init__(self, urls, redis_client, *, pair="BTC-USD", shard="main", seed=0, pause_s=0.002):
        self.urls, self.pair, self._redis, self._pause_s = urls, pair, redis_client, pause_s
        self._commands, self._events = (
            f"crossbook:{{{shard}}}:{n}" for n in ("commands", "events")
        )
        self._seed = seed
        self.sent = {}
        self.answers = {}
        """The first HTTP answer to each id."""
        self.seen = set()
        """The ids that the event stream has acknowledged."""
        self.events = []
        self.retries = self._streamed = 0
        self._unanswered = set()
        self._finishing, self._done = threading.Event(), threading.Event()

    @property
    def in_flight(self):
        return len(self._unanswered)

    def wait_for_progress(self, timeout_s=60):
        """Return once both HTTP and the stream have had new orders acknowledged."""
        answers, streamed = len(self.answers), self._streamed

        def has_progressed():
            self._check()
            return len(self.answers) > answers and self._streamed > streamed

        wait_until(has_progressed, timeout_s)

    def __enter__(self):
        with self._http() as http:
            base, quote = self.pair.split("-")
            self._call(
                http, "POST", "/v1/pairs", {"base": base, "quote": quote, "tick_size": "0.5"}
            )
        self._pool = ThreadPoolExecutor(4)
        self._reader = self._pool.submit(self._read_events)
        self._senders = [self._pool.submit(self._send_over_http, f"http{n}") for n in range(2)]
        self._senders.append(self._pool.submit(self._send_over_stream))
        return self

    def __exit__(self, *failure):
        self._finishing.set()
        try:
            if not failure[0]:
                wait_until(lambda: self._check() or all(it.done() for it in self._senders), 90)
                # Repeats may still wait in the stream. This one runs behind them all.
                self._send_and_wait({"action": "cancel_all", "user_id": "-", "request_id": "end"})
        finally:
            self._done.set()
            self._pool.shutdown()
        self._check()

    def audit(self, replayed):
        """Check the ledger against the engine, and against the events of a clean replay."""
        served = self._served_events()
        assert [event["sequence"] for event in served] == list(range(1, len(served) + 1))
        assert served == replayed
        assert self.events == served[: len(self.events)]

        accepted = [event for event in served if event["event"] == "order_accepted"]
        runs = Counter(event["client_order_id"] for event in accepted)
        assert runs == Counter(self.sent.keys()), "an order was lost, doubled or made up"
        for event in accepted:
            order = self.sent[event["client_order_id"]]
            assert (event["user_id"], event["side"]) == (order["user_id"], order["side"])
            assert Decimal(event["price"]) == Decimal(order["price"])
            assert event["quantity"] == order["quantity"]
            if answer := self.answers.get(event["client_order_id"]):
                assert answer["order"]["order_id"] == event["order_id"]
                assert all(fill == served[fill["sequence"] - 1] for fill in answer["fills"])

        with self._http() as http:
            for user, reserved in reserved_funds(served).items():
                sums = self._call(http, "GET", f"/v1/users/{user}/open_sums").json()["open_sums"]
                assert {asset: Decimal(amount) for asset, amount in sums.items()} == reserved

    def _check(self):
        for job in (*self._senders, self._reader):
            if job.done():
                job.result()

    def _orders(self, name):
        draw = random.Random(f"{self._seed}{name}")
        for number in itertools.count():
            if self._finishing.wait(self._pause_s):
                return
            order = {
                "user_id": draw.choice(USERS),
                "client_order_id": f"{name}-{number}",
                "pair": self.pair,
                "side": draw.choice(["buy", "sell"]),
                "price": str(draw.randint(195, 205) / 2),
                "quantity": str(draw.randint(1, 9)),
                "time_in_force": draw.choice(["gtc", "gtc", "ioc"]),
            }
            self.sent[order["client_order_id"]] = order
            self._unanswered.add(order["client_order_id"])
            yield order

    def _http(self):
        return httpx2.Client(timeout=2, trust_env=False, verify=False)

    def _call(self, http, method, path, body=None):
        for url in itertools.cycle(self.urls):
            assert not self._done.is_set() or method == "GET"
            with contextlib.suppress(httpx2.TransportError):
                reply = http.request(method, url + path, json=body)
                if reply.status_code not in (307, 429, 503):
                    return reply
            self.retries += 1
            time.sleep(0.03)

    def _send_over_http(self, name):
        draw, done = random.Random(self._seed), []
        with self._http() as http:
            for order in self._orders(name):
                reply = self._call(http, "POST", "/v1/orders", order)
                self.answers[order["client_order_id"]] = reply.raise_for_status().json()
                self._unanswered.remove(order["client_order_id"])
                done.append(order)
                if draw.random() < 0.1:
                    old = draw.choice(done)
                    repeat = self._call(http, "POST", "/v1/orders", old).json()
                    assert repeat == self.answers[old["client_order_id"]]

    def _send_over_stream(self):
        for window in itertools.batched(self._orders("stream"), STREAM_WINDOW, strict=False):
            self._send_and_wait(*({"action": "place"} | order for order in window))
            self._unanswered -= {order["client_order_id"] for order in window}
            self._streamed += len(window)

    def _send_and_wait(self, *commands):
        resend_at = 0
        while waiting := [command for command in commands if _tag(command) not in self.seen]:
            assert not self._reader.done(), self._reader.exception()
            if time.monotonic() > resend_at:
                resend_at = time.monotonic() + RESEND_AFTER_S
                with contextlib.suppress(*_REDIS_FAILURES):
                    for command in waiting:
                        self._redis.xadd(self._commands, {"command": json.dumps(command)})
            time.sleep(0.005)

    def _read_events(self):
        while not self._done.is_set():
            try:
                reply = self._redis.xread({self._events: len(self.events)}, count=1000, block=200)
            except _REDIS_FAILURES:
                time.sleep(0.03)
                continue
            for entry_id, fields in reply[0][1] if reply else ():
                assert entry_id == b"%d-0" % (len(self.events) + 1), "the stream has a gap"
                self.events.append(event := json.loads(fields[b"event"]))
                self.seen.add(_tag(event))

    def _served_events(self):
        events, path = [], "/v1/events?limit=1000&after="
        with self._http() as http:
            while page := self._call(http, "GET", f"{path}{len(events)}").json()["events"]:
                events += page
        return events


_REDIS_FAILURES = (redis.RedisError, redis.exceptions.RedisClusterException)


def _tag(message):
    return message.get("request_id") or message.get("client_order_id")


def reserved_funds(events):
    """What the events leave reserved, by user and asset."""
    funds = defaultdict(Counter)
    for event in events:
        for party in (event["buyer"], event["seller"]) if event["event"] == "trade" else (event,):
            for name, sign in (("reserved", 1), ("released", -1)):
                if change := party.get(name):
                    funds[party["user_id"]][change["asset"]] += sign * Decimal(change["amount"])
    return {
        user: {asset: amount for asset, amount in sums.items() if amount}
        for user, sums in funds.items()
    }


async def replayed_events(journal):
    """The events of a whole journal, which an empty exchange must give again from its commands."""
    state, events = State(journal.origin), []
    async for record in scan(journal, 0):
        state.replay(record)
        events += [json.loads(event) for _, event in record.events()]
    return events
