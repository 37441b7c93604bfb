import copy
import inspect
import pickle
import subprocess
import sys
from dataclasses import FrozenInstanceError, replace
from datetime import UTC, datetime
from decimal import Decimal, localcontext
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossbook.errors import CrossbookError
from crossbook.exchange import (
    Amend,
    Cancel,
    CancelAll,
    Exchange,
    Limit,
    Market,
    OrderClosed,
    RefusedError,
    Trade,
    read_event,
)
from crossbook.matching import Side

PAIR = "BTC-USD"
SAMPLE = Path(__file__).parents[1] / "samples/exchange-v1.pickle"


@pytest.fixture
def exchange():
    exchange = Exchange(clock=int)
    exchange.add_pair("btc", "usd", tick_size="0.01", lot_size=Decimal("1E-8"))
    return exchange


def test_amounts_are_exact_whatever_the_decimal_context(exchange):
    price, quantity = Decimal("92233720368547758.07"), Decimal("92233720368.54775807")
    with localcontext(prec=2):
        exchange.limit("ann", PAIR, Side.SELL, price, quantity)
        [fill] = exchange.market("bob", PAIR, "BUY", quantity).fills

    assert (fill.price, fill.quantity, fill.taker_side) == (price, quantity, Side.BUY)
    assert fill.amount == Decimal(f"{(2**63 - 1) ** 2}E-10")


@pytest.mark.parametrize("amount", [1.0, np.float32(1), True, None, [1]], ids=repr)
def test_only_exact_types_are_money(exchange, amount):
    with pytest.raises(TypeError, match="price must be a Decimal, an int or a string"):
        exchange.limit("ann", PAIR, "buy", amount, np.int64(1))
    with pytest.raises(TypeError, match="tick_size must be"):
        exchange.add_pair("a", "b", tick_size=amount)
    assert exchange.sequence == 1


def test_a_refusal_names_its_rule_and_can_cross_processes(exchange):
    with pytest.raises(RefusedError, match=r"not a multiple of 0.01 \(off_grid\)") as refusal:
        exchange.limit("ann", PAIR, "buy", "0.001", 1)
    with pytest.raises(RefusedError, match="unknown_pair"):
        exchange.depth("NO-SUCH")

    assert vars(pickle.loads(pickle.dumps(refusal.value))) == vars(refusal.value)


def test_it_gives_what_an_engine_gives(client, pair, base, ann, bob):
    exchange, events = Exchange(), []
    exchange.add_pair(base, "USD", tick_size="0.01", lot_size="0.5")
    exchange.on_event.append(events.append)
    start = client.depth(pair).sequence

    for venue in (exchange, client):
        ask = venue.limit(ann, pair, "sell", 10, 9, display_quantity=2).order.order_id
        stop = Market(bob, pair, "buy", 1, stop_price=10, spend_cap=50)
        venue.batch([stop, Limit(bob, pair, "buy", 11, 3), Amend(ask, price=12), CancelAll(bob)])

    def essence(event):
        return type(event), *(getattr(event, it, None) for it in ("price", "reserved", "released"))

    assert list(map(essence, events)) == list(map(essence, client.events(start, follow=False)))
    assert replace(exchange.depth(pair), sequence=0) == replace(client.depth(pair), sequence=0)
    assert exchange.open_sums(ann) == client.open_sums(ann) == {base: 5}


def test_orders_expire_by_the_callers_clock():
    now, events = [0], []
    exchange = Exchange(clock=lambda: now[0])
    exchange.add_pair("btc", "usd")
    noon = datetime(1970, 1, 1, 12, tzinfo=UTC)
    order = exchange.limit("ann", PAIR, "buy", 1, 1, expires_at=noon).order
    exchange.on_event.append(events.append)

    now[0] = 12 * 3600 * 10**9 - 1
    assert exchange.open_order(order.order_id) == order
    now[0] += 1
    assert exchange.open_orders("ann") == []
    assert [(type(it), it.reason, it.time) for it in events] == [(OrderClosed, "expired", noon)]


def test_a_listener_that_trades_still_hears_events_in_order(exchange):
    heard = []

    def replenish(event):
        if isinstance(event, Trade):
            exchange.limit("ann", PAIR, "sell", 2, 1)

    exchange.on_event += [replenish, heard.append]
    exchange.limit("ann", PAIR, "sell", 1, 1)
    exchange.market("bob", PAIR, "buy", 1)

    assert [event.sequence for event in heard] == list(range(2, exchange.sequence + 1))
    assert exchange.depth(PAIR).asks == [(2, 1)]


@pytest.mark.parametrize(
    "clone",
    [
        copy.copy,
        copy.deepcopy,
        lambda it: pickle.loads(pickle.dumps(it)),
        lambda it: Exchange.restore(it.snapshot(), clock=int),
    ],
)
def test_a_copy_goes_on_alike_and_apart(exchange, clone):
    exchange.limit("ann", PAIR, "sell", 10, 5, display_quantity=2)
    twin = clone(exchange)

    report = twin.market("bob", PAIR, "buy", 3)

    assert repr(exchange) == "<Exchange pairs=1 open_orders=1 sequence=3>"
    assert exchange.market("bob", PAIR, "buy", 3) == report


def test_a_stored_pickle_opens_and_a_damaged_snapshot_is_refused():
    exchange = pickle.loads(SAMPLE.read_bytes())

    assert exchange.depth(PAIR).asks == [(Decimal("100.50"), 2)]
    assert exchange.open_sums("ann")["btc"] == 4
    with pytest.raises(CrossbookError, match="not a whole snapshot"):
        Exchange.restore(exchange.snapshot()[:-1])


def test_nothing_is_kept_of_what_is_done(exchange):
    for _ in range(2):
        order = exchange.limit("ann", PAIR, "buy", 1, 1, client_order_id="a label").order
        exchange.send(Cancel(order.order_id))

    assert exchange.sequence == 7
    assert exchange._state.take_index() == ([], [])


def test_models_are_values(exchange):
    report = exchange.limit("ann", PAIR, "buy", 1, 1)

    assert pickle.loads(pickle.dumps(report)) == report
    assert "side='buy', price=Decimal('1.00')" in repr(report)
    assert "stop_price" not in repr(report)
    assert "post_only" in inspect.signature(exchange.limit).parameters
    with pytest.raises(FrozenInstanceError):
        report.order.price = 2
    assert (
        read_event({"event": "new_kind", "sequence": 7, "time": "2030-01-01T00:00:00Z"}).sequence
        == 7
    )


anything = st.one_of(
    st.sampled_from([PAIR, "buy", "sell", "\ud800", 1, 2**63, -1, "1e999999999", None]),
    *(st.text(max_size=5), st.integers(), st.decimals(), st.floats(), st.binary(max_size=5)),
)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    st.sampled_from(["limit", "market", "cancel", "add_pair", "depth", "open_orders"]), st.data()
)
def test_no_argument_panics(name, data):
    exchange = Exchange()
    exchange.add_pair("btc", "usd")
    usual = {
        "limit": ["ann", PAIR, "buy", 1, 1],
        "market": ["ann", PAIR, "buy", 1],
        "cancel": ["x"],
        "add_pair": ["a", "b"],
        "depth": [PAIR, 1],
        "open_orders": ["ann", PAIR],
    }[name]
    usual[data.draw(st.integers(0, len(usual) - 1))] = data.draw(anything)

    try:
        getattr(exchange, name)(*usual)
    except RefusedError, TypeError, ValueError, OverflowError:
        assert exchange.open_orders("ann") == []


def test_it_loads_no_server_library():
    code = "import sys, crossbook.exchange; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert "crossbook.exchange" in loaded
    assert not {"asyncio", "httpx2", "numpy", "redis", "sqlite3", "starlette"} & set(loaded)
