"""A consolidated book at one moment."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from crossbook.rpc.generated import market_data_pb2 as v1


class Level(NamedTuple):
    """One venue's size at one price."""

    venue: str
    price: Decimal
    size: Decimal


class FeedStatus(NamedTuple):
    """How far one venue's book can be trusted."""

    venue: str
    symbol: str
    state: str
    """`syncing`, `live` or `stale`. Only live books are consolidated."""
    complete: bool
    """False if the venue may have unknown levels at the prices shown."""
    venue_time_ns: int | None
    receive_time_ns: int | None


def state_name(feed: v1.Feed) -> str:
    """`syncing`, `live` or `stale`."""
    return v1.FeedState.Name(feed.state).removeprefix("FEED_STATE_").lower()


@dataclass(frozen=True, repr=False)
class Book:
    """A consolidated book at one moment. Its decimals are made only when they are asked for."""

    message: v1.Book
    """The same as gRPC's `crossbook.v1.Book`."""

    @property
    def instrument(self) -> str:
        """Such as `ETH/BTC`."""
        return self.message.instrument

    @property
    def sequence(self) -> int:
        """The number of updates from the instrument's venues so far."""
        return self.message.sequence

    @property
    def time_ns(self) -> int:
        """When the book was made. In a replay, by the capture's clock."""
        return self.message.time_ns

    @property
    def bids(self) -> list[Level]:
        """Highest price first. At one price the larger size is first, then the venue's name."""
        return _levels(self.message.bids)

    @property
    def asks(self) -> list[Level]:
        """Lowest price first."""
        return _levels(self.message.asks)

    @property
    def best_bid(self) -> Level | None:
        """The first of `bids`."""
        return next(iter(_levels(self.message.bids[:1])), None)

    @property
    def best_ask(self) -> Level | None:
        """The first of `asks`."""
        return next(iter(_levels(self.message.asks[:1])), None)

    @property
    def spread(self) -> Decimal | None:
        """Best ask minus best bid, before grouping. None when a side is empty."""
        return Decimal(self.message.spread) if self.message.spread else None

    @property
    def crossed(self) -> bool:
        """Whether the best bid is above the best ask."""
        return self.message.crossed

    @property
    def feeds(self) -> list[FeedStatus]:
        """One for each venue's book, live or not."""
        return [
            FeedStatus(
                feed.venue,
                feed.symbol,
                state_name(feed),
                feed.complete,
                feed.venue_time_ns or None,
                feed.receive_time_ns or None,
            )
            for feed in self.message.feeds
        ]

    def __repr__(self) -> str:
        bid, ask = (
            f"{side[0].size} at {side[0].price} on {side[0].venue}" if side else "none"
            for side in (self.message.bids, self.message.asks)
        )
        return f"<Book {self.instrument}: bid {bid}, ask {ask}>"


def _levels(rows: Iterable[v1.Level]) -> list[Level]:
    return [Level(row.venue, Decimal(row.price), Decimal(row.size)) for row in rows]
