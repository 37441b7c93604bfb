"""Reading several venues' books of one instrument as one."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from enum import Enum

from crossbook._core.consolidation import View, check_fee
from crossbook.aggregator.book import Book
from crossbook.aggregator.errors import NotServedError, RequestError
from crossbook.aggregator.numbers import Number
from crossbook.aggregator.quote import Quote, make_quote
from crossbook.feeds.market import Market
from crossbook.rpc.generated import market_data_pb2 as v1

DEPTH_DEFAULT = 10
DEPTH_MAX = 5000

type Rows = Iterable[Sequence[Number]]


class Consolidation:
    """The books of one instrument, and the ways to read them together."""

    def __init__(self, name: str, fees: Mapping[str, Number], now_ns: Callable[[], int]) -> None:
        self.name = name
        self.markets: list[Market] = []
        """In the order of their venues' names."""
        self.sequence = 0
        """The number of updates so far."""
        self.now_ns = now_ns
        self._fees = _by_venue(fees)

    @property
    def venues(self) -> list[str]:
        """The names of the venues, live or not."""
        return sorted({market.venue for market in self.markets})

    def top(
        self,
        depth: int = DEPTH_DEFAULT,
        *,
        venues: Collection[str] = (),
        grouping: Number | None = None,
    ) -> Book:
        """The best `depth` rows a side of the live venues, or of those among `venues`.

        With a `grouping`, bids are rounded down to a multiple of it and asks up, each venue's
        sizes at one price are added, and `depth` counts prices.
        """
        view = self.view(depth, venues, grouping)
        view.refresh()
        return Book(v1.Book.FromString(view.message(self.sequence, self.now_ns())))

    def quote(
        self,
        side: str | Enum,
        quantity: Number | None = None,
        *,
        total: Number | None = None,
        venues: Collection[str] = (),
        fees: Mapping[str, Number] | None = None,
    ) -> Quote:
        """The cheapest way to `buy` or `sell` a `quantity`, or for a `total` after fees.

        `fees` are taker fees by venue, as fractions, in place of those given earlier.
        """
        direction = str(getattr(side, "name", side)).lower()
        if direction not in ("buy", "sell"):
            raise RequestError("the side must be buy or sell")
        amount = quantity if total is None else total
        if amount is None or (quantity is not None and total is not None):
            raise RequestError("give either a quantity or a total")
        rates = self._fees | _by_venue(fees or {})
        buy, is_total = direction == "buy", total is not None
        return make_quote(self.select(venues), rates, amount, buy=buy, is_total=is_total)

    def select(self, venues: Collection[str]) -> list[Market]:
        """The markets at `venues`, or all of them if none is named."""
        wanted = {venue.lower() for venue in ([venues] if isinstance(venues, str) else venues)}
        if wanted and (unknown := wanted.difference(self.venues)):
            raise NotServedError(
                f"{self.name} has no venue {min(unknown)!r}; choose from {', '.join(self.venues)}"
            )
        return [market for market in self.markets if not wanted or market.venue in wanted]

    def view(self, depth: int, venues: Collection[str], grouping: Number | None) -> View:
        """The core's consolidator for this shape of book."""
        if not 1 <= depth <= DEPTH_MAX:
            raise RequestError(f"the depth must be from 1 to {DEPTH_MAX}, not {depth}")
        sources = [(market.venue, market.symbol, market.book) for market in self.select(venues)]
        return View(self.name, sources, depth, None if grouping is None else str(grouping))

    def _include(self, market: Market) -> None:
        self.markets.append(market)
        self.markets.sort(key=lambda market: (market.venue, market.symbol))


class ConsolidatedBook(Consolidation):
    """One instrument's book across venues, made from your own data.

    Levels are (price, size) pairs in any order. Venues' names ignore letter case. A bad number
    raises ValueError and changes nothing.
    """

    def __init__(self, instrument: str, *, fees: Mapping[str, Number] | None = None) -> None:
        super().__init__(instrument, fees or {}, time.time_ns)

    def replace(self, venue: str, *, bids: Rows = (), asks: Rows = ()) -> None:
        """Set all of a venue's levels. The venue is then live."""
        known = venue.lower() in self.venues
        market = self.select([venue])[0] if known else Market(venue.lower(), self.name, self.name)
        market.book.replace(_texts(bids), _texts(asks), self.now_ns())
        if not known:
            self._include(market)
        self.sequence += 1

    def update(self, venue: str, *, bids: Rows = (), asks: Rows = ()) -> None:
        """Set the sizes of some of a live venue's levels. A size of 0 removes the level."""
        if venue.lower() not in self.venues or self.select([venue])[0].book.state != "live":
            raise RequestError(f"{venue} has no live book to update; call replace() first")
        self.select([venue])[0].book.update(_texts(bids), _texts(asks), self.now_ns())
        self.sequence += 1

    def invalidate(self, venue: str) -> None:
        """Mark a venue stale, which leaves it out until it is next replaced."""
        self.select([venue])[0].book.invalidate("invalidated by the caller")
        self.sequence += 1

    def __repr__(self) -> str:
        return f"<ConsolidatedBook {self.name} on {', '.join(self.venues) or 'no venues'}>"


def _by_venue(fees: Mapping[str, Number]) -> dict[str, Number]:
    for rate in fees.values():
        try:
            check_fee(str(rate))
        except ValueError as error:
            raise RequestError(str(error)) from error
    return {venue.lower(): rate for venue, rate in fees.items()}


def _texts(rows: Rows) -> list[tuple[str, str]]:
    return [(str(price), str(size)) for price, size in rows]
