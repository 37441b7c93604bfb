"""Telling a trade stream that has stopped from a market that is only quiet."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from crossbook.feeds.errors import FeedError, StatusError
from crossbook.feeds.live.access import Access
from crossbook.feeds.market import Market, Trade
from crossbook.feeds.replies import read_reply
from crossbook.runtime.backoff import Backoff

log = logging.getLogger(__name__)

QUIET_FIRST_S, QUIET_CEILING_S = 20.0, 300.0
"""How long a stream may bring no trade before the venue is asked. Each question doubles it."""
STREAM_LAG_S = 3.0
"""How far a working stream may be behind the venue's REST API, or its clock off ours."""


class TradeWatch:
    """Asks the venue for a quiet market's latest trade, and compares that with the stream's."""

    def __init__(
        self, access: Access, market: Market, on_stopped: Callable[[Market], Awaitable[None]]
    ) -> None:
        """Make it once the market's trades are subscribed to."""
        self._access, self._market, self._on_stopped = access, market, on_stopped
        self._subscribed_ns = time.time_ns()
        self._known_id: int | None = None
        self._has_traded = False

    async def run(self) -> None:
        """Watch until cancelled, or until the venue refuses this caller its REST API."""
        quiet = Backoff(QUIET_FIRST_S, QUIET_CEILING_S)
        self._market.on_trade.append(self._on_trade)
        try:
            while True:
                self._has_traded = False
                await asyncio.sleep(quiet.next_s())
                try:
                    if await self._has_stopped():
                        await self._on_stopped(self._market)
                except FeedError as error:
                    log.info("cannot check the quiet trades of %s: %s", self._market.name, error)
                    if isinstance(error, StatusError) and error.is_block:
                        return
                if self._has_traded:
                    quiet.reset()
        finally:
            self._market.on_trade.remove(self._on_trade)

    def _on_trade(self, trade_id: int, *_others: object) -> None:
        self._known_id, self._has_traded = trade_id, True

    async def _has_stopped(self) -> bool:
        if self._has_traded or not (latest := await self._latest_trade()):
            return False
        await asyncio.sleep(STREAM_LAG_S)
        if self._has_traded:
            return False
        known_id, self._known_id = self._known_id, max(latest.id, self._known_id or 0)
        if known_id is None:
            return latest.time_ns > self._subscribed_ns + STREAM_LAG_S * 1e9
        return latest.id > known_id

    async def _latest_trade(self) -> Trade | None:
        access, venue = self._access, self._access.venue
        await access.probing.take()
        request = venue.history_request(self._market.symbol, None, 1)
        _, body, _ = await access.get(request, recorded=False)
        return max(read_reply(venue, venue.trades, body), default=None)
