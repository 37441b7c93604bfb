"""Keeping some markets connected to their venue, through one socket after another."""

import asyncio
import itertools
import logging
import time
from collections.abc import Iterable
from typing import cast

from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus, WebSocketException

from crossbook.feeds import metrics
from crossbook.feeds.errors import FeedError, Renew, StatusError, UseWholeBooks
from crossbook.feeds.live.access import USER_AGENT, Access
from crossbook.feeds.live.keeper import BLOCKS_MAX, HEALTHY_S
from crossbook.feeds.live.session import Session
from crossbook.feeds.live.socket import MESSAGE_BYTES_MAX, Socket
from crossbook.feeds.market import Market
from crossbook.feeds.stream import announce
from crossbook.feeds.venues.base import Channels
from crossbook.runtime.backoff import Backoff

log = logging.getLogger(__name__)

_OPEN_TIMEOUT_S = 10
_numbers = itertools.count(1)


class Connection:
    """Markets that share a socket."""

    def __init__(self, access: Access, channels: Channels, markets: Iterable[Market]) -> None:
        self.session: Session | None = None
        self._access, self._channels = access, channels
        self._markets = list(markets)
        self._refusal: FeedError | None = None
        self._has_opened = False
        self._backoff = Backoff(0.25, 30)

    async def run(self) -> FeedError:
        """Return only when the venue has refused all of these markets for good, with the reason."""
        blocks, next_channels = 0, self._channels
        while self._markets:
            await self._access.connecting.take()
            # Whole books last for one connection, and then diffs are tried again.
            channels, next_channels = next_channels, self._channels
            try:
                await self._serve(channels)
            except UseWholeBooks as reason:
                log.warning("%s", reason)
                next_channels = channels._replace(depth=self._access.venue.whole_book_depth)
            except Renew as reason:
                log.info("%s", reason)
            except FeedError as error:
                if self._access.settings.exit_on_error:
                    raise
                blocks += isinstance(error, StatusError) and error.is_block
                if blocks >= BLOCKS_MAX and not self._has_opened:
                    for market in list(self._markets):
                        self._refuse(market, error)
                    break
                log.warning("%s; trying again", error)
                self._explain(error)
            metrics.RECONNECTS.labels(self._access.venue.name).inc()
            await asyncio.sleep(self._backoff.next_s())
        assert self._refusal
        return self._refusal

    async def _serve(self, channels: Channels) -> None:
        access, number = self._access, next(_numbers)
        symbols = [market.symbol for market in self._markets]
        url = access.socket_url(access.venue.address(symbols, channels))
        socket = await self._connect(url, number)
        self._has_opened, opened_s = True, time.monotonic()
        try:
            self.session = Session(
                access, socket, url, number, channels, self._markets, self._refuse
            )
            await self.session.run()
        finally:
            self.session = None
            socket.hang_up()
            if time.monotonic() - opened_s >= HEALTHY_S:
                self._backoff.reset()

    async def _connect(self, url: str, number: int) -> Socket:
        access, status = self._access, None
        name = access.venue.name
        try:
            socket = await connect(
                url,
                create_connection=Socket,
                additional_headers=access.headers,
                user_agent_header=USER_AGENT,
                open_timeout=_OPEN_TIMEOUT_S,
                ping_interval=None,
                compression=None,
                max_size=MESSAGE_BYTES_MAX,
            )
            return cast(Socket, socket)
        except InvalidStatus as refusal:
            status = refusal.response.status_code
            access.connecting.heed(
                status, next(iter(refusal.response.headers.get_all("Retry-After")), None)
            )
            error: FeedError = StatusError(name, url, status)
        except (OSError, WebSocketException) as failure:
            error = FeedError(f"cannot reach {name} at {url.partition('?')[0]}: {failure}")
        if access.recorder:
            access.recorder.write(
                time.time_ns(), name, "close", url, str(error).encode(), number, status
            )
        raise error

    def _explain(self, error: FeedError) -> None:
        """Let clients see why books that never had a connection are missing."""
        for market in self._markets:
            if self._channels.depth and market.book.state == "syncing":
                market.book.invalidate(str(error))
                announce(market)

    def _refuse(self, market: Market, error: FeedError) -> None:
        log.error("giving up on %s: %s", market.name, error)
        self._markets.remove(market)
        self._refusal = error
        if self._channels.depth:
            market.book.invalidate(str(error))
            announce(market)
