"""One WebSocket to a venue, from its opening to its end."""

import asyncio
import contextlib
import json
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from typing import override

from websockets.exceptions import ConnectionClosed

from crossbook.feeds import metrics
from crossbook.feeds.capture import STOPPED, Opening
from crossbook.feeds.errors import FeedError, Renew, excerpt
from crossbook.feeds.limits import Pacer
from crossbook.feeds.live.access import Access
from crossbook.feeds.live.keeper import Keeper
from crossbook.feeds.live.socket import Socket
from crossbook.feeds.live.trade_watch import TradeWatch
from crossbook.feeds.market import Market
from crossbook.feeds.stream import Stream
from crossbook.feeds.venues.base import Channels, Json, Listing
from crossbook.runtime.service import background, forever

log = logging.getLogger(__name__)

_STEP_S = 0.25


class Session(Stream):
    """Subscribes, pings, keeps the deadline for silence, and looks after each market."""

    def __init__(
        self,
        access: Access,
        socket: Socket,
        url: str,
        number: int,
        channels: Channels,
        markets: Sequence[Market],
        refuse: Callable[[Market, FeedError], object],
    ) -> None:
        """`refuse` hears of each market that the venue will never serve."""
        super().__init__(access.venue, url, channels, markets)
        self._access, self._socket, self._url, self._number = access, socket, url, number
        self._channels, self._refuse = channels, refuse
        self._sending = Pacer(access.venue.send_rate)
        self._keepers = {
            market: Keeper(access, market, channels.depth, self._send)
            for market in markets
            if channels.depth
        }
        self._record_opening(continued=False)

    async def run(self) -> None:
        """Raise `FeedError` or `Renew` when the connection ends."""
        try:
            self.open()
            recording = self._access.recorder is not None
            self._socket.start(self._record_and_feed if recording else self.feed, self._ponged)
            async with background(self._ping_and_listen(), self._subscribe()):
                await self._socket.ended
            raise FeedError(
                f"lost the connection to {self.venue.name} ({self._socket.why_ended()})"
            )
        except (FeedError, Renew) as error:
            self._socket.end()
            self.close(str(error))
            self._record("close", str(error).encode())
            raise
        except asyncio.CancelledError:
            self._socket.end()
            self._record("close", STOPPED)
            raise

    def restate(self) -> None:
        """Record all that a new capture file needs in order to be replayed by itself."""
        self._record_opening(continued=True)
        for keeper in self._keepers.values():
            keeper.wake(refresh=True)

    @override
    def check(self, now_ns: int) -> None:
        super().check(now_ns)
        for market, keeper in self._keepers.items():
            if market.book.runs_short:
                keeper.wake()

    @override
    def turned(self, market: Market) -> None:
        super().turned(market)
        if keeper := self._keepers.get(market):
            keeper.wake()

    @override
    def venue_complained(self, frame: bytes) -> None:
        error = FeedError(f"{self.venue.name} reports an error: {excerpt(frame)}")
        if self._access.settings.exit_on_error:
            raise error
        is_refusal = self.venue.unknown_symbol and self.venue.unknown_symbol.search(frame)
        if is_refusal and (refused := self.named_in(frame)):
            for market in refused:
                self._refuse(market, error)
            # The refusal may have voided the rest of the request too.
            raise Renew(error)
        super().venue_complained(frame)

    @override
    def venue_leaving(self) -> None:
        raise Renew(f"{self.venue.name} asked for a new connection")

    async def _subscribe(self) -> None:
        symbols = [market.symbol for market in self.markets.values()]
        await self._send(self.venue.subscribe(symbols, self._channels))
        watches = [
            TradeWatch(self._access, market, self._renew_trades).run()
            for market in self.markets.values()
            if self._channels.trades and self._access.has_rest
        ]
        async with background(*map(self._keep, self._keepers), *watches):
            await forever()

    async def _renew_trades(self, market: Market) -> None:
        log.warning("%s has traded, but its stream has not said so; subscribing again", market.name)
        self.await_trade(market)
        await self._send(self.venue.resubscribe(market.symbol, Channels(0, trades=True)))

    async def _keep(self, market: Market) -> None:
        error = await self._keepers[market].run()
        self._refuse(market, error)
        del self._keepers[market]
        if not self._keepers:
            raise Renew(error)

    async def _ping_and_listen(self) -> None:
        settings, socket = self._access.settings, self._socket
        # A ping must have time to be answered before the deadline, whatever its interval.
        interval_s = min(settings.ping_interval_s, settings.silence_s / 2)
        interval_s = max(interval_s, self.venue.ping_interval_min_s)
        step_s = min(_STEP_S, interval_s)
        heard_ns, quiet_s, ping_at = 0, 0.0, time.monotonic() + interval_s
        # Counting steps, not reading a clock, keeps a stall of this process from being blamed on
        # the venue.
        while quiet_s < settings.silence_s - step_s / 2:
            await asyncio.sleep(step_s)
            quiet_s = quiet_s + step_s if socket.heard_ns == heard_ns else 0.0
            heard_ns = socket.heard_ns
            metrics.FRAMES.labels(self.venue.name).inc(socket.messages)
            socket.messages = 0
            if not self.venue.sends_heartbeats and time.monotonic() >= ping_at - step_s / 2:
                ping_at = time.monotonic() + interval_s
                await self._write(self.venue.ping)
        raise FeedError(f"{self.venue.name} sent nothing for {settings.silence_s:g} s")

    async def _send(self, messages: Iterable[Json]) -> None:
        for message in messages:
            await self._sending.take()
            await self._write(json.dumps(message, separators=(",", ":")))

    async def _write(self, text: str | None) -> None:
        # `ended` reports a lost connection.
        with contextlib.suppress(ConnectionClosed):
            if text is None:
                await self._socket.ping()
            else:
                self._record("sent", text.encode())
                await self._socket.send(text)

    def _ponged(self, received_ns: int) -> None:
        self._record("pong", b"", received_ns)

    def _record_and_feed(self, frame: bytes, received_ns: int) -> None:
        self._record("ws", frame, received_ns)
        self.feed(frame, received_ns)

    def _record_opening(self, *, continued: bool) -> None:
        listings = [
            Listing(market.symbol, *market.instrument.partition("/")[::2])
            for market in self.markets.values()
        ]
        shown_depth = self._access.settings.shown_depth
        self._record("open", Opening(listings, self._channels, shown_depth, continued).encode())

    def _record(self, kind: str, data: bytes, t: int = 0) -> None:
        if recorder := self._access.recorder:
            recorder.write(
                t or time.time_ns(), self.venue.name, kind, self._url, data, self._number
            )
