"""The aggregator: feeds in, instruments out. It has no server of its own."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from crossbook.aggregator.aliases import Aliases, lookalike_alias
from crossbook.aggregator.consolidation import DEPTH_DEFAULT
from crossbook.aggregator.errors import NotServedError, RequestError
from crossbook.aggregator.instrument import Instrument
from crossbook.aggregator.numbers import Number
from crossbook.feeds.market import Market
from crossbook.feeds.runner import open_feeds
from crossbook.feeds.settings import FeedSettings
from crossbook.feeds.source import Feeds
from crossbook.runtime.service import background
from crossbook.vwap.backfill import backfill
from crossbook.vwap.span import DEFAULT_SPAN, Span

NAMES_SHOWN_MAX = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class AggregatorSettings:
    """What to make of the feeds."""

    depth: int = DEPTH_DEFAULT
    """The rows a side for clients that name no depth."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Assets to treat as others, such as `{"USDT": "USD"}`."""
    fees: Mapping[str, Number] = field(default_factory=dict)
    """Taker fees by venue, as fractions."""
    window: Span = DEFAULT_SPAN
    books: bool = True
    trades: bool = True
    vwap: bool = True
    """Whether trades also fill VWAP windows, which costs REST requests."""


class Aggregator:
    """Any number of instruments, each consolidated across its venues."""

    def __init__(self, feeds: Feeds, settings: AggregatorSettings) -> None:
        self.feeds, self.settings = feeds, settings
        self.instruments: dict[str, Instrument] = {}
        """By name, in the order in which they were first named."""
        self._aliases = Aliases(settings.aliases)
        self._followers: list[Callable[[Instrument], object]] = []
        for market in feeds.markets:
            self._add(market)
        feeds.on_market.append(self._add)
        venues = {market.venue for market in feeds.markets}
        if venues and (unknown := {venue.lower() for venue in settings.fees} - venues):
            raise RequestError(f"there is a fee for {min(unknown)}, but no market; check its name")

    @classmethod
    async def open(
        cls, names: Sequence[str], feed_settings: FeedSettings, settings: AggregatorSettings
    ) -> Self:
        """Check `VENUE:SYMBOL` names. A replay with no names takes every market in its capture."""
        if not names and not feed_settings.replay:
            raise RequestError("name at least one market, such as binance:ETH/BTC")
        feed_settings = replace(feed_settings, shown_depth=settings.depth)
        feeds = await open_feeds(names, feed_settings, books=settings.books, trades=settings.trades)
        return cls(feeds, settings)

    async def run(self) -> None:
        """Follow the feeds until cancelled, or to the end of a replay."""
        parts = [part for each in self.instruments.values() for part in each.vwap.parts]
        async with background(*(backfill(self.feeds, part) for part in parts)):
            await self.feeds.run()

    def instrument(self, name: str = "") -> Instrument:
        """By a name such as `ETH/BTC`, `eth-btc` or `ethbtc`. With no name, the first."""
        if found := self.instruments.get(name) or self.instruments.get(self._aliases.apply(name)):
            return found
        for each in self.instruments.values():
            spellings = [each.name, *(market.instrument for market in each.markets)]
            if not name or name.upper() in (spelling.replace("/", "") for spelling in spellings):
                return each
        shown = ", ".join(list(self.instruments)[:NAMES_SHOWN_MAX]) or "none yet"
        more = ", …" * (len(self.instruments) > NAMES_SHOWN_MAX)
        raise NotServedError(f"there is no instrument {name!r}; there are {shown}{more}")

    def for_each_instrument(self, follower: Callable[[Instrument], object]) -> None:
        """Call `follower` with each instrument, and with any that a replay brings later."""
        self._followers.append(follower)
        for instrument in self.instruments.values():
            follower(instrument)

    def _add(self, market: Market) -> None:
        name = self._aliases.apply(market.instrument)
        instrument = self.instruments.get(name) or self._create(name)
        instrument.follow(market)
        if self.settings.trades and self.settings.vwap:
            instrument.follow_vwap(market)

    def _create(self, name: str) -> Instrument:
        for other in self.instruments:
            if alias := lookalike_alias(other, name):
                log.warning("%s and %s are two books; --alias %s merges them", other, name, alias)
        instrument = Instrument(name, self.settings.fees, self.settings.window, self.feeds.now_ns)
        self.instruments[name] = instrument
        self.feeds.on_tick.append(instrument.tick)
        for follower in self._followers:
            follower(instrument)
        return instrument
