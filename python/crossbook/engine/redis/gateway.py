"""Keeping the engine connected to Redis, through outages."""

import asyncio
import contextlib
import hashlib
import logging
import socket
import time
from collections.abc import AsyncIterator
from functools import partial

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
from crossbook.engine.redis.shards import RedisShards
from crossbook.engine.sequencer import Sequencer
from crossbook.engine.settings import EngineSettings
from crossbook.engine.terms import Term
from crossbook.errors import CrossbookError
from crossbook.runtime import redis
from crossbook.runtime.backoff import Backoff
from crossbook.runtime.service import background

log = logging.getLogger(__name__)

SUBSCRIBER_GRACE_S = 3.0
"""How long subscribers have to return after an outage, since pub/sub keeps nothing for them."""
NOTE_CURSOR_EVERY_S = 1.0
DRAIN_S = 10.0
LEASE_MS = 5000
"""For an engine with no standby, which nobody is waiting to replace."""


class RedisGateway:
    """Takes orders from Redis and publishes events to it, whenever it is there."""

    def __init__(
        self,
        settings: EngineSettings,
        term: Term,
        sequencer: Sequencer,
        history: History,
        shards: RedisShards,
    ) -> None:
        self._url, self._stream_length = shards.address.url, settings.stream_length
        self._sequencer, self._journal = sequencer, sequencer.journal
        self._term, self._history, self._shards = term, history, shards
        self._keys = names.Keys(settings.shard)
        if term.lease:
            self._owner, self._lease_ms = term.lease.owner, settings.lease_ms
        else:
            # The same after a restart in the same folder, which then need not wait.
            place = repr((socket.gethostname(), settings.folder, self._journal.origin))
            self._owner, self._lease_ms = hashlib.sha256(place.encode()).hexdigest()[:16], LEASE_MS
        self._channels, self._stream = self._publishers = [
            Publisher(output, history, self._keys)
            for output in (CHANNELS, event_stream(settings.stream_length))
        ]
        self._is_connected = self._is_in_grace = False
        self._had_outage = bool(term.lease) and term.is_resumed
        self._tried, self._stopping, self._ended = asyncio.Event(), asyncio.Event(), asyncio.Event()

    def published(self) -> int:
        """The sequence up to which no publisher needs the history any more."""
        return min(publisher.cursor for publisher in self._publishers)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Start once connected, or once Redis has proved to be away. A clean exit drains."""
        self._channels.cursor = await self._journal.load_published()
        async with self._measuring_lag(), background(self._stay_connected(), self._note_cursor()):
            await self._tried.wait()
            try:
                yield
            except BaseException:
                if self._is_connected:
                    self._is_connected = False
                    metrics.REDIS_RECONNECTS.inc()
                    log.warning("dropped the subscription to %s", names.INCOMING_ORDERS)
                raise
            self._stopping.set()
            if self._is_connected:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._ended.wait(), DRAIN_S)
        await self._journal.save_published(self._channels.cursor)

    @contextlib.asynccontextmanager
    async def _measuring_lag(self) -> AsyncIterator[None]:
        def lag(publisher: Publisher) -> int:
            return self._sequencer.sequence - publisher.cursor

        for publisher in self._publishers:
            metrics.JOURNAL_LAG.labels(publisher.name).set_function(partial(lag, publisher))
        try:
            yield
        finally:
            for publisher in self._publishers:
                metrics.JOURNAL_LAG.remove(publisher.name)

    async def _stay_connected(self) -> None:
        backoff, logged = Backoff(0.05, 0.5), set[str]()
        while not self._stopping.is_set():
            try:
                async with (
                    self._shards.address.master(self._keys.lease) as url,
                    connect(url) as link,
                    background(link.watch()),
                ):
                    await self._serve(url, link)
            except redis.FAILURES as error:
                if self._is_connected:
                    metrics.REDIS_RECONNECTS.inc()
                    backoff.reset()
                    logged.clear()
                if (cause := str(error) or "timed out") not in logged:
                    logged.add(cause)
                    log.warning(
                        "no Redis at %s (%s); trying again, and %s goes unheard meanwhile",
                        *(self._url, cause, names.INCOMING_ORDERS),
                    )
                self._is_connected, self._had_outage = False, True
                self._tried.set()
                await asyncio.sleep(backoff.next_s())
        self._ended.set()

    async def _serve(self, url: str, link: Link) -> None:
        # Checked first as well, so that a wrong folder gets its own error and takes no lease.
        await self._read_cursors(link)
        lease = await self._take_lease(link)
        await self._find_cursors(link, lease)
        async with (
            background(self._keep(link, lease)),
            # Before anything is published, since the directory can refuse this engine.
            self._shards.running(),
            background(self._publish_channels(link, lease), self._stream.run(link, lease)),
        ):
            await self._take_orders(url)
            await self._sequencer.drain()
            # What waits for subscribers to return is left for the next engine to publish.
            draining = [self._stream] if self._is_in_grace else self._publishers
            while any(it.cursor < self._sequencer.sequence for it in draining):
                await asyncio.sleep(0.005)
        if lease is not self._term.lease:
            await lease.release(link)

    async def _take_lease(self, link: Link) -> Lease:
        """The journal's own, if that is on this server too. Else outwait a dead holder."""
        if origin := await link.call("HGET", self._keys.journal, "origin"):
            if self._term.lease and int(origin, 16) == self._journal.origin:
                return self._term.lease
            raise CrossbookError(
                f"Redis at {self._url} holds a journal for this shard; "
                "name it with --journal, or use another --shard"
            )
        lease = Lease(self._keys, self._owner, self._lease_ms)
        deadline = time.monotonic() + lease.life_s + lease.renew_every_s
        while not (self._term.is_valid() and await lease.try_take(link)):
            if time.monotonic() > deadline and not self._term.lease:
                raise CrossbookError(
                    f"another engine holds {lease.key}; stop it, or use another --shard"
                )
            await asyncio.sleep(0.05)
        return lease

    async def _keep(self, link: Link, lease: Lease) -> None:
        """Renew until cancelled, and notice a link that has gone silent."""
        while True:
            await asyncio.sleep(lease.renew_every_s)
            is_ours_to_renew = lease is not self._term.lease and self._term.is_valid()
            await (lease.renew(link) if is_ours_to_renew else link.call("PING"))

    async def _take_orders(self, url: str) -> None:
        """Until told to stop."""
        async with connect(url) as subscriber, connect(url) as reader:
            channel = ChannelIntake(subscriber, self._sequencer, self._shards.sift)
            stream = read_command_stream(reader, self._keys, self._sequencer)
            async with background(subscriber.watch(), channel.run(), stream):
                await channel.subscribe()
                log.info("taking orders from Redis at %s", self._url)
                self._is_connected = True
                self._tried.set()
                await self._stopping.wait()
                await channel.unsubscribe()

    async def _read_cursors(self, link: Link) -> tuple[int, int]:
        origin, end = self._journal.origin, self._sequencer.sequence
        try:
            return await read_cursors(link, self._keys, origin, end, self._history)
        except CrossbookError:
            if not self._term.is_valid():
                raise ConnectionError("another engine may have taken over") from None
            raise

    async def _find_cursors(self, link: Link, lease: Lease) -> None:
        origin, end = self._journal.origin, self._sequencer.sequence
        channels, stream = await self._read_cursors(link)
        start = await self._journal.trimmed_through()
        self._channels.cursor = max(channels, self._channels.cursor, start)
        # A stream that Redis lost is filled again, as far back as it would have reached.
        self._stream.cursor = max(stream or end - self._stream_length, start)
        await write_cursors(link, self._keys, lease, origin, self._publishers)

    async def _publish_channels(self, link: Link, lease: Lease) -> None:
        if self._had_outage or await self._has_unheard_backlog(link):
            self._is_in_grace = True
            await asyncio.sleep(SUBSCRIBER_GRACE_S)
        self._is_in_grace = False
        await self._channels.run(link, lease)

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
