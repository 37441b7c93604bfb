import asyncio
import contextlib
import json
import random

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from crossbook.engine.http import topics, websocket
from crossbook.exchange import PublicTrade, Trade, read_event
from crossbook.web import app
from tests.api.rig import order, socket_url

PAIR = "BTC-USD"
BOOK, TRADES = {"channel": "book", "pair": PAIR}, {"channel": "trades", "pair": PAIR}
ORDERS, EVENTS = {"channel": "orders", "user_id": "ann"}, {"channel": "events"}


@pytest.fixture(autouse=True)
def quick_heartbeats(monkeypatch):
    monkeypatch.setattr(websocket, "HEARTBEAT_S", 0.02)


class Watcher:
    """Keeps a book and lists of events by the documented rules."""

    def __init__(self, socket):
        self.socket, self.book, self.sequence, self.snapshots = socket, None, None, 0
        self.events = {"trades": [], "orders": [], "events": []}

    async def ask(self, topic, action="subscribe", **fields):
        await self.socket.send(json.dumps({"action": action, **topic, **fields}))
        return await self.reply()

    async def reply(self):
        while (message := await self.read())["type"] not in ("subscribed", "unsubscribed", "error"):
            pass
        return message

    async def reach(self, sequence):
        while True:
            message = await self.read()
            assert message["type"] != "error"
            if message["type"] == "heartbeat" and message["sequence"] >= sequence:
                return

    async def read(self):
        message = json.loads(await asyncio.wait_for(self.socket.recv(), 30))
        if message["type"] == "events":
            self.events[message["channel"]] += message["events"]
        if message["type"] == "snapshot":
            self.book, self.snapshots = {"bids": {}, "asks": {}}, self.snapshots + 1
        if message["type"] == "delta":
            assert message["previous"] <= self.sequence < message["sequence"]
        if message["type"] in ("snapshot", "delta"):
            self.sequence = message["sequence"]
            for side, levels in self.book.items():
                levels |= dict(message[side])
                self.book[side] = {price: size for price, size in levels.items() if size != "0"}
        return message


@contextlib.asynccontextmanager
async def watching(local, *subscriptions):
    async with connect(socket_url(local.url), proxy=None, max_queue=None) as socket:
        watcher = Watcher(socket)
        for topic in subscriptions:
            assert (await watcher.ask(topic))["type"] == "subscribed"
        yield watcher


async def trade(local, batches, seed=0):
    """Mixed orders from several callers at once. Gives the last sequence."""
    rng = random.Random(seed)

    def command():
        user, side = rng.choice(["ann", "bob", "cy"]), rng.choice(["buy", "sell"])
        if rng.random() < 0.03:
            return {"action": "cancel_all", "user_id": user, "side": side}
        terms = rng.choice([{}, {}, {"display_quantity": "2"}, {"stop_price": "100"}])
        price, quantity = rng.randint(95, 105), rng.randint(1, 9)
        return {"action": "place", **order(user, PAIR, side, price, quantity, **terms)}

    async def caller():
        for _ in range(batches):
            await local.http.post("/v1/batch", json=[command() for _ in range(rng.randint(1, 20))])

    await asyncio.gather(caller(), caller(), caller())
    return local.engine.session.sequencer.sequence


async def check_against_http(local, watcher):
    async def get(path):
        return (await local.http.get(path)).json()

    depth, everything = await get(f"/v1/pairs/{PAIR}/depth"), await get("/v1/events?limit=10000")
    events = everything["events"]
    await watcher.reach(everything["sequence"])
    trades = (await get(f"/v1/pairs/{PAIR}/trades?limit=1000"))["trades"][::-1]

    assert trades
    assert watcher.book == {side: dict(depth[side]) for side in ("bids", "asks")}
    assert watcher.events["events"] == events
    assert watcher.events["trades"] == trades
    assert {type(read_event(it)) for it in watcher.events["trades"]} == {PublicTrade}
    assert {type(read_event(it)) for it in events if it["event"] == "trade"} == {Trade}
    assert watcher.events["orders"] == [it for it in events if "'user_id': 'ann'" in str(it)]


def from_the_start():
    return BOOK, *(topic | {"after": 0} for topic in (TRADES, ORDERS, EVENTS))


async def test_early_and_late_subscribers_agree_with_http(local, monkeypatch):
    monkeypatch.setattr(topics, "EVENTS_PER_MESSAGE", 7)
    async with watching(local, *from_the_start()) as early:
        await trade(local, 5)
        trading = asyncio.create_task(trade(local, 10, seed=1))
        async with watching(local, *from_the_start()) as late:
            await trading
            for watcher in (early, late):
                await check_against_http(local, watcher)
                assert watcher.snapshots == 1


async def test_a_stalled_client_holds_little_and_then_misses_nothing(local, monkeypatch):
    monkeypatch.setattr(websocket, "BACKLOG_SIZE_MAX", 2000)
    monkeypatch.setattr(topics, "EVENTS_PER_MESSAGE", 2)
    flowing, send_text = asyncio.Event(), websocket.Socket.send_text

    async def held_up(socket, text):
        await flowing.wait()
        await send_text(socket, text)

    # The kernel would take megabytes before a real socket blocked.
    monkeypatch.setattr(websocket.Socket, "send_text", held_up)
    flowing.set()
    async with watching(local, *from_the_start()) as watcher:
        await watcher.reach(1)
        hub = local.engine.session.sequencer.on_commit[-1].__self__
        [connection] = hub._followers[topics.Topic("events", None)]
        flowing.clear()
        await trade(local, 10)

        assert connection._backlog_size < 4000
        flowing.set()
        await check_against_http(local, watcher)
        assert watcher.snapshots > 1


async def test_a_commit_is_rendered_once_for_all_and_not_at_all_for_none(local, monkeypatch):
    calls, render = [], topics.Topic.events
    monkeypatch.setattr(topics.Topic, "events", lambda *it: calls.append(1) or render(*it))

    async def place():
        await local.http.post("/v1/orders", json=order("ann", PAIR, "buy", 1, 1))

    async with watching(local, ORDERS) as one, watching(local, ORDERS) as other:
        await other.reach(1)
        await place()
        for watcher in (one, other):
            assert (await watcher.ask(ORDERS, "unsubscribe"))["type"] == "unsubscribed"
        await place()
        await one.reach(5)

    assert [it["sequence"] for it in one.events["orders"]] == [2, 3]
    assert other.events == one.events
    assert len(calls) == 1


async def test_bad_messages_get_errors_and_the_socket_lives_on(local, monkeypatch):
    monkeypatch.setattr(websocket, "SUBSCRIPTIONS_MAX", 1)
    async with watching(local) as watcher:
        for text in ("", "[", "[" * 9000, "[]", b"\xff", '{"action": []}'):
            await watcher.socket.send(text)
            assert (await watcher.reply())["error"]["reason"] == "malformed"
        for topic, reason in [
            ({"channel": {}}, "malformed"),
            ({"channel": "book"}, "malformed"),
            (BOOK | {"after": 0}, "malformed"),
            (EVENTS | {"user_id": "ann"}, "malformed"),
            (EVENTS | {"after": True}, "malformed"),
            (ORDERS | {"user_id": "\ud800"}, "malformed"),
            (EVENTS | {"after": 2**70}, "sequence_ahead"),
            (BOOK | {"pair": "NO-SUCH"}, "unknown_pair"),
        ]:
            assert (await watcher.ask(topic))["error"]["reason"] == reason

        assert (await watcher.ask(BOOK | {"pair": "btc-usd"}))["pair"] == PAIR
        assert (await watcher.ask(TRADES))["error"]["reason"] == "too_many_subscriptions"


async def test_too_many_sockets_are_turned_away(local, monkeypatch):
    monkeypatch.setattr(app, "SOCKETS_MAX", 1)
    async with watching(local):
        with pytest.raises(InvalidStatus, match="429"):
            await connect(socket_url(local.url), proxy=None)


async def test_a_socket_closes_when_its_session_ends(local, monkeypatch):
    async with watching(local, BOOK) as watcher:
        with monkeypatch.context() as ended, pytest.raises(ConnectionClosed, match="1013"):  # noqa: PT012
            ended.setattr(local.engine.session.sequencer, "stopped", True)
            await watcher.reach(99)
