import json
import re
import secrets

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from crossbook.engine.http.description import contract
from crossbook.errors import CrossbookError
from crossbook.web.guard import Guard
from tests.api.rig import TOKENS, failure, socket_url
from tests.support.engine import EngineProcess
from tests.support.processes import crossbook

OPERATIONS = [
    (method.upper(), re.sub(r"\{\w+\}", "x", path), operation["summary"])
    for path, operations in contract()["paths"].items()
    for method, operation in operations.items()
    if method != "parameters"
]


def bearer(token):
    return {"authorization": f"Bearer {token}"}


def test_each_route_takes_the_tokens_that_the_contract_says(guarded):
    others = [("GET", path, "(public)") for path in ("/docs", "/openapi.json", "/no/such/path")]
    for method, path, summary in OPERATIONS + others:
        least = 0 if "(public)" in summary else 2 if "(admin)" in summary else 1
        for headers in ({"authorization": ""}, bearer("wrong"), bearer(TOKENS["admin"][:-1])):
            response = guarded.http.request(method, path, headers=headers)
            assert failure(response) == (401, "unauthorized"), path
        for level, token in enumerate(TOKENS.values()):
            status = guarded.http.request(method, path, headers=bearer(token)).status_code
            assert status != 401
            assert (status == 403) == (level < least), (path, token)


def test_an_address_beyond_loopback_needs_a_token_and_asks_loopback_for_it_too(tmp_path):
    refused = crossbook("engine", "--data", tmp_path, "--host", "0.0.0.0", "--http-port", 0)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "set --token" in refused.stderr

    engine = EngineProcess(tmp_path, "--host", "0.0.0.0", "--token", token := secrets.token_hex())
    engine.http.headers.update(bearer(token))
    with engine:
        assert engine.post("/v1/pairs", base="BTC", quote="USD")["pair"]["pair"] == "BTC-USD"
        for path in ("/v1/pairs", "/all_pairs", "/healthz", "/metrics"):
            response = engine.http.get(path, headers={"authorization": ""})
            assert failure(response) == (401, "unauthorized")
        with pytest.raises(InvalidStatus, match="401"):
            connect(socket_url(engine.url), proxy=None)


def test_only_the_admin_cancels_the_orders_of_all_users(guarded):
    command = {"action": "cancel_all", "all_users": True}
    for path, body in (("/v1/cancel_all", command), ("/v1/batch", [command])):
        response = guarded.http.post(path, json=body, headers=bearer(TOKENS["usual"]))
        assert failure(response) == (403, "forbidden")
        assert guarded.http.post(path, json=body).is_success


def test_the_socket_needs_a_token_and_the_public_one_gives_only_market_data(guarded):
    with pytest.raises(InvalidStatus, match="401"):
        connect(socket_url(guarded.url), proxy=None, subprotocols=["crossbook", "bearer.a"])

    headers = bearer(TOKENS["public"])
    with connect(socket_url(guarded.url), proxy=None, additional_headers=headers) as socket:
        for topic in ({"channel": "orders", "user_id": "ann"}, {"channel": "events"}):
            socket.send(json.dumps({"action": "subscribe", **topic}))
        socket.send('{"action": "subscribe", "channel": "trades", "pair": "BTC-USD"}')
        replies = (it for it in map(json.loads, socket) if it["type"] != "heartbeat")

        assert [next(replies)["error"]["reason"] for _ in "ab"] == ["forbidden"] * 2
        assert next(replies)["type"] == "subscribed"
    assert not any(token in guarded.service.stderr for token in TOKENS.values())


@pytest.mark.parametrize(
    ("headers", "reason"),
    [
        ({"host": "other.test:3000"}, "wrong_host"),
        ({"host": "localhost.other.test"}, "wrong_host"),
        ({"host": "127.0.0.1.other.test"}, "wrong_host"),
        ({"origin": "http://other.test"}, "cross_site"),
        ({"origin": "http://127.0.0.1:1"}, "cross_site"),
        ({"origin": "null"}, "cross_site"),
        ({"referer": "http://other.test/page"}, "cross_site"),
        ({"sec-fetch-site": "same-site"}, "cross_site"),
        ({"sec-fetch-site": "cross-site", "accept": "text/html"}, "cross_site"),
        ({"sec-fetch-site": "none", "sec-purpose": "prefetch"}, "cross_site"),
        ({"sec-fetch-site": "none"}, None),
        ({"host": "[::1]:3000"}, None),
        ({"host": "LOCALHOST:3000", "origin": "http://localhost:3000"}, None),
    ],
    ids=str,
)
def test_requests_that_a_browser_makes_for_another_site_are_refused(engine, base, headers, reason):
    response = engine.http.get(f"/add_pair?price_ticker={base}&ref_ticker=b", headers=headers)

    assert response.json().get("error", {}).get("reason") == reason
    assert engine.http.get(f"/v1/pairs/{base}-B").is_success == (reason is None)


def test_a_socket_from_another_site_cannot_pass_for_a_link(engine):
    headers = {"origin": "http://other.test", "accept": "text/html"}
    with pytest.raises(InvalidStatus, match="403"):
        connect(socket_url(engine.url), proxy=None, additional_headers=headers)


def test_with_a_token_a_proxy_may_pass_on_any_host(guarded):
    headers = {"host": "market.test", "origin": "https://market.test"}
    assert guarded.http.get("/v1/pairs", headers=headers).is_success


@pytest.mark.parametrize(
    ("tokens", "message"),
    [((None, None, "p"), "set --token"), (("a", None, "a"), "the same"), (("a b",), "no spaces")],
)
def test_tokens_that_would_not_protect_are_refused(tokens, message):
    with pytest.raises(CrossbookError, match=message):
        Guard(*tokens)
