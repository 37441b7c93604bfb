"""`OrderBook` as Python sees it. The rules themselves are proved in rust/core/tests/matching."""

import copy
import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossbook.errors import CrossbookError
from crossbook.matching import OrderBook, SelfTrade, Side, State, Status, TimeInForce

SAMPLE = Path(__file__).parents[1] / "samples" / "order-book-v1.pickle"


def busy_book():
    """A book that uses every field of the snapshot."""
    book = OrderBook(min_quantity=1, max_quantity=500, price_band_bps=2_000)
    book.limit(1, Side.SELL, 101, 9, display=4, owner=7, self_trade=SelfTrade.CANCEL_BOTH)
    book.limit(2, Side.SELL, 101, 5, owner=8, self_trade=SelfTrade.CANCEL_MAKER)
    book.limit(3, Side.BUY, 99, 6, post_only=True, expires_at=50)
    book.market(4, Side.BUY, 1)
    book.market(5, Side.BUY, 3, TimeInForce.FOK, stop_price=105, worst_price=110, spend_cap=400)
    book.limit(2**64 - 1, Side.SELL, 95, 2, stop_price=96)
    book.expire(10)
    book.set_state(State.AUCTION)
    return book


def test_orders_trade_at_the_makers_price():
    book = OrderBook()
    assert book.limit(1, Side.SELL, 101, 5).status is Status.RESTING
    report = book.limit(2, Side.BUY, 102, 3, time_in_force=TimeInForce.IOC)
    assert (report.status, report.filled, report.reason) == (Status.FILLED, 3, None)
    [fill] = report.fills
    assert (fill.maker_id, fill.taker_id, fill.price, fill.quantity) == (1, 2, 101, 3)
    assert book.market(3, Side.BUY, 1).fills == [(1, 3, 101, 1)]
    assert book.amend(1, quantity=7).status is Status.RESTING
    assert (book.order(1).quantity, book.best_ask, book.last_price) == (7, 101, 101)
    assert (book.cancel(1), book.cancel(1), book.best_ask) == (True, False, None)


def test_a_report_tells_of_all_that_the_order_set_off():
    book = OrderBook()
    book.limit(1, "sell", 100, 2)
    assert book.market(2, "sell", 5, stop_price=100).status is Status.PARKED
    assert book.amend(2, quantity=4).status is Status.PARKED
    report = book.limit(3, "buy", 100, 3)
    assert report.fills == [(1, 3, 100, 2), (3, 2, 100, 1)]
    assert (report.status, report.filled, report.triggered) == (Status.FILLED, 3, [2])
    assert report.closed == [(2, "unfilled", 3)]


def test_the_report_that_resting_orders_share_cannot_be_changed():
    book = OrderBook()
    book.limit(1, Side.BUY, 1, 1).fills.append("mine")
    assert book.limit(2, Side.BUY, 1, 1).fills == []


@pytest.mark.parametrize("amount", [0, -1, 2**63, 2**64 - 1, 2**200])
def test_an_amount_out_of_range_is_refused_by_name(amount):
    book = OrderBook()
    assert book.limit(1, Side.BUY, amount, 1).reason == "invalid_price"
    report = book.market(1, Side.BUY, amount)
    assert (report.status, report.reason) == (Status.REFUSED, "invalid_quantity")
    assert "quantity must be" in report.message
    assert len(book) == 0


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((1, Side.BUY, 1.5, 1), TypeError),
        ((1, Side.BUY, "1", 1), TypeError),
        ((1, Side.BUY, 1), TypeError),
        ((-1, Side.BUY, 1, 1), OverflowError),
        ((1, True, 1, 1), ValueError),
        ((1, TimeInForce.GTC, 1, 1), ValueError),
    ],
)
def test_an_argument_of_the_wrong_kind_raises(arguments, error):
    with pytest.raises(error):
        OrderBook().limit(*arguments)


def test_every_way_of_passing_arguments_gives_the_same_book():
    direct, general = OrderBook(), OrderBook()
    for order_id, side in [(0, Side.BUY), (2**63, Side.BUY), (2**64 - 1, Side.SELL)]:
        assert direct.limit(order_id, side, 2**40, 3) == general.limit(
            np.uint64(order_id), side.upper(), price=np.int64(2**40), quantity=3
        )
    assert direct.market(5, Side.SELL, 1) == general.market(5, "sell", quantity=1)
    assert direct.orders() == general.orders() != []
    assert direct.cancel(2**63) is general.cancel(order_id=2**63) is True
    assert list(inspect.signature(direct.cancel).parameters) == ["order_id"]
    with pytest.raises(TypeError):
        OrderBook.cancel(object(), 1)


def test_an_argument_that_calls_back_into_the_book_has_finished_before_the_order_runs():
    book = OrderBook()
    book.limit(1, Side.SELL, 5, 1)

    class Meddler:
        def __index__(self):
            book.cancel(1)
            return 5

    assert book.limit(2, Side.BUY, Meddler(), 1).fills == []
    assert [order.order_id for order in book.orders()] == [2]


def test_a_halted_book_does_not_pretend_that_an_order_is_gone():
    book = busy_book()
    book.set_state("halted")
    for cancel in (lambda: book.cancel(1), book.cancel_all):
        with pytest.raises(CrossbookError, match="halted"):
            cancel()


def test_filters_pick_by_owner_and_side():
    book = busy_book()
    assert [order.order_id for order in book.orders(side="buy")] == [3, 5]
    assert book.cancel_all(owner=8, side=Side.BUY) == []
    assert book.cancel_all(owner=8) == [2]
    assert (2 in book, 1 in book, "1" in book) == (False, True, False)


def test_an_open_order_shows_every_option():
    book = busy_book()
    assert book.order(1)[:8] == (1, "sell", 101, 8, 3, "gtc", 7, "cancel_both")
    assert (book.order(1).display, book.order(3).post_only) == (4, True)
    assert book.order(3).expires_at == book.next_expiry == 50
    stop = book.order(5)
    assert (stop.stop_price, stop.worst_price, stop.spend_cap) == (105, 110, 400)


def test_impossible_limits_raise():
    with pytest.raises(ValueError, match="minimum"):
        OrderBook(min_quantity=5, max_quantity=4)


@pytest.mark.parametrize(
    "duplicate",
    [
        copy.copy,
        copy.deepcopy,
        lambda book: pickle.loads(pickle.dumps(book)),
        lambda book: pickle.loads(pickle.dumps(book, 0)),
        lambda book: pickle.loads(SAMPLE.read_bytes()),
    ],
)
def test_a_copy_or_a_stored_pickle_is_the_same_book(duplicate):
    book = busy_book()
    twin = duplicate(book)
    assert (twin.orders(), twin.state, twin.price_band) == (book.orders(), "auction", (81, 121))
    assert twin.limit(9, "buy", 100, 501).reason == "above_max_quantity"
    assert twin.limit(9, "buy", 100, 1, expires_at=10).reason == "already_expired"
    assert twin.cancel(1)
    assert 1 in book


def test_results_can_be_pickled():
    book = busy_book()
    book.set_state("open")
    report = book.limit(9, "buy", 101, 20, "ioc")
    results = [report, book.limit(3, "buy", 99, 1), report.fills, book.orders(), Side.BUY]
    assert pickle.loads(pickle.dumps(results)) == results


def test_a_damaged_pickle_is_an_error():
    with pytest.raises(CrossbookError, match="damaged"):
        OrderBook().__setstate__(busy_book().__getstate__()[:-1])


ANYTHING = st.one_of(
    st.integers(0, 6),
    st.sampled_from([*Side, *TimeInForce, *SelfTrade, *State, None, 1.5, b"", "\ud800", [], True]),
    st.sampled_from([-1, 2**63 - 1, 2**63, 2**64 - 1, 2**64, 2**128, 100, 101]),
)
METHODS = [name for name, member in vars(OrderBook).items() if inspect.ismethoddescriptor(member)]


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_no_argument_raises_a_panic(data):
    book = busy_book()
    method = getattr(book, data.draw(st.sampled_from(METHODS)))
    arguments, keywords = [], {}
    for name, parameter in inspect.signature(method).parameters.items():
        if parameter.kind is not parameter.KEYWORD_ONLY:
            arguments.append(data.draw(st.sampled_from(Side) if name == "side" else ANYTHING))
        elif data.draw(st.booleans()):
            keywords[name] = data.draw(ANYTHING)
    try:
        method(*arguments, **keywords)
    except TypeError, ValueError, OverflowError, CrossbookError:
        assert book.__getstate__() == busy_book().__getstate__()


def test_importing_loads_no_table_library():
    code = "import sys, crossbook.matching; print({'numpy', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
