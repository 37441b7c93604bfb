"""schemathesis calls every route of the served contract, and holds each response to it."""

import json
import subprocess
import sys

import jsonschema_rs
import schemathesis

from crossbook.engine.http.classic import ClassicRoutes
from crossbook.engine.http.commands import CommandRoutes
from crossbook.engine.http.description import contract
from crossbook.engine.http.reads import ReadRoutes
from crossbook.exchange import Event, read_event
from crossbook.web.monitoring import monitoring_routes
from tests.api.rig import place
from tests.engine.rig import COMMANDS
from tests.support.engine import EngineProcess
from tests.support.waiting import wait_until

OPERATIONS = {
    (method.upper(), path)
    for path, operations in contract()["paths"].items()
    for method in operations.keys() - {"parameters"}
}
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"
# Ids cannot be guessed, so some of the cases get those of real things. Nor should a case wait.
CONFIG = """
[dictionaries]
orders = {{values = {orders}}}
pairs = {{values = ["{pair_id}"]}}
[parameters]
"path.order_id" = {{dictionary = "orders", probability = 0.8}}
"path.pair_id" = {{dictionary = "pairs", probability = 0.8}}
"query.wait_ms" = 0
# In the contract's order, single orders are cancelled before a cancel-all leaves none.
[phases.fuzzing]
operation-ordering = "none"
"""


def test_the_contract_is_valid_and_lists_exactly_the_routes(engine):
    groups = (kind(None).routes() for kind in (CommandRoutes, ReadRoutes, ClassicRoutes))
    routes = [route for group in (*groups, monitoring_routes(None)) for route in group]

    schemathesis.openapi.from_dict(engine.get("/openapi.json")).validate()
    assert {(route.method, route.path) for route in routes} == OPERATIONS
    assert 'href="/openapi.json"' in engine.http.get("/").text


def test_every_route_succeeds_and_no_input_breaks_the_contract(tmp_path):
    with EngineProcess(tmp_path / "data") as engine:
        pair_id = engine.post("/v1/pairs", base="BTC", quote="USD")["pair"]["pair_id"]
        bids = [place(engine, "alice", "BTC-USD", "buy", 9, 5) for _ in range(30)]
        place(engine, "bob", "BTC-USD", "sell", 9, 1)
        place(engine, "bob", "BTC-USD", "sell", 999, 1)
        orders = [bid["order"]["order_id"] for bid in bids]
        (tmp_path / "schemathesis.toml").write_text(CONFIG.format(orders=orders, pair_id=pair_id))

        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{engine.url}/openapi.json"]
        command += ["--checks", f"{CHECKS},response_schema_conformance", "--seed", "1"]
        command += ["--phases", "examples,fuzzing", "--max-examples", "12"]
        command += ["--suppress-health-check", "all"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        metrics = engine.http.get("/metrics").text

    assert result.returncode == 0, result.stdout + result.stderr
    succeeded = 'crossbook_http_request_seconds_count{{method="{}",route="{}",status="200"}}'
    assert [it for it in sorted(OPERATIONS) if succeeded.format(*it) not in metrics] == []


def cause_the_events_of_http(engine):
    ann, bob, pair = "ann", "bob", engine.post("/v1/pairs", base="BTC", quote="USD")["pair"]["pair"]
    terms = {"display_quantity": "1", "post_only": True, "expires_at": "2200-01-01T00:00:00Z"}
    ask = place(engine, ann, pair, "sell", 10, 5, client_order_id="a", **terms)["order"]
    stop = {"type": "market", "stop_price": "10", "worst_price": "11", "spend_cap": "99"}
    engine.post("/v1/orders", user_id=bob, pair=pair, side="buy", quantity="1", **stop)
    place(engine, bob, pair, "buy", 10, 1)
    for _ in range(2):
        engine.http.patch(f"/v1/orders/{ask['order_id']}", json={"price": "12", "request_id": "r"})
        engine.http.delete(f"/v1/orders/{ask['order_id']}?user_id={bob}")
    engine.post("/v1/cancel_all", user_id=ann)
    engine.http.patch(f"/v1/pairs/{pair}", json={"price_band_bps": 50})


def test_every_kind_of_event_fits_the_contract(tmp_path, redis_server):
    with EngineProcess(tmp_path / "data", "--redis", redis_server.url) as engine:
        cause_the_events_of_http(engine)
        command = json.dumps({"action": "cancel_all", "user_id": "ann", "request_id": "twice"})
        for text in (command, command, "not JSON"):
            redis_server.client.xadd(COMMANDS, {"command": text})
        wait_until(lambda: "input" in engine.get("/v1/events")["events"][-1])
        events = engine.get("/v1/events")["events"]
    document = json.loads(json.dumps(contract()))
    validator = jsonschema_rs.validator_for(document | {"$ref": "#/components/schemas/Event"})

    assert len({event["event"] for event in events}) == 11
    for event in events:
        validator.validate(event)
        assert not validator.is_valid(event | {"undocumented": 1})
        assert type(read_event(event)) is not Event
