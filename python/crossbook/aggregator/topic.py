"""Waking subscribers when something changes, without a backlog."""

import asyncio
import contextlib
import math
from collections import Counter
from collections.abc import AsyncIterator, Callable, Hashable, Iterator

from crossbook.aggregator.errors import RequestError

HEARTBEAT_S = 1.0


class Topic:
    """Something that changes. It is recomputed only while a subscriber is ready for it."""

    def __init__(self) -> None:
        self.version = 0
        self._cache: dict[Hashable, bytes] = {}
        self._touched = True
        self._waiters: list[asyncio.Future[None]] = []
        self._timer: asyncio.TimerHandle | None = None

    def refresh(self) -> bool:
        """Catch up with the source, and say whether subscribers would see a difference."""
        return True

    def touch(self) -> None:
        """Note that the source may have changed."""
        self._touched = True
        if self._waiters and self._settle():
            self._wake()

    def cached(self, key: Hashable, encode: Callable[[], bytes]) -> bytes:
        """`encode()`, called once per change and per heartbeat for all subscribers together."""
        if key not in self._cache:
            self._cache[key] = encode()
        return self._cache[key]

    async def changes(self, max_rate: float = 0) -> AsyncIterator[bool]:
        """Yield True at once and after each change, and False as a heartbeat while there is none.

        Changes that come while the caller is busy, or beyond `max_rate` a second, count as one.
        """
        if not 0 <= max_rate < math.inf:
            raise RequestError(f"the maximum rate must be 0 or above, not {max_rate}")
        loop, seen = asyncio.get_running_loop(), None
        while True:
            self._settle()
            if self.version == seen:
                self._waiters.append(waiter := loop.create_future())
                self._timer = self._timer or loop.call_later(HEARTBEAT_S, self._tick, seen)
                await waiter
                self._settle()
            elif seen is None and not self._timer:
                self._cache.clear()  # With no heartbeats running, its times may be old.
            changed, seen = self.version != seen, self.version
            yield changed
            if max_rate:
                await asyncio.sleep(1 / max_rate)

    def _settle(self) -> bool:
        changed, self._touched = self._touched and self.refresh(), False
        if changed:
            self.version += 1
            self._cache.clear()
        return changed

    def _wake(self) -> None:
        for waiter in self._waiters:
            if not waiter.cancelled():
                waiter.set_result(None)
        self._waiters.clear()

    def _tick(self, version: int) -> None:
        """One timer for all subscribers, which is cheaper than a timeout on each wait."""
        self._timer = None
        self._cache.clear()
        if self.version == version:
            self._wake()
        elif self._waiters:
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(HEARTBEAT_S, self._tick, self.version)


class SharedTopics[T: Topic]:
    """Topics by key, each kept open for as long as it has a subscriber."""

    def __init__(self) -> None:
        self.open: dict[Hashable, T] = {}
        self._users: Counter[Hashable] = Counter()
        self._closers: dict[Hashable, contextlib.ExitStack] = {}

    @contextlib.contextmanager
    def use(
        self, key: Hashable, opener: Callable[[], contextlib.AbstractContextManager[T]]
    ) -> Iterator[T]:
        """The topic for `key`, opened if nobody else has it."""
        if key not in self.open:
            closer = contextlib.ExitStack()
            self.open[key] = closer.enter_context(opener())
            self._closers[key] = closer
        self._users[key] += 1
        try:
            yield self.open[key]
        finally:
            self._users[key] -= 1
            if not self._users[key]:
                del self.open[key], self._users[key]
                self._closers.pop(key).close()
