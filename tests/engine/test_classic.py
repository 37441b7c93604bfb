"""The classic protocol, through a real engine and a stock Redis."""

import json
import shutil
import signal
import threading

import pytest

from tests.engine.rig import Channels, classic
from tests.support.engine import EngineProcess
from tests.support.processes import Service, crossbook, free_port
from tests.support.waiting import wait_until


@pytest.fixture
def engine(tmp_path, redis_server):
    with EngineProcess(tmp_path / "data", "--redis", redis_server.url) as engine:
        yield engine


@pytest.fixture
def pair(engine):
    return engine.get("/add_pair", price_ticker="btc", ref_ticker="usd")["uuid"]


@pytest.fixture
def channels(redis_server):
    return Channels(redis_server)


def wait_for_subscription(redis_server):
    wait_until(lambda: redis_server.client.pubsub_numsub("incoming_orders")[0][1])


def test_a_trade_and_its_remainder_survive_a_kill(engine, pair, channels):
    _, bid = channels.ask(classic(pair, "ann", "BID", 100, 1))
    channel, trade = channels.ask(classic(pair, "bob", "ask", 99, 2))
    created_channel, ask = channels.receive()

    assert (channel, created_channel) == ("trades_completed", "created_orders")
    assert trade.pop("timestamp").isdigit()
    assert json.loads(trade.pop("pair")) == engine.get("/all_pairs")[0]
    assert trade == {
        "pair_id": pair,
        "execution_price": "100",
        "filled_amount": "1",
        "side": "ASK",
        "bid_user_id": "ann",
        "ask_user_id": "bob",
        "bid_order_id": bid["uuid"],
        "ask_order_id": ask["uuid"],
        "sequence": "5",
    }
    engine.kill()
    engine.start()
    assert engine.get(f"/orderbook/{pair}") == {"asks": [{"price": 99, "sum": 1}], "bids": []}
    assert [engine.get(f"/user_order_sums/bob/{it}") for it in ("btc", "usd")] == [1, 0]
    assert engine.get(f"/user_open_orders/bob/{pair}")[0]["uuid"] == ask["uuid"]

    channels.send(json.dumps({"order_type": "DELETE", "uuid": ask["uuid"]}))
    wait_until(lambda: engine.get(f"/orderbook/{pair}") == {"asks": [], "bids": []})


def test_each_bad_message_is_rejected_by_name_and_changes_nothing(engine, pair, channels):
    def order(**changes):
        return json.dumps(json.loads(classic(pair, "bob", "ASK", 100, 1)) | changes)

    channels.ask(classic(pair, "ann", "BID", 100, 1))
    for message, reason, words in [
        (b"\xff\x00", "malformed", "not a JSON object"),
        ("[]", "malformed", "not a JSON object"),
        ("x" * 3_000_000, "malformed", "at most 65536 bytes"),
        (order(order_type="SELL"), "malformed", "`order_type` must be one of BID, ASK, DELETE"),
        (order(fill_or_kill="no"), "malformed", "`fill_or_kill`"),
        (order(user_id=None), "malformed", "`user_id`"),
        (order(amount=0), "invalid_quantity", "quantity"),
        (order(amount=2**64), "invalid_quantity", "quantity"),
        (order(price=-1), "invalid_price", "price"),
        (order(price=99.5), "off_grid", "price is not a multiple of 1"),
        (order(pair=pair[:-1] + "9"), "unknown_pair", "no such pair"),
        (order(amount=2, fill_or_kill=True), "killed", "in full"),
        (order(order_type="BID", order_execution_type="market"), "unfilled", "nothing"),
        (json.dumps({"order_type": "delete", "uuid": pair}), "unknown_order", "no open order"),
    ]:
        channel, rejection = channels.ask(message)
        assert (channel, rejection["reason"]) == ("rejected_orders", reason)
        assert words in rejection["message"]
        assert rejection.keys() & {"input", "uuid", "amount"}

    assert engine.get(f"/orderbook/{pair}") == {"asks": [], "bids": [{"price": "100", "sum": "1"}]}


def test_a_market_order_ignores_its_price_and_never_rests(engine, pair, channels):
    user = 'a"\\\r\n<b>é'
    channels.ask(classic(pair, user, "BID", 2**63 - 1, 1))

    _, trade = channels.ask(classic(pair, user, "ASK", None, 5, order_execution_type="MARKET"))

    assert (trade["execution_price"], trade["ask_user_id"]) == (str(2**63 - 1), user)
    assert engine.get(f"/orderbook/{pair}") == {"asks": [], "bids": []}


def test_a_subscriber_gets_each_message_once_across_kills(engine, pair, channels, redis_server):
    stop = threading.Event()

    def flood():
        while not stop.wait(0.001):
            with redis_server.client.pipeline(transaction=False) as batch:
                for side in ("BID", "ASK") * 10:
                    batch.publish("incoming_orders", classic(pair, "ann", side, 100, 1))
                batch.execute()

    received = []
    sender = threading.Thread(target=flood)
    sender.start()
    try:
        for _ in range(3):
            start = engine.get("/v1/events", limit=1)["sequence"]
            while not received or received[-1] < start + 500:
                received.append(int(channels.receive()[1]["sequence"]))
            engine.kill()
            engine.start()
    finally:
        stop.set()
        sender.join()
    channels.send("the end")
    while (message := channels.receive())[0] != "rejected_orders":
        received.append(int(message[1]["sequence"]))

    events = []
    while page := engine.get("/v1/events", after=len(events), limit=1000)["events"]:
        events += page
    assert received == [it["sequence"] for it in events if it["event"] in ("order_rested", "trade")]


def test_a_clean_stop_runs_and_publishes_every_order_it_was_sent(engine, pair, redis_server):
    with redis_server.client.pipeline(transaction=False) as batch:
        for _ in range(20_000):
            batch.publish("incoming_orders", classic(pair, "ann", "BID", 100, 1))
        batch.execute()

    assert engine.stop() == 0

    assert redis_server.client.xlen("crossbook:{main}:events") == 1 + 2 * 20_000
    assert not redis_server.client.exists("crossbook:{main}:lease")


def test_it_starts_without_redis_and_publishes_its_backlog_once_redis_is_back(
    tmp_path, redis_server
):
    redis_server.kill()
    with EngineProcess(tmp_path / "data", "--redis", redis_server.url) as engine:
        pair = engine.get("/add_pair", price_ticker="btc", ref_ticker="usd")["uuid"]
        for user in ("ann", "bob"):
            engine.post(
                "/v1/orders", user_id=user, pair="BTC-USD", side="buy", price="1", quantity="1"
            )
            engine.service.process.send_signal(signal.SIGSTOP)
            redis_server.start()
            channels = Channels(redis_server)
            engine.service.process.send_signal(signal.SIGCONT)

            # Redis forgot the cursor, and still nothing comes twice.
            assert channels.receive()[1]["user_id"] == user
            wait_for_subscription(redis_server)
            assert channels.ask(classic(pair, "cy", "BID", 1, 1))[1]["user_id"] == "cy"
            wait_until(lambda: 'lag{follower="channels"} 0.0' in engine.http.get("/metrics").text)
            redis_server.kill()
        redis_server.start()


def test_a_second_engine_is_refused_the_folder_and_the_shard(engine, pair, redis_server, tmp_path):
    def start(folder):
        return crossbook("engine", "--data", folder, "--http-port", 0, "--redis", redis_server.url)

    crossbook("journal", "backup", tmp_path / "copy", "--data", engine.folder, check=True)
    for folder, words in [
        (engine.folder, "another engine is using"),
        (tmp_path / "other", "another journal"),
        (tmp_path / "copy", "another engine holds"),
    ]:
        result = start(folder)
        assert result.returncode == 1
        assert words in result.stderr.splitlines()[-1]
    assert redis_server.client.pubsub_numsub("incoming_orders")[0][1] == 1


def test_an_older_backup_is_refused_by_a_redis_that_has_seen_more(engine, pair, channels, tmp_path):
    crossbook("journal", "backup", tmp_path / "copy", "--data", engine.folder, check=True)
    channels.ask(classic(pair, "ann", "BID", 100, 1))
    engine.stop()
    shutil.rmtree(engine.folder)
    (tmp_path / "copy").rename(engine.folder)

    engine.start(wait=False)

    assert engine.service.process.wait(60) == 1
    assert "as an older backup would" in engine.service.stderr


def test_listen_prints_a_channel(pair, channels, redis_server):
    with Service("listen", "orders", env={"CROSSBOOK_REDIS": redis_server.url}) as listener:
        listener.wait_for("listening to created_orders")
        _, created = channels.ask(classic(pair, "ann", "BID", 100, 1))
        listener.wait_for(created["uuid"])

        assert listener.stop(signal.SIGINT) == 0
        assert json.loads(listener.stdout) == created


def test_listen_without_redis_says_so_and_keeps_the_password():
    result = crossbook("listen", "trades", "--redis", f"redis://:hunter2@127.0.0.1:{free_port()}")

    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert "no Redis at" in line
    assert "hunter2" not in line
