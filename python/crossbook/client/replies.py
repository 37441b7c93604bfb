"""The bodies that an engine's routes reply with, as msgspec decodes them."""

from decimal import Decimal

from msgspec import Raw, Struct, field

from crossbook.exchange.answers import Refusal
from crossbook.exchange.events import PublicTrade, Trade
from crossbook.exchange.models import Order, Pair


class Failure(Struct):
    """With any status but 200. It has a `sequence` if an event records it."""

    error: Refusal
    sequence: int | None = None


class OnePair(Struct):
    """`/v1/pairs/{pair}`."""

    pair: Pair


class OneOrder(Struct):
    """`/v1/orders/{order_id}`."""

    order: Order


class PairsPage(Struct):
    """`/v1/pairs`."""

    next: str | None
    items: list[Pair] = field(name="pairs")


class OrdersPage(Struct):
    """`/v1/users/{user_id}/orders`."""

    next: str | None
    items: list[Order] = field(name="orders")


class Trades(Struct):
    """`/v1/pairs/{pair}/trades`."""

    trades: list[PublicTrade]


class Fills(Struct):
    """`/v1/users/{user_id}/fills`."""

    fills: list[Trade]


class Sums(Struct):
    """`/v1/users/{user_id}/open_sums`."""

    sequence: int
    open_sums: dict[str, Decimal]


class Events(Struct):
    """`/v1/events`. Each is still JSON, since its class depends on its contents."""

    events: list[Raw]


class Shard(Struct):
    """One entry of the `Directory`."""

    name: str
    origin: str
    """The 16 hex digits with which its ids begin."""
    urls: list[str]


class Directory(Struct):
    """`/v1/shards`."""

    shard: str
    """The one that replies."""
    shards: list[Shard]
    pairs: dict[str, str]
    """The name of each pair's shard."""
