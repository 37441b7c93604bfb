"""One simulated venue: its WebSocket and REST service on a loopback port, and its faults."""

import asyncio
import contextlib
import logging
import math
import re
import time
from collections import deque
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from websockets import ConnectionClosed, http11
from websockets.asyncio.server import ServerConnection, serve

from crossbook.errors import CrossbookError
from crossbook.runtime.service import background
from crossbook.simulation.dialects import DIALECTS
from crossbook.simulation.dialects.base import NOT_FOUND, Dialect, Reply
from crossbook.simulation.faults import Fault, FaultPlan, Kind
from crossbook.simulation.market import Market
from crossbook.simulation.playback import PlaybackSession, Recording
from crossbook.simulation.session import Session
from crossbook.simulation.streams import Stream

HOST = "127.0.0.1"
LOG_ENTRIES_MAX = 10_000
_CLOSE_TIMEOUT_S = 0.2

# `websockets` reports each REST answer, and each client that just goes away, as a failure.
_library_log = logging.Logger(__name__, logging.CRITICAL)

type Service = Literal["rest", "ws", "all"]


class Request(NamedTuple):
    """An HTTP request that the venue has answered. A WebSocket's status is 101."""

    time_s: float
    path: str
    status: int


@dataclass
class _Refusal:
    reply: Reply
    on: Service
    count: float


class Venue:
    """Serves generated markets, or a recording's frames in their place."""

    def __init__(self, name: str, markets: Iterable[Market], recording: Recording | None) -> None:
        self.name = name
        self._dialect = DIALECTS[name]
        self.markets = {self._dialect.symbol(market): market for market in markets}
        """By the venue's own symbol."""
        self.port = 0
        self.connections = 0
        """How many WebSockets have been opened."""
        self.requests: deque[Request] = deque(maxlen=LOG_ENTRIES_MAX)
        self.received: deque[str] = deque(maxlen=LOG_ENTRIES_MAX)
        """What clients have sent over their WebSockets."""
        self.sessions: dict[Session, Dialect] = {}
        self._recording = recording
        self._faults = FaultPlan()
        self._refusal: _Refusal | None = None

    @contextlib.asynccontextmanager
    async def serving(self, port: int, heartbeat_s: float) -> AsyncIterator[None]:
        """Listen on `port`, or a free one for 0."""
        try:
            server = await serve(
                self._converse,
                HOST,
                port,
                process_request=self._route,
                compression=None,
                ping_timeout=60,
                close_timeout=_CLOSE_TIMEOUT_S,
                logger=_library_log,
            )
        except OSError as error:
            raise CrossbookError(f"cannot listen on port {port}; choose another --port") from error
        self.port = next(iter(server.sockets)).getsockname()[1]
        async with server, background(self._beat(heartbeat_s)):
            try:
                yield
            finally:
                self.disconnect()

    def market(self, instrument: str) -> Market:
        """The market for an instrument such as `ETH/BTC`."""
        return {market.instrument: market for market in self.markets.values()}[instrument]

    async def subscribed(self, kind: Kind, instrument: str | None = None) -> None:
        """Wait until an instrument, or every one, has a subscription that is not stalled."""
        wanted = {self.market(instrument)} if instrument else {*self.markets.values()}
        while wanted - {s.market for s in self._streams(kind) if not s.stalled}:
            await asyncio.sleep(0.005)

    def inject(
        self, fault: Fault, kind: Kind = "book", instrument: str | None = None, count: int = 1
    ) -> None:
        """Spoil the next `count` updates of a generated market."""
        self._faults.add(fault, kind, instrument, count)

    def stall(self, instrument: str | None = None, kind: Kind = "book") -> None:
        """Silence the open connections, or one instrument's streams until they are renewed."""
        for stream in self._streams(kind):
            stream.stalled |= stream.market.instrument == instrument
        if instrument is None:
            for session in self.sessions:
                session.stall()

    def disconnect(self) -> None:
        """Drop every connection without a word."""
        for session in self.sessions:
            session.abort()

    def request_reconnect(self) -> None:
        """Ask every client to reconnect, as the venue does before maintenance."""
        for dialect in self.sessions.values():
            dialect.request_reconnect()

    def refuse(
        self,
        status: int,
        *,
        retry_after_s: int | None = None,
        count: int | None = None,
        on: Service = "all",
    ) -> None:
        """Answer `count` requests with `status`, or all until `admit`. Open sockets stay open."""
        headers = {} if retry_after_s is None else {"Retry-After": str(retry_after_s)}
        reply = Reply('{"code":0,"msg":"Refused by the simulator."}', status, headers)
        self._refusal = _Refusal(reply, on, count or math.inf)

    def admit(self) -> None:
        """Stop refusing."""
        self._refusal = None

    def _streams(self, kind: Kind) -> Iterator[Stream]:
        streams = (stream for session in self.sessions for stream in session.streams.values())
        return (stream for stream in streams if stream.kind == kind)

    def _route(self, socket: ServerConnection, request: http11.Request) -> http11.Response | None:
        reply = self._reply("ws" if "Upgrade" in request.headers else "rest", request.path)
        self.requests.append(
            Request(time.monotonic(), request.path, reply.status if reply else 101)
        )
        if reply is None:
            return None
        response = socket.respond(reply.status, reply.body)
        del response.headers["Content-Type"]
        response.headers.update({"Content-Type": "application/json", **reply.headers})
        return response

    def _reply(self, service: Service, target: str) -> Reply | None:
        """The answer to a request, or None to accept a WebSocket."""
        if (refusal := self._refusal) and refusal.on in (service, "all") and refusal.count > 0:
            refusal.count -= 1
            return refusal.reply
        url = urlsplit(target)
        if service == "ws":
            return None if re.fullmatch(self._dialect.socket_paths, url.path) else NOT_FOUND
        path = url.path.rstrip("/")
        if self._recording and path not in self._dialect.listing_paths:
            return self._recording.get(target)
        try:
            return self._dialect.get(self.markets, path, dict(parse_qsl(url.query)))
        except ValueError, LookupError, ArithmeticError:
            return Reply('{"message":"Illegal parameter."}', 400)

    async def _converse(self, socket: ServerConnection) -> None:
        if self._recording:
            session: Session = PlaybackSession(
                socket, self._faults, self._recording, lambda *frame: dialect.relay(*frame)
            )
        else:
            session = Session(socket, self._faults)
        dialect = self.sessions[session] = self._dialect(session, self.markets)
        self.connections += 1
        try:
            dialect.greet()
            while True:
                self.received.append(text := await socket.recv(decode=True))
                dialect.receive(text)
        except ConnectionClosed:
            pass
        finally:
            del self.sessions[session]
            session.unsubscribe_all()

    async def _beat(self, interval_s: float) -> None:
        while True:
            await asyncio.sleep(interval_s)
            for dialect in self.sessions.values():
                dialect.beat()
