"""What has happened. Together, events hold all that settlement needs."""

from collections.abc import Buffer, Mapping
from datetime import datetime
from decimal import Decimal

import msgspec

from crossbook._core.matching import Side
from crossbook.exchange.models import Model, Order, OrderIdentity, OrderTerms, Pair


class Funds(Model):
    """An amount of an asset."""

    asset: str
    amount: Decimal


class Event(Model):
    """Any event. A kind that this release does not know is no more than this."""

    sequence: int
    time: datetime
    request_id: str | None = None
    """Of the cancel or amend that caused it."""


class OrderAccepted(OrderTerms, Event):
    """An order's first event."""

    reserved: Funds


class OrderRested(OrderIdentity, Event):
    """The order has joined the book."""

    open_quantity: Decimal


class OrderTriggered(OrderIdentity, Event):
    """A trade has reached the order's stop price."""

    open_quantity: Decimal


class OrderAmended(OrderIdentity, Event):
    """The order has a new price or total."""

    quantity: Decimal
    open_quantity: Decimal
    kept_place: bool
    reserved: Funds
    released: Funds


class OrderClosed(OrderIdentity, Event):
    """An order's last event."""

    reason: str
    filled_quantity: Decimal
    released: Funds


class PublicTrade(Event):
    """A trade, as anyone may see it."""

    pair: str
    price: Decimal
    quantity: Decimal
    amount: Decimal
    """The price times the quantity."""
    taker_side: Side
    auction: bool


class Party(Model):
    """One side of a trade."""

    order_id: str
    user_id: str
    client_order_id: str | None = None
    open_quantity: Decimal
    released: Funds
    """What the order no longer reserves. A buyer who got a better price pays less than this."""


class Trade(PublicTrade):
    """`buyer` gets `quantity` of `base`, and `seller` gets `amount` of `quote`."""

    base: str
    quote: str
    buyer: Party
    seller: Party


class Notice(Event):
    """Tells the sender what became of a command, and changes nothing."""

    user_id: str | None = None
    client_order_id: str | None = None
    order_id: str | None = None


class CommandRejected(Notice):
    """The command was refused."""

    reason: str
    message: str
    input: str | None = None
    """The start of a message that could not be read."""


class CommandRepeated(Notice):
    """A command on the Redis stream had run before."""

    first_sequence: int


class OrdersCancelled(Notice):
    """A cancel-all has ended."""

    count: int


class PairAdded(Pair, Event):
    """There is a new pair."""


class PairUpdated(Pair, Event):
    """The pair has new limits or a new state."""


class OrderReport(Model):
    """An order as a command left it, and its trades in that command."""

    sequence: int
    order: Order
    fills: list[Trade]


_KINDS: dict[str, type[Event]] = {
    "order_accepted": OrderAccepted,
    "order_rested": OrderRested,
    "order_triggered": OrderTriggered,
    "order_amended": OrderAmended,
    "order_closed": OrderClosed,
    "trade": Trade,
    "command_rejected": CommandRejected,
    "command_repeated": CommandRepeated,
    "orders_cancelled": OrdersCancelled,
    "pair_added": PairAdded,
    "pair_updated": PairUpdated,
}


class _Tag(msgspec.Struct):
    event: str


def read_event(data: Mapping[str, object]) -> Event:
    """The model of a parsed event, whether it came by HTTP, WebSocket or the Redis stream."""
    kind = _KINDS.get(str(data["event"]), Event)
    # The WebSocket's `trades` channel names no parties.
    return msgspec.convert(data, PublicTrade if kind is Trade and "buyer" not in data else kind)


def decode_event(text: Buffer) -> Event:
    """`read_event` for a whole event, straight from the JSON."""
    kind = msgspec.json.decode(text, type=_Tag).event
    return msgspec.json.decode(text, type=_KINDS.get(kind, Event))
