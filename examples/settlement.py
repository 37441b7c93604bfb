"""Settle balances from an engine's events, exactly once, however often this is killed.

    python examples/settlement.py ledger.db http://localhost:3000

An event's transfers and its sequence are stored in one transaction. So after a crash either both
are there or neither is, and the stored sequence says where to go on.
"""

import decimal
import os
import sqlite3
import sys
from decimal import Decimal

from crossbook.client import Client
from crossbook.exchange import Event, OrderAccepted, OrderAmended, OrderClosed, Trade

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS accounts (
    user_id TEXT, asset TEXT, balance TEXT, reserved TEXT, PRIMARY KEY (user_id, asset)
);
CREATE TABLE IF NOT EXISTS progress (only INTEGER PRIMARY KEY, sequence INTEGER);
INSERT OR IGNORE INTO progress VALUES (1, 0);
"""
ZERO = Decimal(0)


def change(
    ledger: sqlite3.Connection,
    user_id: str,
    asset: str,
    balance: Decimal = ZERO,
    reserved: Decimal = ZERO,
) -> None:
    """Add to an account. Amounts are stored as text, since SQLite's numbers would round them."""
    query = "SELECT balance, reserved FROM accounts WHERE user_id = ? AND asset = ?"
    old = ledger.execute(query, (user_id, asset)).fetchone() or (0, 0)
    new = str(Decimal(old[0]) + balance), str(Decimal(old[1]) + reserved)
    ledger.execute("REPLACE INTO accounts VALUES (?, ?, ?, ?)", (user_id, asset, *new))


def settle(ledger: sqlite3.Connection, event: Event) -> None:
    """Make the changes that one event calls for."""
    match event:
        case OrderAccepted(reserved=funds):
            change(ledger, event.user_id, funds.asset, reserved=funds.amount)
        case OrderAmended(reserved=more, released=less):
            change(ledger, event.user_id, more.asset, reserved=more.amount - less.amount)
        case OrderClosed(released=funds):
            change(ledger, event.user_id, funds.asset, reserved=-funds.amount)
        case Trade(buyer=buyer, seller=seller):
            change(ledger, buyer.user_id, event.quote, -event.amount, -buyer.released.amount)
            change(ledger, buyer.user_id, event.base, event.quantity)
            change(ledger, seller.user_id, event.base, -event.quantity, -seller.released.amount)
            change(ledger, seller.user_id, event.quote, event.amount)


def main(path: str, *urls: str) -> None:
    """Follow the engine at `urls` for ever."""
    # Python's default of 28 digits would round a large sum without a word.
    decimal.setcontext(decimal.Context(prec=200, traps=[decimal.Inexact]))
    ledger = sqlite3.connect(path)
    ledger.executescript(SCHEMA)
    [settled] = ledger.execute("SELECT sequence FROM progress").fetchone()
    with Client(urls, token=os.environ.get("CROSSBOOK_TOKEN")) as client:
        for event in client.events(after=settled):
            with ledger:
                # If a second copy of this service got here first, no row matches.
                step = "UPDATE progress SET sequence = :to WHERE sequence = :to - 1"
                if ledger.execute(step, {"to": event.sequence}).rowcount:
                    settle(ledger, event)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
