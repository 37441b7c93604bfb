"""An engine in the test's own process, and the messages of the classic protocol."""

import contextlib
import json

from crossbook._core.exchange import Commands
from crossbook.engine.service import Engine
from crossbook.engine.settings import EngineSettings
from tests.support.waiting import wait_until

COMMANDS, EVENTS = "crossbook:{main}:commands", "crossbook:{main}:events"


class Rig:
    def __init__(self, engine):
        self.engine = engine

    @property
    def sequencer(self):
        return self.engine.session.sequencer

    @property
    def history(self):
        return self.engine.session.history

    async def run(self, action, **fields):
        [(_, answer)] = await self.sequencer.call(
            Commands.parse(json.dumps(fields).encode(), action)
        )
        return json.loads(answer)

    async def place(self, user, side, price, quantity, **options):
        return await self.run("place", **order(user, side, price, quantity, **options))

    async def place_all(self, orders):
        text = json.dumps([{"action": "place"} | it for it in orders]).encode()
        answers = await self.sequencer.call(Commands.parse_batch(text, len(orders)))
        return [json.loads(answer) for _, answer in answers]

    async def events(self, after=0):
        return [json.loads(event) for _, event in await self.history.events(after, 1_000_000)]

    async def state(self):
        return await self.sequencer.committed()


def order(user, side, price, quantity, **options):
    priced = {"type": "market"} if price is None else {"price": str(price)}
    fields = {"user_id": user, "pair": "BTC-USD", "side": side, "quantity": str(quantity)}
    return fields | priced | options


@contextlib.asynccontextmanager
async def running(folder, **settings):
    """With the pair BTC-USD."""
    engine = Engine(EngineSettings(folder=folder, **settings))
    async with engine.running():
        rig = Rig(engine)
        if not (await rig.state()).pairs():
            await rig.run("add_pair", base="btc", quote="usd")
        yield rig


def classic(pair, user, side, price, amount, **changes):
    fields = {"user_id": user, "order_type": side, "order_execution_type": "LIMIT"}
    fields |= {"fill_or_kill": False, "price": price, "amount": amount, "pair": pair}
    return json.dumps(fields | changes)


class Channels:
    """A classic client."""

    def __init__(self, redis_server):
        self._client = redis_server.client
        self._subscription = self._client.pubsub()
        self._subscription.subscribe("created_orders", "trades_completed", "rejected_orders")
        for _ in range(3):
            wait_until(self._subscription.get_message)

    def send(self, message):
        assert self._client.publish("incoming_orders", message) == 1

    def receive(self):
        message = wait_until(lambda: self._subscription.get_message(timeout=0.1))
        return message["channel"].decode(), json.loads(message["data"])

    def ask(self, message):
        self.send(message)
        return self.receive()
