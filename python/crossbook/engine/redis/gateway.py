"""Keeping the engine connected to Redis, through outages."""

import asyncio
import contextlib
import hashlib
import logging
import socket
from collections.abc import AsyncIterator

from crossbook.engine import metrics
from crossbook.engine.history import History
from crossbook.engine.redis import names
from crossbook.engine.redis.intake import ChannelIntake, read_command_stream
from crossbook.engine.redis.lease import Lease
from crossbook.engine.redis.link import Link, connect
from crossbook.engine.redis.publishers import (
    CHANNELS,
    Publisher,
    event_stream,
    read_cursors,
    write_cursors,
)
from crossbook.engine.sequencer import Sequencer
from crossbook.engine.settings import EngineSettings
from crossbook.runtime import redis
from crossbook.runtime.backoff import Backoff
from crossbook.runtime.service import background

log = logging.getLogger(__name__)

SUBSCRIBER_GRACE_S = 3.0
"""How long subscribers have to return after an outage, since pub/sub keeps nothing for them."""
NOTE_CURSOR_EVERY_S = 1.0
DRAIN_S = 10.0


class RedisGateway:
    """Takes orders from Redis and publishes events to it, whenever it is there."""

    def __init__(self, settings: EngineSettings, sequencer: Sequencer, history: History) -> None:
        assert settings.redis_url
        self._url, self._stream_length = settings.redis_url, settings.stream_length
        self._sequencer, self._journal = sequencer, sequencer.journal
        self._keys = names.Keys(settings.shard)
        place = repr((socket.gethostname(), settings.folder, self._journal.origin))
        self._lease = Lease(self._keys, hashlib.sha256(place.encode()).hexdigest()[:16])
        self._channels, self._stream = self._publishers = [
            Publisher(output, history, self._keys, self._lease)
            for output in (CHANNELS, event_stream(settings.stream_length))
        ]
        for publisher in self._publishers:
            metrics.JOURNAL_LAG.labels(publisher.name).set_function(
                lambda it=publisher: sequencer.sequence - it.cursor  # type: ignore[misc]
            )
        self._is_connected = self._had_outage = False
        self._tried, self._stopping, self._ended = asyncio.Event(), asyncio.Event(), asyncio.Event()

    def published(self) -> int:
        """The sequence up to which no publisher needs the history any more."""
        return min(publisher.cursor for publisher in self._publishers)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Start once connected, or once Redis has proved to be away. A clean exit drains."""
        self._channels.cursor = await self._journal.load_published()
        async with background(self._stay_connected(), self._note_cursor()):
            await self._tried.wait()
            yield
            self._stopping.set()
            if self._is_connected:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._ended.wait(), DRAIN_S)
        await self._journal.save_published(self._channels.cursor)

    async def _stay_connected(self) -> None:
        backoff = Backoff(0.05, 0.5)
        while not self._stopping.is_set():
            try:
                async with connect(self._url) as link, background(link.watch()):
                    await self._serve(link)
            except redis.FAILURES as error:
                if self._is_connected:
                    metrics.REDIS_RECONNECTS.inc()
                    backoff.reset()
                if self._is_connected or not self._tried.is_set():
                    log.warning(
                        "no Redis at %s (%s); trying again, and %s goes unheard meanwhile",
                        *(self._url, str(error) or "timed out", names.INCOMING_ORDERS),
                    )
                self._is_connected, self._had_outage = False, True
                self._tried.set()
                await asyncio.sleep(backoff.next_s())
        self._ended.set()

    async def _serve(self, link: Link) -> None:
        # Checked first as well, so that a wrong folder gets its own error and takes no lease.
        await read_cursors(link, self._keys, self._journal.origin, self._sequencer.sequence)
        await self._lease.take(link)
        await self._find_cursors(link)
        outputs = self._publish_channels(link), self._stream.run(link), self._lease.keep(link)
        async with background(*outputs):
            await self._take_orders()
            await self._sequencer.drain()
            while self.published() < self._sequencer.sequence:
                await asyncio.sleep(0.005)
        await self._lease.release(link)

    async def _take_orders(self) -> None:
        """Until told to stop."""
        async with connect(self._url) as subscriber, connect(self._url) as reader:
            channel = ChannelIntake(subscriber, self._sequencer)
            stream = read_command_stream(reader, self._keys, self._sequencer)
            async with background(subscriber.watch(), channel.run(), stream):
                await channel.subscribe()
                log.info("taking orders from Redis at %s", self._url)
                self._is_connected = True
                self._tried.set()
                await self._stopping.wait()
                await channel.unsubscribe()

    async def _find_cursors(self, link: Link) -> None:
        origin, end = self._journal.origin, self._sequencer.sequence
        channels, stream = await read_cursors(link, self._keys, origin, end)
        start = await self._journal.trimmed_through()
        self._channels.cursor = max(channels, self._channels.cursor, start)
        # A stream that Redis lost is filled again, as far back as it would have reached.
        self._stream.cursor = max(stream or end - self._stream_length, start)
        await write_cursors(link, self._keys, origin, self._publishers)

    async def _publish_channels(self, link: Link) -> None:
        if self._had_outage or await self._has_unheard_backlog(link):
            await asyncio.sleep(SUBSCRIBER_GRACE_S)
        await self._channels.run(link)

    async def _has_unheard_backlog(self, link: Link) -> bool:
        """Whether Redis may have restarted while the engine was down too."""
        if self._channels.cursor == self._sequencer.sequence:
            return False
        counts = await link.call("PUBSUB", "NUMSUB", names.TRADES_COMPLETED, names.CREATED_ORDERS)
        return not any(counts[1::2])

    async def _note_cursor(self) -> None:
        noted = self._channels.cursor
        while True:
            await asyncio.sleep(NOTE_CURSOR_EVERY_S)
            if noted != self._channels.cursor:
                await self._journal.save_published(noted := self._channels.cursor)
