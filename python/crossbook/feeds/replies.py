"""Applying a venue's REST replies to its markets, live or in a replay."""

import contextlib
import json
import logging
from collections.abc import Callable, Iterable

from crossbook.feeds.errors import FeedError, excerpt
from crossbook.feeds.market import Market, Trade
from crossbook.feeds.stream import announce
from crossbook.feeds.venues.base import Json, Venue

log = logging.getLogger(__name__)


def take_snapshot(venue: Venue, market: Market, url: str, body: bytes, received_ns: int) -> bool:
    """Join a REST snapshot to a market's book. False if it cannot be used."""
    try:
        used = market.book.restore(venue.name, body, venue.snapshot_depth(url), received_ns)
    except ValueError as error:
        log.warning("%s sent a bad snapshot (%s): %s", venue.name, error, excerpt(body))
        return False
    if used:
        announce(market)
    return used


def take_history(venue: Venue, market: Market, body: bytes, before_id: int | None) -> list[Trade]:
    """Hand a REST page of trades to a market's listeners, and return those before `before_id`."""
    trades = sorted(read_reply(venue, venue.trades, body))
    if trades:
        for tell in market.on_history:
            tell(trades)
    return [trade for trade in trades if before_id is None or trade.id < before_id]


def read_reply[T](venue: Venue, rows: Callable[[Json], Iterable[T]], body: bytes) -> list[T]:
    """The rows of a REST reply. No number in it passes through a float."""
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return list(rows(json.loads(body, parse_float=str)))
    raise FeedError(f"{venue.name} sent an unexpected reply: {excerpt(body)}")
