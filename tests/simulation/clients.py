"""A bare WebSocket and HTTP client, so that these tests do not depend on crossbook's own."""

import contextlib
import json
import ssl
from decimal import Decimal

import httpx2
from websockets.asyncio.client import connect

_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Client:
    def __init__(self, socket):
        self.socket = socket

    async def send(self, message):
        await self.socket.send(json.dumps(message))

    async def next(self):
        return json.loads(await self.socket.recv(), parse_float=Decimal)

    async def ask(self, message):
        await self.send(message)
        return await self.next()

    async def pending(self):
        """The texts sent so far: a pong follows them."""
        await (await self.socket.ping())
        return [await self.socket.recv() for _ in range(len(self.socket.recv_messages.frames))]

    async def messages(self):
        return [json.loads(text, parse_float=Decimal) for text in await self.pending()]


@contextlib.asynccontextmanager
async def client(simulator, venue, path=""):
    url = simulator.ws_urls[venue] + path
    async with connect(url, proxy=None, max_queue=None, close_timeout=0) as socket:
        yield Client(socket)


async def get(simulator, venue, path):
    async with httpx2.AsyncClient(trust_env=False, verify=_NO_TLS) as http:
        return await http.get(simulator.rest_urls[venue] + path)


class LocalBook:
    def __init__(self, bids=(), asks=()):
        self._bids, self._asks = {}, {}
        self.apply(bids, asks)

    def apply(self, bids, asks):
        for side, rows in ((self._bids, bids), (self._asks, asks)):
            for price, size, *_ in rows:
                side[Decimal(price)] = Decimal(size)
                if not Decimal(size):
                    del side[Decimal(price)]

    def cut(self, depth):
        self._bids, self._asks = (dict(side[:depth]) for side in self.sides())

    def sides(self):
        return sorted(self._bids.items(), reverse=True), sorted(self._asks.items())


def truth(market, depth=None):
    return market.bids(depth), market.asks(depth)
