import pytest

from crossbook.feeds.errors import FeedError
from crossbook.feeds.runner import open_feeds
from crossbook.feeds.symbols import Catalogue, guess, parse_name
from crossbook.feeds.venues.base import Listing
from crossbook.simulation import Simulator
from tests.feeds.rig import settings_for

SPELLINGS = {
    "binance": "ETHBTC",
    "bitstamp": "ethbtc",
    "bybit": "ETHBTC",
    "coinbase": "ETH-BTC",
    "kraken": "ETH/BTC",
    "okx": "ETH-BTC",
}


@pytest.mark.parametrize(("venue", "symbol"), SPELLINGS.items())
async def test_every_spelling_names_one_market_and_a_near_miss_gets_a_suggestion(venue, symbol):
    async with Simulator([f"{venue}:ETH/BTC", f"{venue}:SOL/USD"], levels=10, history=0) as venues:
        names = [f"{venue.title()}:{typed}" for typed in ("ETH/BTC", "eth-btc", "EthBtc", symbol)]
        [market] = (await open_feeds(names, settings_for(venues))).markets
        assert (market.venue, market.symbol, market.instrument) == (venue, symbol, "ETH/BTC")
        for typed in ("ethbtx", "BTC/ETH"):
            with pytest.raises(FeedError, match=rf"no symbol '{typed}'; did you mean {symbol}\?"):
                await open_feeds([f"{venue}:{typed}"], settings_for(venues))


@pytest.mark.parametrize(
    ("name", "symbol", "instrument"),
    [
        ("binance:ethbtc", "ETHBTC", "ETH/BTC"),
        ("binance:abc/xyz", "ABCXYZ", "ABC/XYZ"),
        ("bitstamp:USDTUSD", "usdtusd", "USDT/USD"),
        ("kraken:xbt-usd", "BTC/USD", "BTC/USD"),
        ("okx:1inch/usdt", "1INCH-USDT", "1INCH/USDT"),
    ],
)
def test_with_no_list_a_symbol_is_split_by_its_text(name, symbol, instrument):
    listing = guess(*parse_name(name))
    assert (listing.symbol, listing.instrument) == (symbol, instrument)


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("binance:abcxyz", "write it like ETH/BTC"),
        ("binance:usdtusd", "write it like ETH/BTC"),
        ("binance:a/b&c=d", "write it like ETH/BTC"),
        ("okx:ethbtc", "write it like ETH/BTC"),
        ("ethbtc", "as VENUE:SYMBOL"),
        ("binanse:ethbtc", "unknown venue 'binanse'; choose from binance, "),
    ],
)
def test_a_name_that_is_unclear_is_refused(name, problem):
    with pytest.raises(FeedError, match=problem):
        guess(*parse_name(name))


def test_a_market_that_is_not_trading_is_refused():
    venue, symbol = parse_name("coinbase:btc/usdc")
    with pytest.raises(FeedError, match="lists BTC-USDC but is not trading it"):
        Catalogue(venue, [Listing("BTC-USDC", "BTC", "USDC", trading=False)]).require(symbol)


def test_symbols_that_differ_only_in_their_split_stay_apart():
    venue, _ = parse_name("okx:x")
    catalogue = Catalogue(venue, [Listing("A-BC", "A", "BC"), Listing("AB-C", "AB", "C")])
    assert (catalogue.find("ab/c").symbol, catalogue.find("abc")) == ("AB-C", None)
