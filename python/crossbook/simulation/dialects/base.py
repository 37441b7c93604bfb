"""What every dialect provides, and the spellings that several share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, ClassVar, NamedTuple

from crossbook.simulation.market import Market, TradeIds
from crossbook.simulation.market.book import Levels
from crossbook.simulation.session import Session

type Json = Any
type Query = Mapping[str, str]


class Reply(NamedTuple):
    """An answer to a REST call."""

    body: str
    status: int = 200
    headers: Mapping[str, str] = {}


NOT_FOUND = Reply('{"message":"NotFound"}', 404)


class Dialect(ABC):
    """One venue's protocol. The class answers REST calls, and an instance serves one connection."""

    trade_ids: ClassVar[TradeIds] = TradeIds()
    socket_paths: ClassVar[str] = "/"
    """A pattern for the paths that accept a WebSocket."""
    separator: ClassVar[str] = ""
    """What stands between base and quote in a symbol."""
    listing_paths: ClassVar[tuple[str, ...]]
    """The REST paths that list instruments, without a final slash."""

    def __init__(self, session: Session, markets: Mapping[str, Market]) -> None:
        self.session = session
        self.markets = markets
        """By the venue's own symbol."""

    @classmethod
    def symbol(cls, market: Market) -> str:
        """The venue's spelling of a market."""
        return market.base + cls.separator + market.quote

    @classmethod
    @abstractmethod
    def get(cls, markets: Mapping[str, Market], path: str, query: Query) -> Reply:
        """Answer a REST call. `path` has no final slash."""

    @staticmethod
    @abstractmethod
    def classify(message: Json, url: str) -> tuple[str, str] | None:
        """The symbol and topic of a recorded message, unless it is not market data."""

    @abstractmethod
    def answer(self, request: Json) -> None:
        """Act on a client's message. One of the wrong shape may raise."""

    @abstractmethod
    def complain(self, text: str) -> None:
        """Reply to a message that made no sense."""

    def receive(self, text: str) -> None:
        """Act on a client's text frame."""
        try:
            self.answer(json.loads(text))
        except ValueError, LookupError, TypeError, AttributeError:
            self.complain(text)

    def greet(self) -> None:  # noqa: B027
        """Begin the conversation."""

    def beat(self) -> None:  # noqa: B027
        """Send heartbeats and enforce deadlines. Called about once a second."""

    def request_reconnect(self) -> None:
        """Ask the client to reconnect. A venue with no words for that hangs up."""
        self.session.abort()

    def relay(self, topic: str, frame: str) -> str:
        """A recorded frame, as this connection should get it."""
        return frame

    def say(self, message: Json) -> None:
        """Send a message."""
        self.session.send(dumps(message))


def dumps(message: Json) -> str:
    """Compact JSON."""
    return json.dumps(message, separators=(",", ":"))


def reply(message: Json, status: int = 200) -> Reply:
    """A REST answer in JSON."""
    return Reply(dumps(message), status)


def padded(amount: Decimal, decimals: int = 8) -> str:
    """With trailing zeros to at least `decimals` places."""
    return f"{amount:.{max(decimals, -int(amount.as_tuple().exponent))}f}"


def trimmed(amount: Decimal) -> str:
    """Without trailing zeros."""
    return f"{amount.normalize():f}"


def rows(
    market: Market, levels: Levels, spell: Callable[[Decimal], str] = trimmed
) -> list[list[str]]:
    """Levels as `[price, size]` strings."""
    return [[spell(market.price(at)), spell(market.size(lots))] for at, lots in levels.items()]


def milliseconds(time_ns: int) -> int:
    """Since the epoch."""
    return time_ns // 1_000_000


def rfc3339(time_ns: int) -> str:
    """In UTC, to the microsecond."""
    moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=time_ns // 1000)
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def limit(query: Query, default: int, most: int, name: str = "limit") -> int:
    """The page size that a call asks for, within the venue's bounds."""
    return max(1, min(int(query.get(name, default)), most))


def newest[T](items: Iterable[T], count: int) -> list[T]:
    """The last `count` items, last first."""
    return [*items][: -count - 1 : -1]
