import random
import threading
from datetime import UTC, datetime
from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from crossbook._core.matching import TableRun
from crossbook.errors import CrossbookError
from crossbook.matching import BadValueError, OrderBook, SelfTrade, TimeInForce, match_table
from crossbook.matching.columns import Column

REQUIRED = ["action", "order_id", "side", "price", "quantity"]
OPTIONS = ["time_in_force", "owner", "self_trade", "expires_at", "stop_price"]
KEYWORDS = {
    "limit": ["side", "price", "quantity", *OPTIONS, "post_only", "display"],
    "market": ["side", "quantity", *OPTIONS, "worst_price", "spend_cap"],
    "amend": ["price", "quantity"],
}


def random_orders(count=3_000):
    """Columns that use every option, with None for a blank."""
    rng = random.Random(1)

    def maybe(chance, value):
        return value if rng.random() < chance else None

    rows = [
        {
            "action": (action := rng.choice(["limit"] * 4 + ["market", "cancel", "amend"])),
            "order_id": rng.randrange(200),
            "side": rng.choice(["buy", "sell"]),
            "price": maybe(1 if action == "limit" else 0.5, rng.randint(95, 105)),
            "quantity": maybe(0.5 if action in ("amend", "cancel") else 1, rng.randint(0, 20)),
            "time": at // 3,
            "time_in_force": maybe(0.2, rng.choice(list(TimeInForce)).value),
            "owner": maybe(0.5, rng.randrange(3)),
            "self_trade": maybe(0.2, rng.choice(list(SelfTrade)).value),
            "post_only": maybe(0.1 * (action == "limit"), rng.random() < 0.5),
            "expires_at": maybe(0.2, at // 3 + rng.randrange(9)),
            "display": maybe(0.1 * (action == "limit"), rng.randint(1, 5)),
            "stop_price": maybe(0.1, rng.randint(95, 105)),
            "worst_price": maybe(0.3 * (action == "market"), rng.randint(95, 105)),
            "spend_cap": maybe(0.3 * (action == "market"), rng.randint(1, 2_000)),
        }
        for at in range(count)
    ]
    return pa.Table.from_pylist(rows)


def by_calls(table):
    """The fills, refusals, closed orders and book that one call for each row gives."""
    book, fills, refusals, closed = OrderBook(), [], [], []
    for at, row in enumerate(table.to_pylist()):
        closed += [(at, order_id, "expired") for order_id in book.expire(row["time"])]
        action, order_id = row["action"], row["order_id"]
        if action == "cancel":
            refusals += [] if book.cancel(order_id) else [(at, order_id, "unknown_order")]
            continue
        keywords = {name: row[name] for name in KEYWORDS[action] if row[name] is not None}
        report = getattr(book, action)(order_id, **keywords)
        fills += [(*fill, at, row["time"]) for fill in report.fills]
        refusals += [(at, order_id, report.reason)] if report.status == "refused" else []
        closed += [(at, it.order_id, it.reason) for it in report.closed]
    return fills, refusals, closed, book.orders()


def rows(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def orders(*lines, **more):
    return dict(zip(REQUIRED, map(list, zip(*lines, strict=True)), strict=True)) | more


def cast_each(table, kind):
    return pa.table({name: table[name].cast(kind) for name in table.column_names})


def as_numpy(table):
    def column(values):
        if pa.types.is_string(values.type):
            return np.array(values.fill_null("").to_pylist())
        blank = values.is_null().to_numpy()
        return np.ma.array(values.cast(pa.int32()).fill_null(0).to_numpy(), mask=blank)

    return {name: column(table[name]) for name in table.column_names}


def as_categories(table):
    words = ["action", "side", "time_in_force", "self_trade", "order_id", "price"]
    return table.to_pandas().astype(dict.fromkeys(words, "category"))


ORDERS = random_orders()
EXPECTED = by_calls(ORDERS)


@pytest.mark.parametrize(
    "convert",
    [
        pytest.param(lambda table: table, id="arrow"),
        pytest.param(lambda it: pa.concat_tables([it[:5], it[5:5], it[5:]]), id="arrow chunks"),
        pytest.param(pa.Table.to_reader, id="arrow stream"),
        pytest.param(pa.Table.to_pydict, id="lists"),
        pytest.param(pa.Table.to_pandas, id="pandas"),
        pytest.param(lambda it: it.to_pandas().convert_dtypes(), id="pandas nullable"),
        pytest.param(as_categories, id="pandas categories"),
        pytest.param(pl.from_arrow, id="polars"),
        pytest.param(as_numpy, id="numpy"),
    ],
)
def test_a_table_does_what_its_calls_would(convert):
    result = match_table(convert(ORDERS))
    assert (*map(rows, result[:3]), result.book.orders()) == EXPECTED
    assert all(len(it) > 20 for it in EXPECTED[:3])


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()])
def test_numbers_may_be_text(kind):
    result = match_table(cast_each(ORDERS, kind))
    assert rows(result.fills) == [(*fill[:-1], str(fill[-1])) for fill in EXPECTED[0]]


def test_a_record_array_and_an_existing_book():
    book = OrderBook()
    book.limit(2**64 - 1, "sell", 100, 5)
    records = np.array(
        [("LIMIT", 2**63, b"Buy", 100, 2), ("market", 2, b"buy", 0, 1)],
        list(zip(REQUIRED, ["U6", "u8", "S4", "i2", "f4"], strict=True)),
    )
    result = match_table(records, book)
    assert result.book is book
    assert rows(result.fills) == [(2**64 - 1, 2**63, 100, 2, 0), (2**64 - 1, 2, 100, 1, 1)]


def test_results_go_straight_into_pandas_polars_and_numpy():
    result = match_table(ORDERS)
    total = sum(fill[3] for fill in EXPECTED[0])
    assert result.fills.to_pandas()["quantity"].sum() == total
    assert pl.DataFrame(result.fills)["quantity"].sum() == total
    assert np.asarray(result.fills["quantity"]).sum() == total
    assert pl.DataFrame(result.refusals)["reason"].to_list() == [it[2] for it in EXPECTED[1]]


def test_an_empty_table_has_empty_results():
    assert match_table(ORDERS[:0]).fills.schema == match_table(ORDERS).fills.schema
    assert len(match_table({name: [] for name in REQUIRED}).fills) == 0


@pytest.mark.parametrize("number", [float, Decimal, str])
def test_decimals_are_exact(number):
    table = orders(
        ("limit", 1, "sell", number("100.10"), number("0.3")),
        ("market", 2, "buy", None, number("3")),
        spend_cap=[None, number("20.02")],
    )
    result = match_table(table, tick_size="0.05", lot_size=Decimal("0.1"))
    assert rows(result.fills) == [(1, 2, Decimal("100.10"), Decimal("0.2"), 1)]
    assert result.book.best_ask == 2002


def test_the_largest_decimal_fits():
    lots = str((2**63 - 1) * 10**18)
    table = orders(("limit", 1, "sell", 500, lots), ("market", 2, "buy", None, lots))
    fills = match_table(table, tick_size=100, lot_size="1e18").fills
    assert rows(fills) == [(1, 2, 500, int(lots), 1)]


def test_timestamps_of_any_unit_drive_expiry_and_come_back_unchanged():
    times = pd.to_datetime(["2026-01-05 09:00", "2026-01-05 09:01", "2026-01-05 09:02"], utc=True)
    table = orders(
        ("limit", 1, "sell", 100, 5),
        ("market", 2, "buy", None, 1),
        ("market", 3, "buy", None, 1),
        time=times.as_unit("s"),
        expires_at=["2026-01-05T10:02:00+01:00", None, None],
    )
    result = match_table(table)
    assert rows(result.fills) == [(1, 2, 100, 1, 1, datetime(2026, 1, 5, 9, 1, tzinfo=UTC))]
    assert rows(result.closed) == [(2, 1, "expired"), (2, 3, "unfilled")]


@pytest.mark.parametrize(
    ("maker", "taker", "fills"),
    [
        ("ann", "ann", 0),
        ("ann", "bob", 1),
        (7, "7", 0),
        (7, "007", 1),
        (2**64 - 1, str(2**64 - 1), 0),
    ],
)
def test_an_owner_is_the_same_in_every_table(maker, taker, fills):
    book = match_table(orders(("limit", 1, "sell", 100, 5), owner=[maker])).book
    table = orders(("limit", 2, "buy", 100, 5), owner=[taker], self_trade=["cancel_taker"])
    assert len(match_table(table, book).fills) == fills


@pytest.mark.parametrize(
    ("column", "value", "problem"),
    [
        ("action", "modify", '"modify" is not limit, market, cancel or amend'),
        ("action", None, "needs a value"),
        ("side", None, "needs a value"),
        ("side", 1, '"1" is not buy or sell'),
        ("price", -3, '"-3" is negative'),
        ("price", 100.5, '"100.5" is not a multiple of the tick size, 1'),
        ("price", float("inf"), "is not a decimal number"),
        ("quantity", 2**70, "is out of range"),
        ("order_id", 2.0**60, "has an exponent"),
        ("order_id", "A7", "is not a whole number"),
    ],
)
def test_a_bad_value_is_named_and_earlier_fills_are_kept(column, value, problem):
    table = orders(*[("limit", at, ["sell", "buy"][at % 2], 100, 1) for at in range(1_500)])
    table[column][1_100] = value
    with pytest.raises(BadValueError, match=f"^row 1100, column {column}: .*{problem}") as raised:
        match_table(table)
    error = raised.value
    assert (error.row, error.column, len(error.result.fills)) == (1_100, column, 550)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"action": [], "order_id": []}, "no column is named side or price or quantity"),
        (orders(("cancel", 1, "", 0, 0), stop_prise=[1]), "'stop_prise' looks like stop_price"),
        (orders(("cancel", 1, "", 0, 0), expires_at=[2], timestamp=[1]), "looks like time"),
        (orders(("cancel", 1, "", 0, 0), Price=[1]), "two columns are named price"),
        (orders(("cancel", 1, "", 0, 0), time=[1, 2]), "different lengths"),
        (orders(("cancel", 1, "", 0, 0), owner=5), "column owner"),
        (orders(("cancel", 1, "", 0, 0), owner=[[1]]), "column owner"),
        (orders(("limit", 1, "buy", 1, 1), time_in_force=["gtd"]), "column expires_at"),
    ],
)
def test_a_table_of_the_wrong_shape_is_explained(table, message):
    with pytest.raises(CrossbookError, match=message):
        match_table(table)


@pytest.mark.parametrize("layout", ["int64", "string", "short_views", "padded", "labels", "other"])
def test_buffers_that_are_too_short_are_refused(layout):
    column = Column("action", layout, b"12345678", b"1234", skip=2**63, width=2)
    with pytest.raises(ValueError, match="column"):
        TableRun("1", "1").apply(OrderBook(), [column], 2**63)


def test_other_threads_run_during_a_table():
    count = 500_000
    table = {
        "action": np.full(count, "limit"),
        "order_id": np.arange(count),
        "side": np.full(count, "buy"),
        "price": np.arange(count) + 1,
        "quantity": np.ones(count, int),
    }

    def sees_the_book_in_use():
        book = OrderBook()
        thread = threading.Thread(target=match_table, args=(table, book))
        thread.start()
        try:
            while thread.is_alive():
                len(book)
        except RuntimeError:
            return True
        finally:
            thread.join()

    assert any(sees_the_book_in_use() for _ in range(20))


def test_the_callers_decimal_context_does_not_round_a_fill():
    table = orders(("limit", 1, "sell", "0.125", 1), ("market", 2, "buy", None, 1))
    with localcontext(prec=2):
        fills = match_table(table, tick_size="0.125").fills
    assert fills["price"].to_pylist() == [Decimal("0.125")]


def test_options_are_read_under_their_other_usual_names():
    rows = ("limit", 1, "sell", 9, 5), ("limit", 2, "buy", 1, 1)
    table = orders(*rows, TIF=["gtc", "ioc"], display_quantity=[2, None], timestamp=[1, 2])
    book = match_table(table).book
    assert (book.best_bid, book.quantity_at("sell", 9)) == (None, 2)


@pytest.mark.parametrize("late_word", ["BUY", "  Buy  ", "buy\u0080"])
def test_a_word_that_first_comes_far_down_a_column_is_read_like_any_other(late_word):
    count = 20_000
    sides = ["sell"] * count + [late_word] + ["sell"] * 9
    table = {"action": np.full(len(sides), "limit"), "side": np.array(sides)}
    table |= {"order_id": np.arange(len(sides)), "price": [5] * len(sides)}
    table["quantity"] = table["price"]
    if late_word.isascii():
        assert match_table(table).fills["row"].to_pylist() == [count]
    else:
        with pytest.raises(BadValueError, match=f"row {count}, column side"):
            match_table(table)


def test_each_chunk_of_a_dictionary_column_is_read_by_its_own_labels():
    count = 1_000
    chunks = [pa.array([side] * count).dictionary_encode() for side in ("sell", "buy")]
    table = {"action": ["limit"] * 2 * count, "side": pa.chunked_array(chunks)}
    table |= {"order_id": np.arange(2 * count), "price": [5] * 2 * count}
    fills = match_table(table | {"quantity": table["price"]}).fills
    assert fills["row"].to_pylist() == list(range(count, 2 * count))
