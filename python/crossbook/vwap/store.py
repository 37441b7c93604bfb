"""Windows kept in Redis, and values published from it.

A window is a sorted set whose scores are all 0, so Redis orders it by the members' text. That
starts with the zero-padded trade id; as a score, a 19-digit id would be rounded to a double.
"""

import asyncio
import json
import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import astuple
from decimal import Decimal
from functools import partial

from redis.asyncio.client import Pipeline

from crossbook.errors import CrossbookError
from crossbook.feeds.market import PLACES
from crossbook.runtime import redis
from crossbook.runtime.backoff import Backoff
from crossbook.runtime.logs import redact
from crossbook.vwap.coverage import Run
from crossbook.vwap.market import MarketVwap
from crossbook.vwap.source import VwapSource
from crossbook.vwap.window import EXACT, Entry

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
        self._address = redact(url)
        self._channel = channel
        self._mirrors: list[_Mirror] = []
        self._changed: set[_Mirror] = set()
        self._messages: deque[str] = deque(maxlen=BACKLOG_MAX)
        self._wake = asyncio.Event()

    async def check(self) -> None:
        """Raise CrossbookError unless Redis answers."""
        try:
            await self._redis.ping()
        except redis.FAILURES as error:
            raise CrossbookError(
                f"cannot use Redis at {self._address} ({error}); start it, or correct --redis"
            ) from error

    async def restore(self, vwap: MarketVwap) -> None:
        """Load whatever was saved for this market and span."""
        mirror = _Mirror(vwap)
        transaction = self._redis.pipeline()
        transaction.zrange(mirror.trades_key, 0, -1)
        transaction.get(mirror.state_key)
        try:
            members, state = await transaction.execute()
            saved = json.loads(state or '{"count": 0, "runs": []}')
            # The runs vouch for the trades saved with them, so without those they are void.
            runs = saved["runs"] if saved["count"] == len(members) else []
            vwap.restore([*map(_entry, members)], [Run(*map(int, run)) for run in runs])
        except (*redis.FAILURES, ValueError, ArithmeticError, LookupError, TypeError) as error:
            raise CrossbookError(
                f"cannot load {mirror.trades_key} and {mirror.state_key} from Redis ({error});"
                " delete them to start afresh"
            ) from error

    def follow(self, source: VwapSource) -> None:
        """Publish a source's values, and save its window if it is one market's."""
        if isinstance(source, MarketVwap):
            self._mirrors.append(mirror := _Mirror(source))
            source.on_change.append(partial(self._note, mirror))
        source.on_change.append(partial(self._announce, source))

    async def run(self) -> None:
        """Keep Redis up to date until cancelled."""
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

    async def close(self) -> None:
        """Write what is left, and disconnect."""
        try:
            await self._flush()
        except redis.FAILURES as error:
            log.warning("the newest trades were not saved to Redis (%s)", error)
        await self._redis.aclose()

    def _note(self, mirror: _Mirror, added: Sequence[Entry]) -> None:
        mirror.note(added)
        self._changed.add(mirror)

    def _announce(self, source: VwapSource, added: Sequence[Entry]) -> None:
        self._messages.append(json.dumps(source.value().as_json()))
        self._wake.set()

    async def _flush(self) -> None:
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
    price, size_text = (f"{EXACT.divide(n, 10**PLACES):f}" for n in (notional // size, size))
    return f"{trade_id:020d} {time_ns} {price} {size_text}"


def _entry(member: str) -> Entry:
    trade_id, time_ns, *amounts = member.split()
    price, size = (int(Decimal(text).scaleb(PLACES, EXACT)) for text in amounts)
    return int(trade_id), int(time_ns), price * size, size
