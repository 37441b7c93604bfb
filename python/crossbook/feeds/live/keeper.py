"""Bringing one book into step, and back again whenever it falls out."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Iterable

from crossbook.feeds.errors import FeedError, StatusError, UseWholeBooks
from crossbook.feeds.live.access import Access
from crossbook.feeds.market import Market
from crossbook.feeds.replies import take_snapshot
from crossbook.feeds.venues.base import Channels, Json, Request
from crossbook.runtime.backoff import Backoff

log = logging.getLogger(__name__)

HEALTHY_S = 3
"""Whatever has worked for this long is retried at once when it next fails."""
BLOCKS_MAX = 3
"""What has never worked is given up after this many refusals of the caller."""
_NO_SUCH_SERVICE = (404, 426)


class Keeper:
    """Gets a market's snapshots, for as long as its connection lasts."""

    def __init__(
        self,
        access: Access,
        market: Market,
        depth: int,
        send: Callable[[Iterable[Json]], Awaitable[None]],
    ) -> None:
        self._access, self._market, self._depth, self._send = access, market, depth, send
        self._book = market.book
        venue = access.venue
        self._request = venue.snapshot_request(market.symbol, depth) if access.has_rest else None
        self._refresh_s = venue.refresh_s if depth > venue.whole_book_depth else None
        self._woken = asyncio.Event()
        self._wants_refresh = False
        self._blocks = 0

    def wake(self, *, refresh: bool = False) -> None:
        """Look at the book again. With `refresh`, get a new snapshot even if it is live."""
        self._wants_refresh |= refresh
        self._woken.set()

    async def run(self) -> FeedError:
        """Return only when the venue has refused this book for good, with the reason."""
        backoff = Backoff(0.1, 60)
        is_new = True
        while True:
            try:
                await self._synchronise(is_new)
            except FeedError as error:
                self._consider_whole_books(error)
                if self._access.settings.exit_on_error:
                    raise
                if self._is_final(error):
                    return error
                log.warning("%s has no snapshot yet: %s", self._market.name, error)
            is_new = False
            since = time.monotonic()
            if not await self._until(self._needs_snapshot, self._refresh_s):
                self._wants_refresh = True
            if time.monotonic() - since >= HEALTHY_S:
                backoff.reset()
            await asyncio.sleep(backoff.next_s())

    async def _synchronise(self, is_new: bool) -> None:
        venue = self._access.venue
        refresh, self._wants_refresh = self._wants_refresh or self._book.runs_short, False
        if self._is_in_step() and not refresh:
            return
        if not is_new and (self._book.is_silent or not self._request):
            book = Channels(self._depth, trades=False)
            await self._send(venue.resubscribe(self._market.symbol, book))
        if self._request:
            await self._until(
                lambda: self._book.has_diffs or self._is_in_step(), venue.snapshot_wait_s
            )
            if refresh or not self._is_in_step():
                await self._fetch(self._request)
        elif not await self._until(self._is_in_step, self._access.settings.silence_s):
            raise FeedError(
                f"{venue.name} sent no book for {self._market.symbol}; check the symbol"
            )

    async def _fetch(self, request: Request) -> None:
        url, body, received_ns = await self._access.get(request)
        if not take_snapshot(self._access.venue, self._market, url, body, received_ns):
            log.info("a snapshot of %s does not join its stream", self._market.name)

    def _consider_whole_books(self, error: FeedError) -> None:
        """Do without REST if there seems to be none, and whole books cover the depth shown."""
        access, levels = self._access, self._access.venue.whole_book_depth
        is_absent = not isinstance(error, StatusError) or error.status in _NO_SUCH_SERVICE
        is_enough = access.settings.shown_depth <= levels < self._depth
        if is_absent and is_enough and not access.has_answered:
            raise UseWholeBooks(f"{error}; taking whole books of {levels} levels instead")

    def _is_final(self, error: FeedError) -> bool:
        if self._book.received_ns or not isinstance(error, StatusError):
            return False
        self._blocks += error.is_block
        return error.status in (400, 404) or self._blocks >= BLOCKS_MAX

    def _is_in_step(self) -> bool:
        return self._book.state == "live" or self._book.is_halted

    def _needs_snapshot(self) -> bool:
        return self._wants_refresh or self._book.runs_short or not self._is_in_step()

    async def _until(self, condition: Callable[[], bool], timeout_s: float | None) -> bool:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                while not condition():
                    self._woken.clear()
                    await self._woken.wait()
        return condition()
