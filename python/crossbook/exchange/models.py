"""Pairs, orders and books. Amounts are exact `Decimal`s."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from decimal import Decimal
from enum import Enum
from typing import NamedTuple, dataclass_transform

from crossbook._core.matching import SelfTrade, Side, State, TimeInForce


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Model:
    """Makes its subclasses frozen dataclasses, whose `repr` leaves out the defaults."""

    def __init_subclass__(cls) -> None:
        dataclass(cls, frozen=True, kw_only=True, repr=False)

    def __repr__(self) -> str:
        values = ((it.name, getattr(self, it.name), it.default) for it in fields(self))  # type: ignore[arg-type]
        shown = (f"{name}={_show(value)}" for name, value, usual in values if value is not usual)
        return f"{type(self).__name__}({', '.join(shown)})"


def _show(value: object) -> str:
    if isinstance(value, datetime):
        return repr(value.isoformat())
    return repr(value.value if isinstance(value, Enum) else value)


class Pair(Model):
    """A pair and its settings."""

    pair: str
    """Its name, such as `BTC-USD`."""
    pair_id: str
    """Its id in the classic protocol."""
    base: str
    quote: str
    tick_size: Decimal
    lot_size: Decimal
    min_quantity: Decimal
    max_quantity: Decimal
    price_band_bps: int | None = None
    self_trade: SelfTrade
    state: State


class OrderIdentity(Model):
    """What every message about an order says of it."""

    order_id: str
    user_id: str
    client_order_id: str | None = None
    pair: str
    side: Side
    price: Decimal | None = None
    """None for a market order."""


class OrderTerms(OrderIdentity):
    """An order as it was asked for."""

    quantity: Decimal
    """The total, fills included."""
    time_in_force: TimeInForce
    self_trade: SelfTrade
    post_only: bool = False
    expires_at: datetime | None = None
    display_quantity: Decimal | None = None
    stop_price: Decimal | None = None
    worst_price: Decimal | None = None
    spend_cap: Decimal | None = None


class Order(OrderTerms):
    """An order, and how far it has come."""

    status: str
    """`open`, `untriggered`, or why it closed, such as `filled` or `cancelled`."""
    open_quantity: Decimal
    filled_quantity: Decimal
    filled_amount: Decimal
    """What its fills add up to, in the quote asset."""
    created_at: datetime


class Level(NamedTuple):
    """The quantity that is visible at a price."""

    price: Decimal
    quantity: Decimal


class Depth(Model):
    """The best levels of a book, as of `sequence`."""

    sequence: int
    pair: str
    state: State
    last_price: Decimal | None = None
    indicative_price: Decimal | None = None
    """Where an auction would uncross now."""
    indicative_quantity: Decimal | None = None
    bids: list[Level]
    asks: list[Level]


class OpenSums(dict[str, Decimal]):
    """What a user's open orders reserve, by asset. `sums[asset]` takes any case, and may be 0."""

    def __init__(self, sequence: int, sums: Mapping[str, str | Decimal]) -> None:
        super().__init__({asset: Decimal(amount) for asset, amount in sums.items()})
        self.sequence = sequence

    def __missing__(self, asset: str) -> Decimal:
        return self.get(asset.upper(), Decimal(0))
