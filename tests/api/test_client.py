import asyncio
import socket
import time
from decimal import Decimal

import pytest

from crossbook.client import AsyncClient, Client, OutcomeUnknownError, UnreachableError, operations
from crossbook.errors import CrossbookError
from crossbook.exchange import Cancel, CancelAll, Limit, Market, PairAdded, RefusedError
from crossbook.web.app import Route
from crossbook.web.messages import json_response
from tests.api.rig import NO_ID, TOKENS, faulty_proxy, in_process


def test_every_method(client, base, bob, monkeypatch):
    monkeypatch.setattr(operations, "PAGE_LENGTH", 2)
    ann = f"../{base}?"
    pair = client.add_pair(base, "u/s.d", tick_size="0.01", price_band_bps=5000)
    bids = [client.limit(ann, pair.pair, "buy", Decimal("9.99"), 2).order for _ in range(3)]
    [fill] = client.market(bob, pair.pair, "sell", 1).fills

    assert pair in client.pairs()
    assert client.pair(pair.pair) == pair
    assert client.update_pair(pair.pair, min_quantity=2).price_band_bps == 5000
    assert client.update_pair(pair.pair, price_band_bps=None).price_band_bps is None
    assert client.depth(pair.pair).bids == [(Decimal("9.99"), 5)]
    assert client.fills(ann) == [fill]
    assert client.fills(ann, before=fill.sequence) == []
    assert [trade.price for trade in client.trades(pair.pair)] == [Decimal("9.99")]
    assert client.open_orders(ann)[1:] == bids[1:]
    assert client.open_sums(ann)["u/s.d"] == Decimal("49.95")
    assert client.amend(bids[0].order_id, quantity=4).order.open_quantity == 3
    with pytest.raises(RefusedError, match="unknown_order"):
        client.cancel(bids[0].order_id, user_id=bob)
    assert client.cancel(bids[0].order_id, user_id=ann).order == client.order(bids[0].order_id)
    assert client.cancel_all(ann) == 2


def test_a_batch_gives_refusals_in_place(client, pair, ann):
    limit = Limit(ann, pair, "buy", 1, 1)

    first, second, refused, count = client.batch([limit, limit, Cancel(NO_ID), CancelAll(ann)])

    assert first.order.client_order_id != second.order.client_order_id
    assert (refused.reason, count) == ("unknown_order", 2)


async def test_the_async_client_is_the_same_awaited(engine, client, pair, ann):
    start = client.depth(pair).sequence
    async with AsyncClient(engine.url) as awaited:
        await asyncio.gather(*(awaited.limit(ann, pair, "buy", n, 1) for n in range(1, 21)))
        assert await awaited.depth(pair) == client.depth(pair)
        with pytest.raises(RefusedError, match="no such pair"):
            await awaited.send(Market(ann, "NO-SUCH", "buy", 1))
        events = [event async for event in awaited.events(start, follow=False)]

    assert len(events) == 41
    assert events == list(client.events(start, follow=False))


def test_commands_run_once_though_answers_are_lost(engine, client, pair, ann):
    faults = "lose", 502, 429, None, "lose", None, "lose", None, "lose", None
    with faulty_proxy(engine, *faults) as url, Client(url) as unlucky:
        order = unlucky.limit(ann, pair, "buy", 1, 1).order
        assert client.open_orders(ann) == [order]
        assert unlucky.cancel(order.order_id).order.status == "cancelled"
        unlucky.batch([Limit(ann, pair, "buy", 1, 1)] * 2)
        assert unlucky.cancel_all(ann) == 2


def test_a_command_whose_fate_is_unknown_can_be_sent_again(engine, client, pair, ann):
    with (
        faulty_proxy(engine, "lose") as url,
        Client(url, retry_s=0) as unlucky,
        pytest.raises(OutcomeUnknownError) as unknown,
    ):
        unlucky.limit(ann, pair, "buy", 1, 1)

    [command] = unknown.value.commands
    assert [client.send(command).order] == client.open_orders(ann)


def test_a_refusal_after_a_lost_answer_is_not_taken_for_the_first_answer(engine, pair, base, ann):
    with faulty_proxy(engine, "lose", 401, "lose") as url, Client(url) as unlucky:
        with pytest.raises(OutcomeUnknownError):
            unlucky.limit(ann, pair, "buy", 1, 1)
        with pytest.raises(OutcomeUnknownError, match="exists already"):
            unlucky.add_pair(base, "EUR")


def test_there_is_no_retry_after_a_machine_slept_for_a_day(engine, pair, ann, monkeypatch):
    with pytest.raises(CrossbookError, match="could run twice"):
        Client(engine.url, retry_s=24 * 3600)

    clock = time.time
    monkeypatch.setattr(
        time, "sleep", lambda _: monkeypatch.setattr(time, "time", lambda: clock() + 24 * 3600)
    )
    with (
        faulty_proxy(engine, "lose", "lose") as url,
        Client(url, retry_s=23 * 3600) as client,
        pytest.raises(OutcomeUnknownError),
    ):
        client.limit(ann, pair, "buy", 1, 1)


def test_it_moves_on_from_addresses_that_are_dead_or_silent(engine, dead_url, pair):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        urls = [dead_url, f"http://127.0.0.1:{silent.getsockname()[1]}", engine.url]
        with Client(urls, timeout_s=0.3) as client:
            assert client.pair(pair).pair == pair
            assert repr(client) == f"<Client {engine.url}>"
    with Client(dead_url, retry_s=0) as client, pytest.raises(UnreachableError, match="refused"):
        client.cancel_all("ann")


async def test_it_follows_a_standby_to_the_leader_and_back(tmp_path):
    async with in_process(tmp_path / "a") as standby, AsyncClient(standby.url) as client:
        session = standby.engine.session
        async with in_process(tmp_path / "b") as leader:
            standby.engine._session, standby.engine.leader_url = None, leader.url
            await client.add_pair("ETH", "USD")
            assert (await leader.http.get("/v1/pairs/ETH-USD")).is_success
        standby.engine._session = session

        assert [pair.pair for pair in await client.pairs()] == ["BTC-USD"]


@pytest.mark.parametrize("status", [200, 404])
async def test_another_service_is_not_taken_for_an_engine(tmp_path, status):
    async def foreign(request):
        return json_response(b'{"error": {"message": "Not Found"}}', status)

    async with (
        in_process(tmp_path, Route("GET", "/v1/pairs", foreign)) as local,
        AsyncClient(local.url, retry_s=0) as client,
    ):
        with pytest.raises(UnreachableError, match="not an engine"):
            await client.pairs()


def test_tokens(guarded):
    with Client(guarded.url, token=TOKENS["usual"]) as client:
        assert isinstance(next(client.events()), PairAdded)
        with pytest.raises(RefusedError, match="admin token"):
            client.add_pair("a", "b")
    with Client(guarded.url) as client, pytest.raises(RefusedError, match="unauthorized"):
        next(client.events())


@pytest.mark.parametrize("url", ["localhost:3000", "http://", "http://a:secret@localhost", []])
def test_a_bad_address_is_named_without_its_secret(url):
    with pytest.raises(CrossbookError, match="http://localhost:3000") as error:
        Client(url)
    assert "secret" not in str(error.value)
