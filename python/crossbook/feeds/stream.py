"""Applying a venue's frames to its markets. Live traffic and replays both come through here."""

import json
import logging
import re
from collections.abc import Callable, Iterable
from typing import Any, Self

from crossbook._core.feeds import Decoder
from crossbook.feeds import metrics
from crossbook.feeds.errors import excerpt
from crossbook.feeds.market import Market
from crossbook.feeds.venues import venue_named
from crossbook.feeds.venues.base import Channels, Venue

log = logging.getLogger(__name__)

_TRADE_FRAME = re.compile(b"trade|match", re.IGNORECASE)


class Stream:
    """The frames of one connection. `feed(frame, received_ns)` takes the next."""

    def __init__(
        self,
        venue: Venue,
        url: str,
        channels: Channels | None,
        markets: Iterable[Market],
        discover: Callable[[str], Market | None] = lambda symbol: None,
    ) -> None:
        """`channels` is None, and markets are discovered, where a capture does not name them."""
        self.venue = venue
        self.markets = {market.symbol.upper(): market for market in markets}
        self.heard_ns = 0
        self._has_books = bool(channels.depth) if channels else not venue.trades_apart
        self._has_trades = not channels or channels.trades
        self._discover = discover
        self._awaited: dict[Market, Callable[..., None]] = {}
        self.feed = Decoder(venue.name, url, self._find, self._notice).feed

    @classmethod
    def of(cls, venue: str, markets: Iterable[Market]) -> Self:
        """A stream of these markets' books and trades, for a caller who has the frames."""
        return cls(venue_named(venue), "", None, markets)

    def open(self) -> None:
        """Note that the subscriptions are made."""
        self._set_trades_live(self.markets.values(), True)

    def close(self, reason: str) -> None:
        """Note that the connection is gone, and with it all trust in its books."""
        self._invalidate(self.markets.values(), reason)
        self._set_trades_live(self.markets.values(), False)
        self._stop_awaiting(list(self._awaited))

    def check(self, now_ns: int) -> None:
        """Apply each book's deadlines."""
        self._stop_awaiting([market for market in self._awaited if market.trades_live])
        if self._has_books and not self.venue.vouches_for_books:
            for market in self.markets.values():
                if market.book.check(now_ns):
                    self.turned(market)

    def overlaps(self, markets: Iterable[Market], channels: Channels) -> bool:
        """Whether this carries any of these markets' channels."""
        shared = (self._has_books and channels.depth) or (self._has_trades and channels.trades)
        return bool(shared) and not set(self.markets.values()).isdisjoint(markets)

    def named_in(self, frame: bytes) -> list[Market]:
        """The markets whose symbols are in a frame."""
        # Every venue names the symbol near one end.
        text = (frame[:1024] + b" " + frame[-256:]).decode(errors="replace").replace("\\/", "/")
        return [
            market
            for symbol, market in self.markets.items()
            if re.search(rf"(?<![A-Z0-9-]){re.escape(symbol)}(?![A-Z0-9-])", text.upper())
        ]

    def turned(self, market: Market) -> None:
        """Act on a change in a book's state."""
        announce(market)

    def venue_complained(self, frame: bytes) -> None:
        """Act on an error message."""
        log.warning("%s reports an error: %s", self.venue.name, excerpt(frame))
        # It may have refused a subscription, whose silence would then pass for a quiet market.
        if self._has_trades:
            for market in self.named_in(frame) or self.markets.values():
                self.await_trade(market)

    def venue_leaving(self) -> None:
        """Act on a request to reconnect."""

    def await_trade(self, market: Market) -> None:
        """Count a market's trade stream as down until a trade shows that it is up."""
        self._set_trades_live([market], False)
        if market not in self._awaited:
            self._awaited[market] = lambda *_: self._set_trades_live([market], True)
            market.on_trade.insert(0, self._awaited[market])

    def _find(self, written: bytes) -> Market | None:
        try:
            symbol = json.loads(b'"%s"' % written)
        except ValueError:
            return None
        key = symbol.upper()
        if key not in self.markets and (market := self._discover(symbol)):
            self.markets[key] = market
            self._set_trades_live([market], True)
        return self.markets.get(key)

    def _notice(self, notice: str, subject: Any, frame: bytes) -> None:
        match notice:
            case "turned":
                self._has_books = True
                self.turned(subject)
            case "gap":
                self._invalidate(self.markets.values(), "a message on its connection was lost")
            case "error":
                self.venue_complained(frame)
            case "reconnect":
                self.venue_leaving()
            case "unreadable":
                log.warning(
                    "%s sent a bad frame (%s): %s", self.venue.name, subject, excerpt(frame)
                )
                self._doubt(frame)

    def _doubt(self, frame: bytes) -> None:
        """Distrust whatever an unreadable frame may have changed."""
        named = self.named_in(frame)
        suspects = named or list(self.markets.values())
        if self.venue.book_frame not in frame and _TRADE_FRAME.search(frame):
            self._set_trades_live(suspects, False)
            self._set_trades_live(suspects, True)
        elif not self.venue.shows_loss or (named and self.venue.book_frame in frame):
            self._invalidate(suspects, "an update could not be read")

    def _invalidate(self, markets: Iterable[Market], reason: str) -> None:
        if self._has_books:
            # All go stale before anyone is told, so no listener sees one of them still live.
            markets = list(markets)
            for market in markets:
                market.book.invalidate(reason)
            for market in markets:
                self.turned(market)

    def _stop_awaiting(self, markets: list[Market]) -> None:
        """Not from a listener: the list must not change while it is being called."""
        for market in markets:
            market.on_trade.remove(self._awaited.pop(market))

    def _set_trades_live(self, markets: Iterable[Market], live: bool) -> None:
        for market in markets:
            if self._has_trades and market.trades_live != live:
                market.trades_live = live
                for tell in market.on_trades_live:
                    tell(live)


def announce(market: Market) -> None:
    """Tell a market's listeners that its book may have changed state."""
    book = market.book
    if book.state != market.announced_state:
        market.announced_state = book.state
        metrics.BOOK_LIVE.labels(market.venue, market.symbol).set(book.state == "live")
        if book.state == "live":
            log.info("%s is live", market.name)
        else:
            metrics.BOOK_FAULTS.labels(market.venue, market.symbol).inc()
            log.warning("%s is stale: %s", market.name, book.reason)
    for tell in market.on_book:
        tell()
