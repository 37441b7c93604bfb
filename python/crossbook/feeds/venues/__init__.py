"""The venues: a module each, holding what is particular to it and no I/O."""

from crossbook.feeds.errors import FeedError
from crossbook.feeds.venues.base import Venue
from crossbook.feeds.venues.binance import Binance
from crossbook.feeds.venues.bitstamp import Bitstamp
from crossbook.feeds.venues.bybit import Bybit
from crossbook.feeds.venues.coinbase import Coinbase
from crossbook.feeds.venues.crossbook import Crossbook
from crossbook.feeds.venues.kraken import Kraken
from crossbook.feeds.venues.okx import Okx

VENUES: dict[str, Venue] = {
    venue.name: venue
    for venue in (Binance(), Bitstamp(), Bybit(), Coinbase(), Crossbook(), Kraken(), Okx())
}


def venue_named(name: str) -> Venue:
    """The venue of this name, in any letter case."""
    if venue := VENUES.get(name.strip().lower()):
        return venue
    raise FeedError(f"unknown venue {name!r}; choose from {', '.join(VENUES)}")
