"""Running an aggregator for as long as a caller loops over what it produces."""

import asyncio
import atexit
import contextlib
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any

import uvloop

from crossbook.aggregator.instrument import Instrument
from crossbook.aggregator.service import Aggregator, AggregatorSettings
from crossbook.aggregator.trades import BACKLOG_MAX, too_slow
from crossbook.feeds.settings import FeedSettings

# A replay pauses when it is this far ahead of the loop that reads it.
REPLAY_AHEAD_MAX = 256

type Emit[T] = Callable[[T], None]


class Updates[T]:
    """Loop over it with `for` or `async for`. The feeds run from the loop's start to its end."""

    def __init__(
        self,
        names: tuple[str, ...],
        source: Mapping[str, Any],
        settings: AggregatorSettings,
        follow: Callable[[Instrument, Emit[T]], None],
        key: Callable[[T], Hashable] | None,
    ) -> None:
        replay = {"replay": Path(source["replay"])} if source.get("replay") else {}
        self._feed_settings = FeedSettings(**{**source, **replay})
        self._names, self._settings, self._follow, self._key = names, settings, follow, key

    async def _open(self) -> _Inbox[T]:
        aggregator = await Aggregator.open(self._names, self._feed_settings, self._settings)
        return _Inbox(aggregator, self._follow, self._key)

    async def __aiter__(self) -> AsyncIterator[T]:
        inbox = await self._open()
        try:
            while batch := await inbox.take():
                for item in batch:
                    yield item
        finally:
            await inbox.close()

    def __iter__(self) -> Iterator[T]:
        # On a thread of their own, the feeds answer pings while the caller's loop is busy.
        with contextlib.ExitStack() as stack:
            # A loop left unfinished must be closed while that thread still runs.
            atexit.register(stack.close)
            stack.callback(atexit.unregister, stack.close)
            wait = stack.enter_context(_loop_in_thread())
            inbox = wait(self._open())
            stack.callback(lambda: wait(inbox.close()))
            while batch := wait(inbox.take()):
                yield from batch


class _Inbox[T]:
    """What a running aggregator has produced and the caller has yet to take."""

    def __init__(
        self,
        aggregator: Aggregator,
        follow: Callable[[Instrument, Emit[T]], None],
        key: Callable[[T], Hashable] | None,
    ) -> None:
        self._feeds = aggregator.feeds
        self._key = None if self._feeds.replaying else key
        self._newest: dict[Hashable, T] = {}
        self._queue: list[T] = []
        self._overflowed = False
        self._ready = asyncio.Event()
        aggregator.for_each_instrument(lambda instrument: follow(instrument, self._put))
        self._task = asyncio.create_task(aggregator.run())
        self._task.add_done_callback(lambda _task: self._ready.set())

    def _put(self, item: T) -> None:
        if self._key:
            self._newest[self._key(item)] = item
        elif self._feeds.replaying or len(self._queue) < BACKLOG_MAX:
            self._queue.append(item)
            if len(self._queue) == REPLAY_AHEAD_MAX:
                self._feeds.pause()
        else:
            self._overflowed = True
        self._ready.set()

    async def take(self) -> list[T]:
        """The next items, or none at the end. A failure of the feeds is raised after the last."""
        if not self._queue and not self._newest and not self._task.done():
            self._ready.clear()
            await self._ready.wait()
        if self._newest:
            return [self._newest.pop(next(iter(self._newest)))]
        if self._overflowed:
            raise too_slow()
        batch, self._queue = self._queue, []
        self._feeds.resume()
        if not batch:
            self._task.result()
        return batch

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])


@contextlib.contextmanager
def _loop_in_thread() -> Iterator[Callable[[Coroutine[Any, Any, Any]], Any]]:
    """Gives a function that runs a coroutine on another thread's event loop, and waits for it."""
    loop = uvloop.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="crossbook feeds", daemon=True)
    thread.start()

    def wait(job: Coroutine[Any, Any, Any]) -> Any:
        future = asyncio.run_coroutine_threadsafe(job, loop)
        try:
            return future.result()
        finally:
            future.cancel()

    try:
        yield wait
    finally:
        wait(loop.shutdown_asyncgens())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
