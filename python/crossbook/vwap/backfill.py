"""Asking a venue's REST history for the trades that a window lacks."""

import asyncio
import logging
import math
import time

from crossbook.feeds.errors import FeedError, StatusError
from crossbook.feeds.source import Feeds
from crossbook.runtime.backoff import Backoff
from crossbook.vwap import metrics
from crossbook.vwap.market import Gap, MarketVwap

POLL_S = 0.2
FRUITLESS_PAGES_MAX = 3
"""A venue's latest page can be a few seconds old, so one that does not help is asked for again."""
FAILURES_MAX = 10
NOT_OFFERED = (400, 401, 403, 404)
RETRY_FIRST_S, RETRY_CEILING_S = 2.0, 60.0

log = logging.getLogger(__name__)


async def backfill(feeds: Feeds, vwap: MarketVwap) -> None:
    """Fill the window at the start, and after every gap or reconnection, until cancelled."""
    labels = vwap.market.venue, vwap.market.symbol
    complete, gaps = metrics.COMPLETE.labels(*labels), metrics.GAPS.labels(*labels)
    # A capture brings its own pages, at the times when they were fetched.
    while not feeds.replaying:
        complete.set(vwap.complete)
        await asyncio.sleep(POLL_S)
        if vwap.gap():
            complete.set(False)
            gaps.inc()
        while gap := vwap.gap():
            await _pursue(feeds, vwap, gap)


async def _pursue(feeds: Feeds, vwap: MarketVwap, gap: Gap) -> None:
    """Return when `gap` is no longer the newest: it has shrunk, closed, or left the window."""
    backoff = Backoff(RETRY_FIRST_S, RETRY_CEILING_S)
    fruitless = failures = 0
    while vwap.gap() == gap:
        try:
            await _fetch(feeds, vwap, gap)
            fruitless += vwap.gap() == gap
        except FeedError as error:
            failures += 1
            log.warning("cannot fetch past trades of %s: %s", vwap.market.name, error)
        retry_at_s = time.monotonic() + backoff.next_s()
        if fruitless == FRUITLESS_PAGES_MAX or failures == FAILURES_MAX:
            log.warning(
                "the window of %s stays incomplete until new trades fill it", vwap.market.name
            )
            retry_at_s = math.inf
        while vwap.gap() == gap and time.monotonic() < retry_at_s:
            await asyncio.sleep(POLL_S)


async def _fetch(feeds: Feeds, vwap: MarketVwap, gap: Gap) -> None:
    try:
        await feeds.history(vwap.market, gap.before_id)
    except StatusError as error:
        if gap.before_id is None or error.status not in NOT_OFFERED:
            raise
        # Binance's market-data host has only the latest page, which fills most gaps.
        await feeds.history(vwap.market)
