"""One client's WebSocket connection, as the venue sees it."""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import partial

from websockets.asyncio.server import ServerConnection, broadcast

from crossbook.simulation.faults import Fault, FaultPlan
from crossbook.simulation.market import Trade
from crossbook.simulation.streams import Stream

BACKLOG_BYTES_MAX = 64 << 20
"""A client further behind than this is cut off, as the venues do."""
_BACKLOG_BYTES_COMFORTABLE = 1 << 20


class Session:
    """Holds a client's subscriptions, and sends their frames through the planned faults."""

    def __init__(self, socket: ServerConnection, faults: FaultPlan) -> None:
        assert socket.request
        self.socket = socket
        self.target = socket.request.path
        self.streams: dict[str, Stream] = {}
        self.opened_s = self.last_sent_s = time.monotonic()
        self._faults = faults
        self._dead = False
        self._stops: dict[str, Callable[[], object]] = {}

    def send(self, frame: str) -> None:
        """Send a text frame without waiting."""
        if self._dead:
            return
        if self.socket.transport.get_write_buffer_size() > BACKLOG_BYTES_MAX:
            self.abort()
        broadcast([self.socket], frame)
        self.last_sent_s = time.monotonic()

    async def drained(self) -> None:
        """Wait until the client has nearly caught up."""
        await asyncio.sleep(0)
        while self.socket.transport.get_write_buffer_size() > _BACKLOG_BYTES_COMFORTABLE:
            await asyncio.sleep(0.001)

    def subscribe(self, stream: Stream) -> None:
        """Start a stream, in place of any on the same topic."""
        self.unsubscribe(stream.topic)
        self.streams[stream.topic] = stream
        self._stops[stream.topic] = self._start(stream)

    def unsubscribe(self, topic: str) -> None:
        """End a stream, if there is one."""
        if self.streams.pop(topic, None):
            self._stops.pop(topic)()

    def unsubscribe_all(self) -> None:
        """End every stream."""
        for topic in [*self.streams]:
            self.unsubscribe(topic)

    def stall(self) -> None:
        """Neither send nor read again, but stay open."""
        self._fall_silent()
        self.socket.transport.pause_reading()

    def abort(self) -> None:
        """Drop the connection, with no closing handshake."""
        self._fall_silent()
        self.socket.transport.abort()

    def _fall_silent(self) -> None:
        self._dead = True
        for stream in self.streams.values():
            stream.stalled = True

    def _start(self, stream: Stream) -> Callable[[], object]:
        """Set a stream going, and return what stops it."""
        for frame in stream.first_frames():
            self.send(frame)
        listener = partial(self._on_change, stream)
        stream.market.listeners.append(listener)
        return partial(stream.market.listeners.remove, listener)

    def _on_change(self, stream: Stream, trades: Sequence[Trade]) -> None:
        if not stream.stalled and stream.has_news(trades):
            fault = self._faults.take(stream.kind, stream.market.instrument)
            self._deliver(stream, stream.frames(trades, corrupt=fault is Fault.CORRUPT), fault)

    def _deliver(self, stream: Stream, frames: list[str], fault: Fault | None) -> None:
        match fault:
            case Fault.DROP:
                return
            case Fault.REORDER:
                stream.held += frames
                return
            case Fault.REPEAT:
                frames = frames * 2
            case Fault.GARBLE:
                frames = [frame[: len(frame) // 2] for frame in frames]
        for frame in frames + stream.held:
            self.send(frame)
        stream.held.clear()
