"""What the runner needs to know about a venue."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

from crossbook._core.feeds import to_units
from crossbook.feeds.limits import Rate
from crossbook.feeds.market import Trade

type Json = Any
type Action = Literal["subscribe", "unsubscribe"]

MILLISECOND_NS = 10**6
SECOND_NS = 10**9
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Channels(NamedTuple):
    """What a connection carries for each of its symbols."""

    depth: int
    """The levels a side of its book, or 0 for no book."""
    trades: bool

    def named(self, book: str, trades: str) -> list[str]:
        """Those that are wanted, given a venue's names for the two."""
        return [name for name, wanted in ((book, self.depth), (trades, self.trades)) if wanted]


class Listing(NamedTuple):
    """A row of a venue's instrument list."""

    symbol: str
    base: str
    quote: str
    trading: bool = True

    @property
    def instrument(self) -> str:
        """`BASE/QUOTE`."""
        return f"{self.base}/{self.quote}".upper()


class Request(NamedTuple):
    """A GET, and what it costs against the venue's limit."""

    path: str
    weight: float = 1


class Venue(ABC):
    """Addresses, symbols, limits and requests. The core's decoder of this name reads frames."""

    name: str
    ws_origin: str
    rest_origin: str
    self_hosted = False
    """Whether it is the user's own server, with one address for both, and perhaps a token."""
    instruments_request: Request

    separator = ""
    """What stands between base and quote in a symbol."""
    quotes: Sequence[str] = ()
    """With no separator, the usual quote assets: they split a symbol when no list can be had."""
    contiguous_ids = False
    trades_apart = False
    """Whether trades and books need connections of their own."""
    symbols_per_connection: int

    connect_rate: Rate
    send_rate: Rate
    """For subscriptions on one connection."""
    rest_rate: Rate
    ping: str | None = None
    """The text of a ping. None sends a WebSocket ping frame."""
    ping_interval_min_s = 0.0
    sends_heartbeats = False
    """Whether it is never pinged, since a pong would hide that its heartbeats have stopped."""
    unknown_symbol: re.Pattern[bytes] | None = None
    """Matches the error that refuses a symbol for good."""

    book_frame: bytes
    """Is in every frame that changes a book."""
    shows_loss = True
    """Whether a lost book update shows in the next one."""
    vouches_for_books = False
    """Whether its heartbeat promises that every book is up to date, so that none has a deadline."""
    whole_book_depth = 0
    """Where diffs need a REST snapshot, the deepest channel that sends whole books instead."""
    snapshot_url: re.Pattern[str] | None = None
    """Matches a request for a book. Its group is `symbol`."""
    snapshot_wait_s = 0.0
    """How long to wait for the stream's first diff before asking for a snapshot anyway."""
    refresh_s: float | None = None
    """How often diffs get a new snapshot with no sign of a fault."""
    history_url: re.Pattern[str] | None = None
    """Matches a request for past trades. Its group is `symbol`."""

    def spell(self, base: str, quote: str) -> str:
        """The venue's symbol for a pair."""
        return self.cased(base + self.separator + quote)

    def cased(self, symbol: str) -> str:
        """A symbol in the venue's letter case."""
        return symbol.upper()

    def key(self, symbol: str) -> str:
        """The same for every way to write a symbol."""
        return re.sub(r"[-/_\s]", "", symbol).upper()

    @abstractmethod
    def listings(self, reply: Json) -> Iterable[Listing]:
        """The spot markets in the reply to `instruments_request`."""

    @abstractmethod
    def address(self, symbols: Sequence[str], channels: Channels) -> str:
        """The WebSocket URL."""

    @abstractmethod
    def messages(
        self, action: Action, symbols: Sequence[str], channels: Channels
    ) -> Iterable[Json]:
        """The messages that start or stop these symbols' channels on an open connection."""

    def subscribe(self, symbols: Sequence[str], channels: Channels) -> Iterable[Json]:
        """The messages to send on a new connection."""
        return self.messages("subscribe", symbols, channels)

    def resubscribe(self, symbol: str, channels: Channels) -> Iterable[Json]:
        """The messages that start one symbol's channels afresh."""
        yield from self.messages("unsubscribe", [symbol], channels)
        yield from self.messages("subscribe", [symbol], channels)

    def snapshot_request(self, symbol: str, depth: int) -> Request | None:
        """The request for a book, or None if the stream brings it."""
        return None

    def snapshot_depth(self, url: str) -> int | None:
        """The most levels a side in the reply to a request for a book, or None for all."""
        return None

    @abstractmethod
    def history_request(self, symbol: str, before_id: int | None, count: int) -> Request:
        """The request for about `count` trades just before `before_id`, or else the latest."""

    @abstractmethod
    def trades(self, reply: Json) -> Iterable[Trade]:
        """The trades in the reply to `history_request`, whose fractions are left as text."""


def trade(id: str | int, price: str, size: str, time_ns: int, taker_bought: bool) -> Trade:
    """A trade from a REST reply's own text."""
    return Trade(int(id), to_units(str(price)), to_units(str(size)), time_ns, taker_bought)


def rfc3339_ns(text: str) -> int:
    """A time to the microsecond, in nanoseconds since the epoch."""
    return (datetime.fromisoformat(text) - _EPOCH) // timedelta(microseconds=1) * 1000


def offered(depth: int, depths: Sequence[int]) -> int:
    """The least of `depths` that covers `depth`, or else the greatest."""
    return next((choice for choice in depths if choice >= depth), depths[-1])
