"""What the exchange adds to a book: grids, users, ids, funds and time."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from crossbook._core.exchange import RECEIPT_LIFE_NS, Commands, RefusedError, State
from tests.engine.rig import order, running
from tests.support.waiting import eventually

LOTS_MAX = 2**63 - 1


@pytest.fixture
async def rig(tmp_path):
    # One task must both enter and leave the engine's block, and a fixture's halves run in two.
    started, done = asyncio.Future(), asyncio.Event()

    async def hold():
        async with running(tmp_path) as rig:
            started.set_result(rig)
            await done.wait()

    task = asyncio.create_task(hold())
    yield await started
    done.set()
    await task


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"price": "100.5"}, "off_grid"),
        ({"quantity": "0.1"}, "off_grid"),
        ({"price": "0"}, "invalid_price"),
        ({"price": "-1"}, "invalid_price"),
        ({"quantity": str(LOTS_MAX + 1)}, "invalid_quantity"),
        ({"quantity": "1e900"}, "invalid_quantity"),
        ({"pair": "ETH-USD"}, "unknown_pair"),
        ({"expires_at": "2020-01-01T00:00:00Z"}, "already_expired"),
        ({"type": "market", "price": None, "stop_price": "5"}, "unbounded_stop"),
    ],
)
async def test_a_refusal_names_its_rule_and_changes_nothing(rig, changes, reason):
    answer = await rig.run("place", **order("ann", "buy", 100, 1) | changes)

    assert answer["error"]["reason"] == reason
    assert (await rig.state()).open_order_count == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b'{"action": "place"}', "`pair` is missing"),
        (b'{"action": "cancel", "order_id": 5}', "`order_id` must be a UUID"),
        (b'{"action": "cancel", "oder_id": "x"}', "unknown field `oder_id`"),
        (b'{"action": "cancel_all"}', "either a `user_id` or `all_users`"),
        (b'{"action": "cancel_all", "user_id": "a", "user_id": "b"}', "`user_id` is given twice"),
        (b'{"action": "add_pair", "base": "a", "quote": "b", "tick_size": 0.1}', "in a string"),
        (b'{"action": "add_pair", "base": "a", "quote": "A"}', "must differ"),
        (b'{"action": "cancel_all", "user_id": "' + b"x" * 257 + b'"}', "1 to 256 bytes"),
        (b'{"action": "cancel_all", "user_id": "\xff"}', "not a JSON object"),
        (b'{"x": ' + b"[" * 9000, "not a JSON object"),
        (b" " * 70_000, "at most 65536 bytes"),
    ],
)
def test_a_malformed_command_names_its_fault(text, message):
    with pytest.raises(RefusedError, match=message):
        Commands.parse(text)


async def test_amounts_beyond_64_bits_are_exact_to_the_last_digit(rig):
    await rig.run("add_pair", base="wei", quote="usd", tick_size="0.000000007", lot_size="1e18")
    quantity, price = LOTS_MAX * 10**18, "64563604257.983430649"

    await rig.place("ann", "buy", price, quantity, pair="wei-usd")

    assert (await rig.state()).open_sums("ann") == {"USD": str(7 * LOTS_MAX**2 * 10**9)}


async def test_an_order_that_would_overflow_a_sum_is_refused(rig):
    answers = [await rig.place("ann", "buy", LOTS_MAX, LOTS_MAX) for _ in range(5)]

    assert [answer.get("error", {}).get("reason") for answer in answers[3:]] == [
        None,
        "sum_too_large",
    ]
    assert (await rig.state()).open_sums("ann") == {"USD": str(4 * LOTS_MAX**2)}


async def test_open_sums_count_hidden_and_untriggered_orders_in_every_pair(rig):
    await rig.run("add_pair", base="eth", quote="Btc", tick_size="0.01")
    await rig.place("ann", "sell", 100, 50, display_quantity="1")
    await rig.place("ann", "sell", None, 7, stop_price="90")
    await rig.place("ann", "buy", "0.05", 3, pair="ETH-BTC")
    await rig.place("ann", "buy", None, 2, stop_price="200", spend_cap="450")

    assert (await rig.state()).open_sums("ann") == {"BTC": "57.15", "USD": "450"}


async def test_a_named_user_touches_only_their_own_orders(rig):
    order_id = (await rig.place("ann", "buy", 100, 1))["order"]["order_id"]

    cancel = await rig.run("cancel", order_id=order_id, user_id="bob")
    amend = await rig.run("amend", order_id=order_id, user_id="bob", price="1")
    cancel_all = await rig.run("cancel_all", user_id="bob")

    assert cancel["error"]["reason"] == amend["error"]["reason"] == "unknown_order"
    assert cancel_all["cancelled"] == 0
    assert (await rig.run("cancel_all", all_users=True))["cancelled"] == 1


@pytest.mark.parametrize(("total", "status", "left"), [(6, "open", "2"), (4, "cancelled", "0")])
async def test_an_amend_counts_a_fill_that_overtook_it(rig, total, status, left):
    order_id = (await rig.place("ann", "buy", 100, 10))["order"]["order_id"]
    await rig.place("bob", "sell", 100, 4)

    amended = (await rig.run("amend", order_id=order_id, quantity=str(total)))["order"]

    assert (amended["status"], amended["open_quantity"]) == (status, left)


async def test_an_order_expires_in_a_quiet_market(rig):
    soon = (datetime.now(UTC) + timedelta(seconds=1.5)).isoformat()
    placed = await rig.place("ann", "buy", 100, 1, expires_at=soon)

    await eventually(lambda: rig.sequencer.sequence > placed["sequence"])

    [closed] = await rig.events(placed["sequence"])
    assert (closed["reason"], closed["released"]) == ("expired", {"asset": "USD", "amount": "100"})


async def test_an_id_runs_once_within_a_batch_and_belongs_to_one_user(rig):
    first = order("ann", "buy", 100, 1, client_order_id="a")

    answers = await rig.place_all(
        [first, first | {"price": "1e2"}, first | {"price": "101"}, first | {"user_id": "bob"}]
    )

    assert answers[1] == answers[0]
    assert answers[2]["error"]["reason"] == "id_reused"
    assert (await rig.state()).open_order_count == 2


async def test_repeats_get_their_first_answers_from_disk_after_a_restart(tmp_path):
    sides = ["buy", "sell", "buy"]
    orders = [order(f"u{n % 7}", sides[n % 3], 100, 1, client_order_id=str(n)) for n in range(3000)]
    async with running(tmp_path) as rig:
        first = await rig.place_all(orders)

    async with running(tmp_path) as rig:
        assert await rig.place_all(orders) == first
        assert rig.sequencer.sequence == first[-1]["sequence"]


def test_an_id_is_free_again_after_24_hours():
    state = State(1)
    text = json.dumps({"user_id": "ann", "request_id": "a"}).encode()

    def has_run(now_ns):
        return state.apply(Commands.parse(text, "cancel_all"), now_ns, []).record is not None

    assert [has_run(0), has_run(RECEIPT_LIFE_NS), has_run(RECEIPT_LIFE_NS + 1)] == [
        True,
        False,
        True,
    ]
