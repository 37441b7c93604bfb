"""Windows kept in Redis, and values published from it.

A window is a sorted set whose scores are all 0, so Redis orders it by the members' text. That
starts with the zero-padded trade id; as a score, a 19-digit id would be rounded to a double.
"""

import asyncio
import contextlib
import json
import logging
from collections import deque
from collections.abc import AsyncIterator, Sequence
from dataclasses import astuple
from decimal import Decimal
from functools import partial
from typing import Self

from redis.asyncio.client import Pipeline

from crossbook.errors import CrossbookError
from crossbook.feeds.market import PLACES
from crossbook.feeds.source import Feeds
from crossbook.runtime import redis
from crossbook.runtime.backoff import Backoff
from crossbook.runtime.logs import redact
from crossbook.runtime.service import background
from crossbook.vwap.coverage import Run
from crossbook.vwap.market import MarketVwap
from crossbook.vwap.source import VwapSource
from crossbook.vwap.window import Entry, to_decimal, to_units

KEY_PREFIX = "crossbook:vwap:v1"
MESSAGES_MAX = 10_000
"""Unpublished values beyond this are dropped, oldest first."""
MESSAGES_PER_PAUSE = 1000
"""A replay waits for Redis at this many, so it drops none."""
TRADES_PER_WRITE = 5000
DRAIN_S = 30
RETRY_FIRST_S, RETRY_CEILING_S = 0.1, 5.0

log = logging.getLogger(__name__)


class _Mirror:
    """One window's two keys, and what they have yet to be told."""

    def __init__(self, vwap: MarketVwap) -> None:
        self.vwap = vwap
        stem = f"{KEY_PREFIX}:{{{vwap.market.name}}}:{vwap.window.span}"
        self.trades_key, self.state_key = f"{stem}:trades", f"{stem}:state"
        self.unsaved: list[Entry] = []
        self._replacing = False

    def load(self, members: list[str], state: str | None) -> None:
        """Restore the window from what its keys hold."""
        try:
            saved = json.loads(state or '{"count": 0, "runs": []}')
            # The runs vouch for the trades saved with them, so without those they are void.
            runs = saved["runs"] if saved["count"] == len(members) else []
            self.vwap.restore([*map(_entry, members)], [Run(*map(int, run)) for run in runs])
        except (ValueError, ArithmeticError, LookupError, TypeError) as error:
            raise CrossbookError(
                f"{self.trades_key} and {self.state_key} in Redis are damaged;"
                " delete them to start afresh"
            ) from error
        self.unsaved.clear()

    def note(self, added: Sequence[Entry]) -> None:
        """Remember trades for the next write."""
        self.unsaved += added
        if len(self.unsaved) > len(self.vwap.window.entries) + MESSAGES_MAX:
            self.start_over()

    def start_over(self) -> None:
        """Have the next writes replace all that is stored."""
        self._replacing = True
        self.unsaved = [*self.vwap.window.entries]

    def write(self, transaction: Pipeline) -> None:
        """Queue a step towards an up-to-date Redis. The last command counts the stored trades."""
        entries = self.vwap.window.entries
        batch = self.unsaved[-TRADES_PER_WRITE:]
        del self.unsaved[-TRADES_PER_WRITE:]
        if self._replacing or not entries:
            transaction.unlink(self.trades_key)
            self._replacing = False
        if entries:
            oldest_id = entries[0][0]
            if members := {_member(entry): 0 for entry in batch if entry[0] >= oldest_id}:
                transaction.zadd(self.trades_key, members)
            transaction.zremrangebylex(self.trades_key, "-", f"({oldest_id:020d}")
        state = {"count": len(entries), "runs": [*map(astuple, self.vwap.coverage.runs)]}
        transaction.set(self.state_key, json.dumps(state))
        transaction.zcard(self.trades_key)


class RedisStore:
    """Saves behind the feed, in batches, so a slow or absent Redis never holds up a live value."""

    def __init__(self, url: str, channel: str) -> None:
        self._redis = redis.client(url, decode_responses=True)
        self._channel = channel
        self._feeds: Feeds | None = None
        self._unloaded: deque[_Mirror] = deque()
        self._changed: set[_Mirror] = set()
        self._messages: deque[str] = deque(maxlen=MESSAGES_MAX)
        self._dropped = 0
        self._wake = asyncio.Event()
        self._flushing = asyncio.Lock()

    @classmethod
    async def connect(cls, url: str, channel: str) -> Self:
        """A store, or a CrossbookError unless Redis answers."""
        store = cls(url, channel)
        try:
            await store._redis.ping()
        except redis.FAILURES as error:
            raise CrossbookError(
                f"cannot use Redis at {redact(url)} ({error}); start it, or correct --redis"
            ) from error
        return store

    def follow(self, source: VwapSource) -> None:
        """Publish a source's values. If it is one market's, restore its window and keep it."""
        if isinstance(source, MarketVwap):
            self._unloaded.append(mirror := _Mirror(source))
            source.on_change.append(partial(self._note, mirror))
        source.on_change.append(partial(self._announce, source))

    @contextlib.asynccontextmanager
    async def running(self, feeds: Feeds | None = None) -> AsyncIterator[None]:
        """Restore the windows, keep Redis up to date while the block runs, and disconnect.

        If `feeds` is a replay, it is held to the pace of Redis.
        """
        self._feeds = feeds
        async with self._redis:
            try:
                await self._load()
            except redis.FAILURES as error:
                raise CrossbookError(f"cannot load the windows from Redis: {error}") from error
            async with background(self._run()):
                try:
                    yield
                finally:
                    await self._drain()

    async def _load(self) -> None:
        while self._unloaded:
            mirror, transaction = self._unloaded[0], self._redis.pipeline()
            transaction.zrange(mirror.trades_key, 0, -1)
            transaction.get(mirror.state_key)
            mirror.load(*await transaction.execute())
            self._unloaded.popleft()

    async def _run(self) -> None:
        backoff, failing = Backoff(RETRY_FIRST_S, RETRY_CEILING_S), False
        while await self._wake.wait():
            try:
                await self._flush()
            except redis.FAILURES as error:
                if not failing:
                    log.warning("cannot write to Redis (%s); trying again until it works", error)
                failing = True
                await asyncio.sleep(backoff.next_s())
            else:
                if failing:
                    log.info("writing to Redis again")
                failing = False
                backoff.reset()

    async def _drain(self) -> None:
        try:
            async with asyncio.timeout(DRAIN_S):
                await self._flush()
                while self._changed:
                    await self._flush()
        except redis.FAILURES as error:
            log.warning("the newest trades were not saved to Redis (%s)", error)

    def _note(self, mirror: _Mirror, added: Sequence[Entry]) -> None:
        mirror.note(added)
        self._changed.add(mirror)

    def _announce(self, source: VwapSource, added: Sequence[Entry]) -> None:
        self._dropped += len(self._messages) == MESSAGES_MAX
        self._messages.append(json.dumps(source.value().as_json()))
        self._wake.set()
        if self._feeds and len(self._messages) >= MESSAGES_PER_PAUSE:
            self._feeds.pause()

    async def _flush(self) -> None:
        async with self._flushing:
            await self._load()
            mirrors, self._changed = self._changed, set()
            try:
                await self._write(mirrors)
            except BaseException:
                # Whatever was lost shows in the counts of the next write that succeeds.
                self._changed |= mirrors
                raise
            finally:
                if self._changed:
                    self._wake.set()

    async def _write(self, mirrors: set[_Mirror]) -> None:
        transaction, counts = self._redis.pipeline(), {}
        for mirror in mirrors:
            mirror.write(transaction)
            if mirror.unsaved:
                self._changed.add(mirror)
            else:
                counts[len(transaction) - 1] = mirror, len(mirror.vwap.window.entries)
        while self._messages:
            transaction.publish(self._channel, self._messages.popleft())
        self._wake.clear()
        if self._feeds:
            self._feeds.resume()
        results = await transaction.execute()
        for at, (mirror, count) in counts.items():
            if results[at] != count:  # A write was lost, or Redis has come back empty.
                mirror.start_over()
                self._changed.add(mirror)
        if self._dropped:
            log.warning("Redis fell behind, so %d values were not published", self._dropped)
            self._dropped = 0


def _member(entry: Entry) -> str:
    trade_id, time_ns, notional, size = entry
    price = to_decimal(notional // size, PLACES)
    return f"{trade_id:020d} {time_ns} {price:f} {to_decimal(size, PLACES):f}"


def _entry(member: str) -> Entry:
    trade_id, time_ns, *amounts = member.split()
    price, size = (to_units(Decimal(text), PLACES) for text in amounts)
    return int(trade_id), int(time_ns), price * size, size
