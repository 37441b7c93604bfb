"""From what a user types to a venue's own symbol and its instrument."""

import difflib
import re
from collections.abc import Iterable

from crossbook.feeds.errors import FeedError
from crossbook.feeds.market import Market
from crossbook.feeds.venues import venue_named
from crossbook.feeds.venues.base import Listing, Venue

_ASSET = r"[^\W_][\w.]{0,39}?"
_PAIR = re.compile(rf"({_ASSET})\s*[-/_]\s*({_ASSET})")


def parse_name(name: str) -> tuple[Venue, str]:
    """The venue and the symbol in `VENUE:SYMBOL`."""
    venue, _, symbol = name.partition(":")
    if not symbol.strip():
        raise FeedError(f"write {name!r} as VENUE:SYMBOL, such as binance:ETH/BTC")
    return venue_named(venue), symbol.strip()


def market_of(venue: Venue, symbol: str, instrument: str) -> Market:
    """A market with no book or listeners yet."""
    return Market(venue.name, symbol, instrument, venue.contiguous_ids)


def split(venue: Venue, symbol: str) -> Listing | None:
    """What a symbol must mean, judging by its text alone."""
    if pair := _PAIR.fullmatch(symbol):
        spelled = venue.spell(pair[1], pair[2])
        base, quote = spelled.split(venue.separator) if venue.separator else pair.groups()
        return Listing(spelled, base, quote)
    text = symbol.upper()
    pairs = [(text.removesuffix(quote), quote) for quote in venue.quotes if text.endswith(quote)]
    if len(pairs) == 1 and re.fullmatch(_ASSET, pairs[0][0]):
        return Listing(venue.cased(symbol), *pairs[0])
    return None


def guess(venue: Venue, symbol: str) -> Listing:
    """The listing for a symbol when the venue's own list cannot be had."""
    if listing := split(venue, symbol):
        return listing
    raise FeedError(
        f"cannot split {symbol!r} into base and quote without {venue.name}'s instrument list;"
        " write it like ETH/BTC"
    )


class Catalogue:
    """A venue's instrument list."""

    def __init__(self, venue: Venue, listings: Iterable[Listing] = ()) -> None:
        self._venue = venue
        self._by_key: dict[str, list[Listing]] = {}
        self.add(listings)

    def add(self, listings: Iterable[Listing]) -> None:
        """Take in more of the list."""
        for listing in listings:
            alike = self._by_key.setdefault(self._venue.key(listing.symbol), [])
            if all(listing.symbol != known.symbol for known in alike):
                alike.append(listing)

    def find(self, symbol: str) -> Listing | None:
        """The listing that `symbol` names, in any spelling."""
        alike = self._by_key.get(self._venue.key(symbol), [])
        if exact := [listing for listing in alike if listing.symbol.upper() == symbol.upper()]:
            return exact[0]
        if _PAIR.fullmatch(symbol):
            # A/BC and AB/C differ only in where they are split.
            instrument = guess(self._venue, symbol).instrument
            alike = [listing for listing in alike if listing.instrument == instrument]
        return alike[0] if len(alike) == 1 else None

    def require(self, symbol: str) -> Listing:
        """The listing that `symbol` names, which must be trading."""
        name = self._venue.name
        if listing := self.find(symbol):
            if listing.trading:
                return listing
            raise FeedError(f"{name} lists {listing.symbol} but is not trading it; choose another")
        advice = " or ".join(self._near_misses(symbol))
        advice = f"did you mean {advice}?" if advice else "check it against the venue's markets"
        raise FeedError(f"{name} has no symbol {symbol!r}; {advice}")

    def _near_misses(self, symbol: str) -> list[str]:
        trading = {key: alike[0] for key, alike in self._by_key.items() if alike[0].trading}
        key = self._venue.key(symbol)
        jumbled = [other for other in trading if sorted(other) == sorted(key)]
        close = jumbled[:1] + difflib.get_close_matches(key, trading, n=3, cutoff=0.7)
        return [trading[key].symbol for key in dict.fromkeys(close)][:3]
