"""Books, trades and VWAP in a `for` or `async for` loop, live or replayed, with no server."""

import asyncio
import atexit
import contextlib
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Hashable, Iterator, Mapping
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack

import uvloop

from crossbook.aggregator.book import Book
from crossbook.aggregator.consolidation import DEPTH_DEFAULT
from crossbook.aggregator.instrument import BookTopic, Instrument
from crossbook.aggregator.numbers import Number
from crossbook.aggregator.service import Aggregator, AggregatorSettings
from crossbook.aggregator.trades import BACKLOG_MAX, Trade, too_slow
from crossbook.feeds.settings import FeedSettings
from crossbook.rpc.generated import market_data_pb2 as v1
from crossbook.vwap import Span, VwapValue

# A replay pauses when it is this far ahead of the loop that reads it.
REPLAY_AHEAD_MAX = 256

type _Emit[T] = Callable[[T], None]


class Source(TypedDict, total=False):
    """Where the data comes from."""

    replay: str | PathLike[str]
    """A capture to play in place of the venues. With no names, all its markets are taken."""
    speed: float
    """The replay's pace: 1 is real time. By default it goes flat out."""
    aliases: Mapping[str, str]
    """Assets to treat as others, such as `{"USDT": "USD"}`."""
    ws_urls: Mapping[str, str]
    """By venue, a scheme, host and port to use in place of its own."""
    rest_urls: Mapping[str, str]
    feed_depth: int
    engine_token: str
    exit_on_error: bool


def books(
    *names: str,
    depth: int = DEPTH_DEFAULT,
    grouping: Number | None = None,
    **source: Unpack[Source],
) -> Updates[Book]:
    """The consolidated book of each instrument among `VENUE:SYMBOL` names, whenever it changes.

    A replay gives every change. Live, a slow loop skips to each instrument's newest book.
    """

    def follow(instrument: Instrument, emit: _Emit[Book]) -> None:
        topic = BookTopic(instrument, depth, (), grouping)

        def changed() -> None:
            if topic.refresh():
                emit(Book(v1.Book.FromString(topic.message())))

        instrument.on_book.append(changed)

    settings = AggregatorSettings(depth=depth, trades=False, aliases=source.pop("aliases", {}))
    return Updates(names, source, settings, follow, key=lambda book: book.instrument)


def trades(*names: str, **source: Unpack[Source]) -> Updates[Trade]:
    """Each trade of the `VENUE:SYMBOL` names, once. Live, a loop far behind gets TooSlowError."""

    def follow(instrument: Instrument, emit: _Emit[Trade]) -> None:
        instrument.tape.on_trade.append(emit)

    settings = AggregatorSettings(books=False, vwap=False, aliases=source.pop("aliases", {}))
    return Updates(names, source, settings, follow, key=None)


def vwaps(
    *names: str,
    window: int | str | timedelta = 200,
    per_venue: bool = False,
    **source: Unpack[Source],
) -> Updates[VwapValue]:
    """Each instrument's VWAP across venues, or each venue's own, whenever it changes.

    `window` is a number of trades or a time such as `"5m"`. Live, a slow loop skips to the newest.
    """

    def follow(instrument: Instrument, emit: _Emit[VwapValue]) -> None:
        instrument.on_vwap.append(
            lambda vwap: emit(vwap.value()) if (vwap.venue is not None) == per_venue else None
        )

    aliases = source.pop("aliases", {})
    settings = AggregatorSettings(books=False, window=Span.parse(window), aliases=aliases)
    return Updates(names, source, settings, follow, lambda v: (v.instrument, v.venue, v.symbol))


class Updates[T]:
    """Loop over it with `for` or `async for`. The feeds run from the loop's start to its end."""

    def __init__(
        self,
        names: tuple[str, ...],
        source: Mapping[str, Any],
        settings: AggregatorSettings,
        follow: Callable[[Instrument, _Emit[T]], None],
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
        follow: Callable[[Instrument, _Emit[T]], None],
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
