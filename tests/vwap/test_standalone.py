import doctest
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone
from decimal import Context, Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossbook.vwap import Span, Vwap, standalone

amounts = st.decimals(min_value="1e-12", max_value="1e13", places=12)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.dictionaries(st.integers(0, 40), st.tuples(amounts, amounts), min_size=1),
    st.integers(1, 12),
    st.randoms(),
)
def test_any_order_and_any_repeats_give_a_recount_of_the_newest(trades, window, random):
    vwap, seen = Vwap(window), set()
    for trade_id in random.choices([*trades], k=40):
        vwap.add(*trades[trade_id], trade_id=trade_id)
        seen.add(trade_id)
        newest = [tuple(map(Fraction, trades[each])) for each in sorted(seen)[-window:]]
        notional, size = sum(p * s for p, s in newest), sum(s for _, s in newest)
        assert (vwap.count, vwap.sum_price_size, vwap.sum_size) == (len(newest), notional, size)
        assert vwap.value == Context(prec=28).divide(*(notional / size).as_integer_ratio())
        assert vwap.complete == (len(newest) == window)


def test_add_says_whether_the_trade_counted():
    vwap = Vwap(2)
    added = [vwap.add(100, 1, trade_id=trade_id) for trade_id in (5, 5, 3, 2, 4, 3, 6)]
    assert added == [True, False, True, False, True, False, True]


def test_a_huge_trade_leaves_no_residue():
    vwap = Vwap(1)
    vwap.add("9999999999.99999999999", "5950000000000")
    vwap.add("0.00000000001", "1e-8")
    assert (vwap.value, vwap.sum_price_size) == (Decimal("1e-11"), Decimal("1e-19"))


def test_a_time_window_empties_to_no_value():
    start, vwap = datetime(2027, 1, 5, tzinfo=UTC), Vwap(timedelta(minutes=5))
    assert vwap.value is None
    vwap.add(100, 1, time=start)
    vwap.add(104, 1, time=start + timedelta(minutes=2))
    vwap.add(102, 2, time=start + timedelta(minutes=1))
    assert (vwap.value, vwap.complete) == (102, False)
    vwap.advance(start + timedelta(minutes=6))
    assert (vwap.value, vwap.complete) == (104, True)
    assert not vwap.add(1, 1, time=start + timedelta(minutes=1))
    vwap.advance(start.astimezone(timezone(timedelta(hours=9))) + timedelta(minutes=7))
    assert (vwap.value, vwap.count, vwap.sum_size) == (None, 0, 0)


def test_trades_at_one_time_are_distinct_and_floats_count_as_printed():
    vwap = Vwap("1s")
    for price in (0.1, 0.2):
        vwap.add(price, 1.2345678901234567e-05, time_ns=7)
    assert vwap.value == Decimal("0.15")


@pytest.mark.parametrize(
    ("price", "size", "extra", "complaint"),
    [
        ("1,5", 1, {}, "price must be a number"),
        (float("nan"), 1, {}, "price must be a number"),
        (None, 1, {}, "price must be a number"),
        (1, "1e999999999", {}, "size must be a number below"),
        (1, "1e-41", {}, "more than 40 decimal places"),
        (1, "1e-999999999", {}, "more than 40 decimal places"),
        (1, 0, {}, "size must be above 0"),
        (1, 1, {"trade_id": 3}, "ordered by arrival"),
        (1, 1, {"time": 1700000000}, "a datetime"),
    ],
)
def test_a_bad_trade_is_refused_and_changes_nothing(price, size, extra, complaint):
    vwap = Vwap()
    vwap.add(7, 2)
    with pytest.raises(ValueError, match=complaint):
        vwap.add(price, size, **extra)
    assert repr(vwap) == "<Vwap window=200 count=1 value=7>"


def test_a_time_window_needs_times():
    with pytest.raises(ValueError, match="needs each trade's time"):
        Vwap("5m").add(1, 1)


@pytest.mark.parametrize(
    ("given", "spelled"),
    [(200, "200"), (" 1 ", "1"), ("300S", "5m"), ("1500ms", "1500ms"), (timedelta(days=2), "2d")],
)
def test_equal_spans_have_one_spelling(given, spelled):
    assert str(Span.parse(given)) == spelled


@pytest.mark.parametrize("window", [0, -1, 2_000_001, 1.5, True, "", "0s", "5x", timedelta(0)])
def test_a_bad_window_gets_advice(window):
    with pytest.raises(ValueError, match="is not a window; give 1 to 2,000,000 trades"):
        Vwap(window)


def test_the_docstring_is_true():
    assert doctest.testmod(standalone)[:2] == (0, 3)


def test_importing_loads_no_server_library():
    code = "import sys, crossbook.vwap; print({'redis', 'websockets', 'uvloop'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
