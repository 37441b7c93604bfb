"""Prepared frames from another process, so that a benchmark times only its receiver."""

import asyncio
import itertools
import multiprocessing
import time
from collections.abc import Iterable, Mapping
from multiprocessing.connection import Connection
from typing import Any, Self

import uvloop
from websockets.frames import Frame, Opcode

from crossbook.simulation.playback import Recording
from crossbook.simulation.session import Session
from crossbook.simulation.simulator import Addresses, Simulator
from crossbook.simulation.venue import Venue

_FRAMES_PER_WRITE = 64


class Firehose(Addresses):
    """A venue that accepts subscriptions, and then sends whatever it is given."""

    def __init__(self, *markets: str, rest: Mapping[str, str | bytes] | None = None) -> None:
        """List `markets`, all of one venue. `rest` holds bodies by path, or path and query."""
        self._venue = markets[0].partition(":")[0]
        recording = Recording()
        for target, body in (rest or {}).items():
            recording.add_body(target, body if isinstance(body, str) else body.decode())
        context = multiprocessing.get_context("spawn")
        self._pipe, self._far_end = context.Pipe()
        self._process = context.Process(
            target=_run, args=(self._far_end, markets, {self._venue: recording}), daemon=True
        )

    def __enter__(self) -> Self:
        self._process.start()
        self._far_end.close()
        self.ports = self._pipe.recv()
        return self

    def __exit__(self, *failure: object) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def send(self, frames: Iterable[str | bytes], rate: float | None = None) -> list[int]:
        """Send to the newest subscriber, once there is one, at `rate` a second or flat out.

        Blocks until all is written, and returns each frame's `time.monotonic_ns()`.
        """
        self._pipe.send(([f.encode() if isinstance(f, str) else f for f in frames], rate))
        sent_ns: list[int] = self._pipe.recv()
        return sent_ns


def _run(pipe: Connection[Any, Any], markets: list[str], recordings: dict[str, Recording]) -> None:
    async def serve() -> None:
        async with Simulator(markets, recordings=recordings) as simulator:
            (venue,) = simulator.venues.values()
            pipe.send(simulator.ports)
            while True:
                payloads, rate = await asyncio.to_thread(pipe.recv)
                frames = [Frame(Opcode.TEXT, data).serialize(mask=False) for data in payloads]
                session = await _subscriber(venue)
                pipe.send(await (_pace(session, frames, rate) if rate else _flood(session, frames)))

    uvloop.run(serve())


async def _subscriber(venue: Venue) -> Session:
    while not (ready := [session for session in venue.sessions if session.streams]):
        await asyncio.sleep(0.005)
    return ready[-1]


async def _flood(session: Session, frames: list[bytes]) -> list[int]:
    sent_ns = []
    for batch in itertools.batched(frames, _FRAMES_PER_WRITE, strict=False):
        sent_ns += [time.monotonic_ns()] * len(batch)
        session.socket.transport.write(b"".join(batch))
        await session.drained()
    return sent_ns


async def _pace(session: Session, frames: list[bytes], rate: float) -> list[int]:
    sent_ns, start_s = [], time.monotonic()
    for index, frame in enumerate(frames):
        # The event loop's timers are no finer than a millisecond.
        time.sleep(max(0, start_s + index / rate - time.monotonic()))  # noqa: ASYNC251
        sent_ns.append(time.monotonic_ns())
        session.socket.transport.write(frame)
        await session.drained()
    return sent_ns
