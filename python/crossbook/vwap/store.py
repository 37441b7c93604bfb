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
from crossbook.runtime import redis
from crossbook.runtime.backoff import Backoff
from crossbook.runtime.logs import redact
from crossbook.runtime.service import background
from crossbook.vwap.coverage import Run
from crossbook.vwap.market import MarketVwap
from crossbook.vwap.source import VwapSource
from crossbook.vwap.window import Entry, to_decimal, to_units

KEY_PREFIX = "crossbook:vwap:v1"
BACKLOG_MAX = 10_000
"""Unsent values beyond this are dropped, oldest first; unsaved trades, for a full rewrite."""
RETRY_FIRST_S, RETRY_CEILING_S = 0.1, 5.0

log = logging.getLogger(__name__)


class _Mirror:
    """One window's two keys, and what they have yet to be told."""

    def __init__(self, vwap: MarketVwap) -> None:
        self.vwap = vwap
        stem = f"{KEY_PREFIX}:{{{vwap.market.name}}}:{vwap.window.span}"
        self.trades_key, self.state_key = f"{stem}:trades", f"{stem}:state"
        self.unsaved: list[Entry] | None = None
        """None if the whole window must be written."""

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

    def note(self, added: Sequence[Entry]) -> None:
        """Remember trades for the next write."""
        if self.unsaved is not None:
            self.unsaved += added
            if len(self.unsaved) > BACKLOG_MAX:
                self.unsaved = None

    def write(self, transaction: Pipeline) -> None:
        """Queue what brings Redis up to date. The last command counts the stored trades."""
        entries = self.vwap.window.entries
        if self.unsaved is None or not entries:
            transaction.delete(self.trades_key)
        if entries:
            if fresh := entries if self.unsaved is None else self.unsaved:
                transaction.zadd(self.trades_key, dict.fromkeys(map(_member, fresh), 0))
            transaction.zremrangebylex(self.trades_key, "-", f"({entries[0][0]:020d}")
        state = {"count": len(entries), "runs": [*map(astuple, self.vwap.coverage.runs)]}
        transaction.set(self.state_key, json.dumps(state))
        transaction.zcard(self.trades_key)
        self.unsaved = []


class RedisStore:
    """Saves behind the feed, in batches, so a slow or absent Redis never holds up a value."""

    def __init__(self, url: str, channel: str) -> None:
        self._redis = redis.client(url, decode_responses=True)
        self._channel = channel
        self._mirrors: list[_Mirror] = []
        self._unloaded: deque[_Mirror] = deque()
        self._changed: set[_Mirror] = set()
        self._messages: deque[str] = deque(maxlen=BACKLOG_MAX)
        self._wake = asyncio.Event()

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
            self._mirrors.append(mirror := _Mirror(source))
            self._unloaded.append(mirror)
            source.on_change.append(partial(self._note, mirror))
        source.on_change.append(partial(self._announce, source))

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Restore the windows, keep Redis up to date while the block runs, and disconnect."""
        async with self._redis:
            try:
                await self._load()
            except redis.FAILURES as error:
                raise CrossbookError(f"cannot load the windows from Redis: {error}") from error
            try:
                async with background(self._run()):
                    yield
            finally:
                try:
                    await self._flush()
                except redis.FAILURES as error:
                    log.warning("the newest trades were not saved to Redis (%s)", error)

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

    def _note(self, mirror: _Mirror, added: Sequence[Entry]) -> None:
        mirror.note(added)
        self._changed.add(mirror)

    def _announce(self, source: VwapSource, added: Sequence[Entry]) -> None:
        self._messages.append(json.dumps(source.value().as_json()))
        self._wake.set()

    async def _flush(self) -> None:
        await self._load()
        self._wake.clear()
        transaction, expected = self._redis.pipeline(), {}
        for mirror in self._changed:
            mirror.write(transaction)
            expected[len(transaction) - 1] = mirror, len(mirror.vwap.window.entries)
        for message in self._messages:
            transaction.publish(self._channel, message)
        self._changed.clear()
        self._messages.clear()
        try:
            results = await transaction.execute()
        except BaseException:
            self._rewrite(self._mirrors)
            raise
        # A count differs if Redis came back empty, or someone else has changed the key.
        self._rewrite([mirror for at, (mirror, count) in expected.items() if results[at] != count])

    def _rewrite(self, mirrors: Sequence[_Mirror]) -> None:
        for mirror in mirrors:
            mirror.unsaved = None
            self._changed.add(mirror)
            self._wake.set()


def _member(entry: Entry) -> str:
    trade_id, time_ns, notional, size = entry
    price = to_decimal(notional // size, PLACES)
    return f"{trade_id:020d} {time_ns} {price:f} {to_decimal(size, PLACES):f}"


def _entry(member: str) -> Entry:
    trade_id, time_ns, *amounts = member.split()
    price, size = (to_units(Decimal(text), PLACES) for text in amounts)
    return int(trade_id), int(time_ns), price * size, size
