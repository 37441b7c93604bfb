"""Orders on their way in: from the classic channel, and from the command stream."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from redis.exceptions import ResponseError

from crossbook._core.exchange import Commands, Subscription
from crossbook.engine.redis.link import Link, pack
from crossbook.engine.redis.names import INCOMING_ORDERS, Keys
from crossbook.engine.sequencer import Sequencer
from crossbook.runtime.redis import TIMEOUT_S

PING_EVERY_S = 5
PINGS_UNANSWERED_MAX = 2
ENTRIES_PER_READ = 2048
BLOCK_MS = 1000
TRIM_EVERY_S = 0.5

_UNSUBSCRIBED = pack("unsubscribe", INCOMING_ORDERS, extra=1) + b":0\r\n"


class ChannelIntake:
    """Reads `incoming_orders` in bulk. `sift` drops the orders that are for other shards."""

    def __init__(self, link: Link, sequencer: Sequencer, sift: Callable[[Commands], None]) -> None:
        self._link, self._sequencer, self._sift = link, sequencer, sift
        self._subscription = Subscription()
        self._heard = asyncio.Event()
        self._paused = asyncio.Event()
        self._tail = b""
        self._pings_unanswered = 0

    async def subscribe(self) -> None:
        """Return once Redis has confirmed, so that no later order is missed."""
        self._link.on_data = self._read
        self._link.transport.write(pack("SUBSCRIBE", INCOMING_ORDERS))
        await asyncio.wait_for(self._heard.wait(), TIMEOUT_S)

    async def run(self) -> None:
        """Until cancelled, read on after each pause, and see that a quiet connection is alive."""
        while True:
            try:
                await asyncio.wait_for(self._paused.wait(), PING_EVERY_S)
            except TimeoutError:
                self._ping()
                continue
            await self._sequencer.until(lambda: not self._sequencer.is_full)
            self._paused.clear()
            self._link.transport.resume_reading()

    async def unsubscribe(self) -> None:
        """Return once every order that Redis sent has been queued."""
        self._link.transport.write(pack("UNSUBSCRIBE", INCOMING_ORDERS))
        while _UNSUBSCRIBED not in self._tail:
            self._heard.clear()
            await self._heard.wait()

    def _ping(self) -> None:
        if self._pings_unanswered == PINGS_UNANSWERED_MAX:
            raise ConnectionError("the subscription answers no ping")
        self._pings_unanswered += 1
        if not self._link.transport.is_closing():
            self._link.transport.write(pack("PING"))

    def _read(self, data: bytes) -> None:
        self._pings_unanswered = 0
        try:
            commands = self._subscription.feed(data)
        except ValueError as error:
            self._link.fail(str(error))
            return
        self._sift(commands)
        if commands:
            self._sequencer.post(commands)
            if self._sequencer.is_full and not self._paused.is_set():
                self._link.transport.pause_reading()
                self._paused.set()
        self._tail = self._tail[-128:] + data[-128:]
        self._heard.set()


async def read_command_stream(link: Link, keys: Keys, sequencer: Sequencer) -> None:
    """Until cancelled, run the entries behind the journal's cursor, and trim those before it."""
    # Entries that an earlier connection queued must not be read a second time.
    await sequencer.drain()
    cursor = (await sequencer.committed()).stream_cursor
    await _keep_ids_ahead(link, keys, cursor)
    trimmed, trimmed_at = None, 0.0
    while True:
        if time.monotonic() > trimmed_at + TRIM_EVERY_S:
            done = (await sequencer.committed()).stream_cursor
            if done != trimmed:
                await link.call("XTRIM", keys.commands, "MINID", f"{done[0]}-{done[1] + 1}")
                trimmed, trimmed_at = done, time.monotonic()
        reply = await link.call(
            *("XREAD", "COUNT", ENTRIES_PER_READ, "BLOCK", BLOCK_MS),
            *("STREAMS", keys.commands, f"{cursor[0]}-{cursor[1]}"),
            timeout_s=BLOCK_MS / 1000 + TIMEOUT_S,
        )
        if reply:
            [(_, entries)] = reply
            milliseconds, counter = entries[-1][0].split(b"-")
            cursor = int(milliseconds), int(counter)
            sequencer.post(Commands.from_stream([_command(it) for _, it in entries], cursor))
            await sequencer.until(lambda: not sequencer.is_full)


async def _keep_ids_ahead(link: Link, keys: Keys, cursor: tuple[int, int]) -> None:
    """A Redis that has lost the stream goes by its clock, which can be behind the cursor."""
    # Redis refuses this entry if the stream has come so far. It is trimmed, and never read.
    with contextlib.suppress(ResponseError):
        await link.call("XADD", keys.commands, f"{cursor[0]}-{cursor[1]}", "cursor", "")


def _command(fields: list[bytes]) -> bytes:
    """The field `command`; else what the entry does hold, for the rejection to quote."""
    if b"command" in (names := fields[::2]):
        return fields[2 * names.index(b"command") + 1]
    return b"no field named command in: " + b" ".join(fields)
