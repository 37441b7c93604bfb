import asyncio
import json
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest
from websockets.asyncio.client import connect

from crossbook._core.exchange import RECEIPT_LIFE_NS
from crossbook.engine import sequencer
from crossbook.web import app
from tests.api.rig import NO_ID, failure, in_process, order, place, socket_url


def pages(engine, path, name, cursor):
    items, query = [], {"limit": 2}
    while True:
        page = engine.get(path, **query)
        assert len(page[name]) <= 2
        items += page[name]
        if page["next"] is None:
            return items
        query[cursor] = page["next"]


def test_a_trade_shows_in_every_read(engine, pair, base, ann, bob):
    bid = place(engine, ann, pair, "buy", "100.50", 3)["order"]["order_id"]
    ask = place(engine, bob, pair, "sell", 99, 1)
    [fill] = ask["fills"]

    assert (fill["price"], fill["buyer"]["order_id"]) == ("100.50", bid)
    depth = engine.get(f"/v1/pairs/{pair.lower()}/depth")
    assert (depth["bids"], depth["asks"]) == ([["100.50", "2.0"]], [])
    assert depth["sequence"] == engine.get("/v1/shards")["sequence"] == ask["sequence"]
    assert engine.get(f"/v1/orders/{ask['order']['order_id']}")["order"] == ask["order"]
    assert engine.get(f"/v1/orders/{bid}")["order"]["open_quantity"] == "2.0"
    assert engine.get(f"/v1/users/{ann}/fills")["fills"] == [fill]
    assert engine.get(f"/v1/users/{ann}/open_sums")["open_sums"] == {"USD": "201"}
    assert engine.get("/v1/events", after=fill["sequence"] - 1, limit=1)["events"] == [fill]
    [trade] = engine.get(f"/v1/pairs/{pair}/trades")["trades"]
    assert trade.items() < fill.items()
    assert ann not in str(trade)


def test_pages_join_up(engine, pair, ann, bob):
    ids = [place(engine, ann, pair, "sell", 10 + n, 2)["order"]["order_id"] for n in range(5)]
    trades = [place(engine, bob, pair, "buy", 10, "0.5")["fills"][0]["sequence"] for _ in range(3)]

    orders = pages(engine, f"/v1/users/{ann}/orders", "orders", "after")
    assert [it["order_id"] for it in orders] == ids
    for path, name in ((f"/v1/users/{bob}/fills", "fills"), (f"/v1/pairs/{pair}/trades", "trades")):
        assert [it["sequence"] for it in pages(engine, path, name, "before")] == trades[::-1]
    assert (
        pages(engine, "/v1/pairs", "pairs", "after") == engine.get("/v1/pairs", limit=1000)["pairs"]
    )


def test_a_repeat_gets_the_first_answer_and_other_contents_are_refused(engine, pair, ann):
    first = place(engine, ann, pair, "buy", 1, 1, client_order_id="a")

    assert place(engine, ann, pair, "buy", 1, 1, client_order_id="a") == first
    other = engine.http.post("/v1/orders", json=order(ann, pair, "buy", 2, 1, client_order_id="a"))
    assert failure(other) == (409, "id_reused")
    assert len(engine.get(f"/v1/users/{ann}/orders")["orders"]) == 1


@pytest.mark.parametrize("method", ["DELETE", "PATCH"])
@pytest.mark.parametrize("where", ["params", "json"])
def test_a_command_that_names_a_user_touches_no_other(engine, pair, ann, bob, method, where):
    path = "/v1/orders/" + place(engine, ann, pair, "buy", 1, 1)["order"]["order_id"]
    change = {"quantity": "2"} if method == "PATCH" else {}

    def send(**fields):
        return engine.http.request(method, path, **{where: change | fields})

    assert failure(send(user_id=bob)) == (404, "unknown_order")
    assert failure(send(user=bob)) == (400, "malformed")
    assert failure(send(user_id="")) == (400, "malformed")
    assert failure(engine.http.get(path, params={"user_id": bob})) == (404, "unknown_order")
    assert send(user_id=ann).json()["order"]["open_quantity"] == ("2.0" if change else "0.0")


def test_a_batch_answers_each_command_and_a_malformed_one_stops_all(engine, pair, ann):
    good = {"action": "place", **order(ann, pair, "buy", 1, 1)}
    spoilt = engine.http.post("/v1/batch", json=[good, {"action": "cancel"}])
    assert "command 1: `order_id` is missing" in spoilt.json()["error"]["message"]

    batch = [good, good | {"price": "0.001"}, {"action": "cancel_all", "user_id": ann}]
    placed, refused, cancelled = engine.http.post("/v1/batch", json=batch).json()

    assert placed["order"]["status"] == "open"
    assert refused["error"]["reason"] == "off_grid"
    assert cancelled["cancelled"] == 1
    assert engine.http.post("/v1/batch", json=[]).json() == []
    assert failure(engine.http.post("/v1/batch", json=[good] * 1001)) == (400, "malformed")


def test_a_halted_pair_refuses_orders(engine, pair, ann):
    engine.http.patch(f"/v1/pairs/{pair}", json={"state": "halted"}).raise_for_status()

    assert engine.get(f"/v1/pairs/{pair}")["pair"]["state"] == "halted"
    response = engine.http.post("/v1/orders", json=order(ann, pair, "buy", 1, 1))
    assert failure(response) == (422, "halted")


@pytest.mark.parametrize("text", ["a/b", "/", "..", "%2F", "a b?c#d&e+", 'é😀"\\', "<b>\n\0"])
def test_user_ids_and_tickers_are_any_text(engine, base, text):
    pair = engine.post("/v1/pairs", base=base, quote=text)["pair"]
    placed = place(engine, text, pair["pair"], "buy", 7, 2)["order"]
    user, name = (quote(it, safe="").replace(".", "%2E") for it in (text, pair["pair"]))

    assert engine.get(f"/v1/users/{user}/orders")["orders"] == [placed]
    assert engine.get(f"/v1/pairs/{name}/depth")["bids"] == [["7", "2"]]
    assert engine.get(f"/user_order_sums/{user}/{user}") == 14
    assert engine.get(f"/user_open_orders/{user}/{pair['pair_id']}")[0]["user_id"] == text


@pytest.mark.parametrize(
    ("call", "body", "status", "message"),
    [
        ("POST /v1/orders", b"{'a': 1}", 400, "not a JSON object"),
        ("POST /v1/orders", b"", 400, "`pair` is missing"),
        ("POST /v1/orders", b'{"action": "cancel_all"}', 400, "`action` must be one of place"),
        ("POST /v1/orders", b" " * (2**20 + 1), 413, "at most 1048576 bytes"),
        ("POST /v1/cancel_all", b"{}", 400, "needs either a `user_id` or `all_users`"),
        ("POST /v1/batch?user_id=a", b"[]", 400, "takes no parameters"),
        (f"DELETE /v1/orders/{NO_ID}", b'{"order_id": "x"}', 400, "`order_id` is given twice"),
        (f"DELETE /v1/orders/{NO_ID}", b'{"user_id": "x}', 400, "not a JSON object"),
        (f"GET /v1/orders/{NO_ID}", b"", 404, "no order has this id"),
        ("GET /v1/pairs/NO-SUCH/depth", b"", 404, "no such pair"),
        ("GET /v1/pairs?limit=0", b"", 400, "`limit` must be a whole number from 1 to 1000"),
        ("GET /v1/events?after=-1", b"", 400, "`after` must be a whole number"),
        ("GET /v1/events?after=1&after=2", b"", 400, "`after` is given twice"),
        ("GET /v1/events?since=1", b"", 400, "unknown parameter `since`"),
        ("GET /v1/events?after=999999999", b"", 409, "restored from an older backup"),
        ("GET /v1/users/%FF/orders", b"", 400, "not percent-encoded UTF-8"),
        ("GET /v1/pairs?after=%FF", b"", 400, "not percent-encoded UTF-8"),
        ("PUT /v1/pairs", b"", 405, "takes POST, GET"),
        ("GET /v2", b"", 404, "no route"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_named_and_changes_nothing(engine, call, body, status, message):
    before = engine.get("/v1/pairs")["sequence"]

    response = engine.http.request(*call.split(), content=body)

    assert response.status_code == status
    assert message in response.json()["error"]["message"]
    assert engine.get("/v1/pairs")["sequence"] == before


def test_a_waiting_reader_is_woken_by_an_expiry_in_a_quiet_market(engine, pair, ann):
    def placed_for(life):
        terms = order(ann, pair, "buy", 1, 1, expires_at=(datetime.now(UTC) + life).isoformat())
        return engine.http.post("/v1/orders", json=terms)

    life = timedelta(milliseconds=200)
    while not (response := placed_for(life)).is_success:
        assert failure(response) == (422, "already_expired")
        life *= 2

    events = engine.get("/v1/events", after=response.json()["sequence"], wait_ms=30_000)["events"]

    assert [(it["event"], it["reason"]) for it in events] == [("order_closed", "expired")]
    assert engine.get("/v1/events", after=events[0]["sequence"], wait_ms=1)["events"] == []


async def test_a_full_queue_turns_callers_away(local, monkeypatch):
    monkeypatch.setattr(sequencer, "CALLS_WAITING_MAX", 1)
    command = {"action": "place", **order("ann", "BTC-USD", "buy", 1, 1)}

    response = await local.http.post("/v1/batch", json=[command] * 2)

    assert failure(response) == (429, "overloaded")
    assert response.headers["retry-after"] == "1"
    assert (await local.http.get("/v1/pairs")).json()["sequence"] == 1


async def test_too_many_requests_in_hand_turn_callers_away(local, monkeypatch):
    monkeypatch.setattr(app, "REQUESTS_MAX", 1)
    waits = [asyncio.create_task(local.http.get("/v1/events?after=1&wait_ms=30000")) for _ in "ab"]

    assert failure(await next(asyncio.as_completed(waits))) == (429, "overloaded")
    monkeypatch.undo()
    await local.http.post("/v1/orders", json=order("ann", "BTC-USD", "buy", 1, 1))
    assert sorted(it.status_code for it in await asyncio.gather(*waits)) == [200, 429]


async def test_without_a_session_callers_are_told_to_wait_or_where_the_leader_is(local):
    local.engine._session = None
    assert failure(await local.http.get("/v1/pairs")) == (503, "unavailable")

    local.engine.leader_url = "http://127.0.0.1:9"
    response = await local.http.get("/v1/users/a%2Fb/orders?limit=1")

    assert failure(response) == (307, "not_leader")
    assert response.json()["error"]["leader_url"] == "http://127.0.0.1:9"
    assert response.headers["location"] == "http://127.0.0.1:9/v1/users/a%2Fb/orders?limit=1"
    assert failure(await local.http.get("/readyz")) == (503, "unavailable")
    assert (await local.http.get("/healthz")).is_success


async def test_trimmed_events_are_gone_not_skipped(tmp_path, monkeypatch):
    with monkeypatch.context() as past:
        past.setattr(time, "time_ns", lambda: int(time.time() * 1e9) - 2 * RECEIPT_LIFE_NS)
        async with in_process(tmp_path):
            pass

    async with in_process(tmp_path, retention_ns=RECEIPT_LIFE_NS) as local, asyncio.timeout(30):
        while (response := await local.http.get("/v1/events")).is_success:
            await asyncio.sleep(0.01)
        async with connect(socket_url(local.url), proxy=None) as socket:
            await socket.send('{"action": "subscribe", "channel": "events", "after": 0}')
            while "error" not in (message := json.loads(await socket.recv())):
                assert message["type"] != "events"

        assert failure(response) == (410, "trimmed")
        assert message["error"]["reason"] == "trimmed"
        assert (await local.http.get("/v1/events?after=1")).json()["events"][0]["sequence"] == 2
