"""`Exchange`, and the commands, models and events that it shares with the engine's client."""

from crossbook.exchange.commands import (
    AddPair,
    Amend,
    Cancel,
    CancelAll,
    Command,
    Limit,
    Market,
    UpdatePair,
)
from crossbook.exchange.errors import RefusedError
from crossbook.exchange.events import (
    CommandRejected,
    CommandRepeated,
    Event,
    Funds,
    OrderAccepted,
    OrderAmended,
    OrderClosed,
    OrderReport,
    OrderRested,
    OrdersCancelled,
    OrderTriggered,
    PairAdded,
    PairUpdated,
    Party,
    PublicTrade,
    Trade,
    read_event,
)
from crossbook.exchange.local import Exchange
from crossbook.exchange.models import Depth, Level, OpenSums, Order, Pair

__all__ = [
    "AddPair",
    "Amend",
    "Cancel",
    "CancelAll",
    "Command",
    "CommandRejected",
    "CommandRepeated",
    "Depth",
    "Event",
    "Exchange",
    "Funds",
    "Level",
    "Limit",
    "Market",
    "OpenSums",
    "Order",
    "OrderAccepted",
    "OrderAmended",
    "OrderClosed",
    "OrderReport",
    "OrderRested",
    "OrderTriggered",
    "OrdersCancelled",
    "Pair",
    "PairAdded",
    "PairUpdated",
    "Party",
    "PublicTrade",
    "RefusedError",
    "Trade",
    "UpdatePair",
    "read_event",
]

# Pickles name the class by this, so they outlive a change of the files.
Exchange.__module__ = __name__
