"""Books and quotes from the caller's own data, against slow and obvious versions."""

import decimal
import math
import pickle
from collections import Counter
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossbook.aggregator.consolidation import ConsolidatedBook
from crossbook.matching import Side

prices = st.integers(1, 60).map(lambda ticks: Decimal(ticks) / 4)
sizes = st.sampled_from(
    [
        Decimal("1"),
        Decimal("2"),
        Decimal("0.5"),
        Decimal("0.000000000000000007"),
        Decimal("5950000000000"),
    ]
)
ladders = st.dictionaries(prices, sizes, max_size=12)
venue_books = st.dictionaries(st.sampled_from("dcba"), st.tuples(ladders, ladders), min_size=1)
seeded = settings(derandomize=True, deadline=None, max_examples=150)


def fill(books, fees=None):
    book = ConsolidatedBook("ETH/BTC", fees=fees)
    for venue, (bids, asks) in books.items():
        book.replace(venue, bids=bids.items(), asks=asks.items())
    return book


def obvious_side(books, is_ask, depth, step):
    totals = Counter()
    for venue, sides in books.items():
        for price, size in sides[is_ask].items():
            rounded = step * (math.ceil if is_ask else math.floor)(price / step) if step else price
            totals[venue, rounded] += Fraction(size)
    rows = [(venue, price, size) for (venue, price), size in totals.items()]
    rows.sort(key=lambda row: (row[1] if is_ask else -row[1], -row[2], row[0]))
    shown = list(dict.fromkeys(price for _, price, _ in rows))[:depth]
    return [row for row in rows if row[1] in shown] if step else rows[:depth]


@seeded
@given(
    venue_books,
    st.integers(1, 20),
    st.sampled_from([None, Decimal("0.25"), Decimal("0.7"), Decimal("5")]),
)
def test_the_top_is_the_sorted_union(books, depth, step):
    top = fill(books).top(depth, grouping=step)
    assert top.bids == obvious_side(books, False, depth, step)
    assert top.asks == obvious_side(books, True, depth, step)
    bids, asks = (obvious_side(books, is_ask, 1, None) for is_ask in (False, True))
    assert top.spread == (asks[0][1] - bids[0][1] if bids and asks else None)
    assert top.crossed == (top.spread is not None and top.spread < 0)


@seeded
@given(
    venue_books,
    st.fixed_dictionaries(dict.fromkeys("abcd", st.sampled_from(["0", "0.001", "0.2"]))),
    st.booleans(),
    st.booleans(),
    st.sampled_from(["0.3", "7", "41.5", "1e14"]),
)
def test_a_quote_takes_the_levels_that_are_best_after_fees(books, fees, buy, is_total, amount):
    sign = 1 if buy else -1
    levels = [
        (Fraction(price) * (1 + sign * Fraction(fees[venue])), Fraction(size))
        for venue, sides in books.items()
        for price, size in sides[buy].items()
    ]
    left, quantity, total = Fraction(amount), 0, 0
    for price, size in sorted(levels, reverse=not buy):
        taken = min(size, left / price if is_total else left)
        left -= taken * price if is_total else taken
        taken = Fraction((math.floor if buy else math.ceil)(taken * 10**18), 10**18)
        quantity, total = quantity + taken, total + taken * price

    wanted = {"total" if is_total else "quantity": amount}
    quote = fill(books, fees).quote("buy" if buy else "sell", **wanted)

    assert (quote.quantity, quote.total, quote.filled) == (quantity, total, left == 0)
    assert sum(Fraction(leg.quantity) for leg in quote.legs) == quantity


@pytest.fixture
def book():
    book = ConsolidatedBook("BTC/USD", fees={"Kraken": "0.02"})
    book.replace("kraken", bids=[(99, 1)], asks=[("100", "1"), ("103", "5")])
    book.replace("Bitstamp", bids=[(98.5, 0.1)], asks=[(Decimal("101"), 1)])
    return book


def test_a_quote_shows_its_split_fees_and_slippage(book):
    quote = book.quote(Side.BUY, "1.5")
    assert [(leg.venue, leg.quantity, leg.worst_price, leg.fee_unset) for leg in quote.legs] == [
        ("bitstamp", 1, 101, True),
        ("kraken", Decimal("0.5"), 100, False),
    ]
    assert (quote.notional, quote.fee, quote.total, quote.best_price) == (151, 1, 152, 100)
    assert str(quote.average_price) == "100.6666666666666666666666667"
    assert str(quote.effective_price) == "101.3333333333333333333333333"
    assert str(quote.slippage_bps) == "66.66666666666666666666666667"
    assert quote.warnings == ["no taker fee is set for bitstamp, so 0 was used"]


def test_a_quote_says_when_the_depth_is_not_enough(book):
    book.invalidate("bitstamp")
    quote = book.quote("sell", 2)
    assert not quote.filled
    assert quote.warnings == [
        "the known depth is not enough: only 1 can be sold, for 97.02",
        "bitstamp is stale, and was left out",
    ]
    book.invalidate("kraken")
    assert book.quote("sell", 2).average_price is None


def test_the_callers_decimal_context_changes_nothing(book):
    expected = book.quote("buy", total="333.33")
    with decimal.localcontext(prec=2):
        assert book.quote("buy", total="333.33") == expected


def test_updates_filters_and_staleness(book):
    book.update("KRAKEN", bids=[(99, 0), (102, 2)])
    assert book.top().crossed
    assert book.top(venues=["bitstamp"]).best_bid == ("bitstamp", Decimal("98.5"), Decimal("0.1"))
    book.invalidate("kraken")
    top = pickle.loads(pickle.dumps(book.top()))
    assert [(feed.venue, feed.state) for feed in top.feeds] == [
        ("bitstamp", "live"),
        ("kraken", "stale"),
    ]
    assert repr(top) == "<Book BTC/USD: bid 0.1 at 98.5 on bitstamp, ask 1 at 101 on bitstamp>"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda book: book.replace("okx", bids=[("1,5", 1)]), "not a decimal"),
        (lambda book: book.update("kraken", bids=[(1, 1)], asks=[(math.nan, 1)]), "not a decimal"),
        (lambda book: book.update("kraken", bids=[(1, -1)]), "negative"),
        (lambda book: book.update("okx", bids=[(1, 1)]), r"call replace\(\) first"),
        (lambda book: book.top(0), "depth must be"),
        (lambda book: book.top(grouping=0), "not above zero"),
        (lambda book: book.top(venues=["okx"]), "choose from bitstamp, kraken"),
        (lambda book: book.quote("hold", 1), "buy or sell"),
        (lambda book: book.quote("buy", 1, total=1), "either"),
        (lambda book: book.quote("buy", "1e-19"), "out of range"),
        (lambda book: book.quote("buy", 1, fees={"kraken": 1}), "below 1"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(book, mistake, message):
    before = book.top()
    with pytest.raises((ValueError, LookupError), match=message):
        mistake(book)
    after = book.top()
    assert (after.bids, after.asks, after.feeds) == (before.bids, before.asks, before.feeds)
