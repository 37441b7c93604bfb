import contextlib
import random
import sqlite3
import sys
from collections import Counter
from decimal import Decimal

from crossbook.client import Client
from crossbook.exchange import Amend, Limit, Market
from tests.support.engine import EngineProcess
from tests.support.processes import Service
from tests.support.reference import ROOT
from tests.support.waiting import wait_until

USERS, PAIR = ["ann", "bob", "cy"], "BTC-USD"


def trade(client, rng):
    commands = []
    for _ in range(100):
        start = rng.choice(USERS), PAIR, rng.choice(["buy", "sell"])
        price, quantity = Decimal(rng.randint(990, 1010)) / 10, rng.randint(1, 9)
        commands.append(
            rng.choice([Limit(*start, price, quantity)] * 4 + [Market(*start, quantity)])
        )
    reports = client.batch(commands)
    client.batch([Amend(it.order.order_id, quantity=rng.randint(1, 12)) for it in reports[::4]])
    return client.depth(PAIR).sequence


def query(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as ledger:
        try:
            return ledger.execute(sql).fetchall()
        except sqlite3.OperationalError:
            return []


def test_balances_are_settled_once_though_the_service_and_the_engine_are_killed(tmp_path):
    path, rng = tmp_path / "ledger.db", random.Random(1)

    def wait_until_settled(sequence):
        wait_until(lambda: query(path, f"SELECT 1 FROM progress WHERE sequence >= {sequence}"), 90)

    with EngineProcess(tmp_path / "data") as engine, Client(engine.url) as client:
        client.add_pair("BTC", "USD", tick_size="0.1")
        example = {"program": [sys.executable, ROOT / "examples/settlement.py"]}
        with Service(path, engine.url, **example):
            wait_until_settled(trade(client, rng))
            wait_until_settled(trade(client, rng) - 200)
        with Service(path, engine.url, **example):
            wait_until_settled(trade(client, rng) - 200)
            engine.kill()
            engine.start()
            wait_until_settled(trade(client, rng))

        balances = Counter()
        for fill in {it for user in USERS for it in client.fills(user, limit=1000)}:
            for party, sign in ((fill.buyer, 1), (fill.seller, -1)):
                balances[party.user_id, "BTC"] += sign * fill.quantity
                balances[party.user_id, "USD"] -= sign * fill.quantity * fill.price
        expected = {
            (user, asset): (balance, client.open_sums(user)[asset])
            for (user, asset), balance in balances.items()
        }

    rows = query(path, "SELECT user_id, asset, balance, reserved FROM accounts")
    assert len(expected) == 6
    assert {row[:2]: tuple(map(Decimal, row[2:])) for row in rows} == expected
