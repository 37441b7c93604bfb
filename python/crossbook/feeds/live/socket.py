"""A WebSocket that hands over each message as it is parsed."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, override

from websockets.asyncio.client import ClientConnection
from websockets.frames import CloseCode, Frame, Opcode
from websockets.protocol import Event, State

from crossbook.feeds.errors import excerpt

MESSAGE_BYTES_MAX = 1 << 25
"""Coinbase's BTC-USD snapshot, the largest seen, is 5 MB."""

_TEXT, _BINARY, _CONTINUATION = Opcode.TEXT, Opcode.BINARY, Opcode.CONT


class Socket(ClientConnection):
    """Calls back from the transport, with no queue and no task to wake for each message."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.heard_ns = 0
        """When any bytes last came."""
        self.messages = 0
        self.ended: asyncio.Future[None] = self.loop.create_future()
        """Done once the connection is lost, or with the error that a callback raised."""
        self._early: list[tuple[bytes, int]] = []
        self._on_message: Callable[[bytes, int], object] = lambda *early: self._early.append(early)
        self._on_pong: Callable[[int], object] = lambda received_ns: None
        self._fragments = bytearray()

    def start(
        self, on_message: Callable[[bytes, int], object], on_pong: Callable[[int], object]
    ) -> None:
        """Deliver messages from now on, beginning with any that came with the handshake."""
        self._on_message, self._on_pong = on_message, on_pong
        for message, _ in self._early:
            on_message(message, time.time_ns())
        self._early.clear()

    def end(self, error: Exception | None = None) -> None:
        """Deliver nothing more."""
        self._on_message = lambda message, received_ns: None
        if self.ended.done():
            return
        if error:
            self.ended.set_exception(error)
        else:
            self.ended.set_result(None)

    def why_ended(self) -> str:
        """What the peer or the parser gave as the reason."""
        cause = self.protocol.parser_exc or self.protocol.close_rcvd or "no reason given"
        return excerpt(str(cause).encode())

    def hang_up(self) -> None:
        """Say goodbye, without waiting for a peer that may be dead."""
        self.end()
        if self.protocol.state is State.OPEN:
            self.protocol.send_close(CloseCode.NORMAL_CLOSURE)
            self.send_data()
        self.transport.abort()

    @override
    def data_received(self, data: bytes) -> None:
        self.heard_ns = time.time_ns()
        try:
            super().data_received(data)
        except Exception as error:
            self.end(error)
        if self.protocol.close_expected():
            self.end()

    @override
    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.end()

    @override
    def process_event(self, event: Event) -> None:
        if type(event) is not Frame:
            super().process_event(event)
        elif event.fin and (event.opcode is _TEXT or event.opcode is _BINARY):
            self.messages += 1
            self._on_message(bytes(event.data), self.heard_ns)
        elif event.opcode in (_TEXT, _BINARY, _CONTINUATION):
            self._fragments += event.data
            if event.fin:
                whole, self._fragments = self._fragments, bytearray()
                self.process_event(Frame(_TEXT, whole))
        elif event.opcode is Opcode.PONG:
            self._on_pong(self.heard_ns)
            super().process_event(event)
