from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple, Self, final

__all__ = [
    "CLOSE_REASONS",
    "FIELDS",
    "REFUSALS",
    "Closed",
    "Cost",
    "DepthLevel",
    "FileRun",
    "Fill",
    "OpenOrder",
    "OrderBook",
    "OutputColumn",
    "QueuePlace",
    "Report",
    "SelfTrade",
    "Side",
    "State",
    "StateChange",
    "Status",
    "TableRun",
    "TimeInForce",
    "Uncrossing",
]

FIELDS: list[str]
REFUSALS: list[str]
CLOSE_REASONS: list[str]

class Side(StrEnum):
    BUY = "buy"
    SELL = "sell"

class TimeInForce(StrEnum):
    GTC = "gtc"
    IOC = "ioc"
    FOK = "fok"

class SelfTrade(StrEnum):
    ALLOW = "allow"
    CANCEL_TAKER = "cancel_taker"
    CANCEL_MAKER = "cancel_maker"
    CANCEL_BOTH = "cancel_both"

class State(StrEnum):
    OPEN = "open"
    CANCEL_ONLY = "cancel_only"
    HALTED = "halted"
    AUCTION = "auction"

class Status(StrEnum):
    RESTING = "resting"
    PARKED = "parked"
    FILLED = "filled"
    CANCELLED = "cancelled"
    REFUSED = "refused"

class Fill(NamedTuple):
    maker_id: int
    taker_id: int
    price: int
    quantity: int

class Closed(NamedTuple):
    order_id: int
    reason: str
    quantity: int

class StateChange(NamedTuple):
    fills: list[Fill]
    triggered: list[int]
    closed: list[Closed]

class DepthLevel(NamedTuple):
    price: int
    quantity: int
    orders: int

class OpenOrder(NamedTuple):
    order_id: int
    side: Side
    price: int | None
    quantity: int
    visible: int
    time_in_force: TimeInForce
    owner: int | None
    self_trade: SelfTrade
    post_only: bool
    expires_at: int | None
    display: int | None
    stop_price: int | None
    worst_price: int | None
    spend_cap: int | None

class QueuePlace(NamedTuple):
    orders_ahead: int
    quantity_ahead: int

class Cost(NamedTuple):
    quantity: int
    cost: int
    worst_price: int | None

class Uncrossing(NamedTuple):
    price: int
    quantity: int
    surplus: int
    surplus_side: Side | None

@final
class Report:
    @property
    def status(self) -> Status: ...
    @property
    def fills(self) -> list[Fill]: ...
    @property
    def filled(self) -> int: ...
    @property
    def reason(self) -> str | None: ...
    @property
    def message(self) -> str | None: ...
    @property
    def triggered(self) -> list[int]: ...
    @property
    def closed(self) -> list[Closed]: ...

@final
class OrderBook:
    def __new__(
        cls,
        *,
        min_quantity: int | None = None,
        max_quantity: int | None = None,
        price_band_bps: int | None = None,
    ) -> Self: ...
    def limit(
        self,
        order_id: int,
        side: Side | str,
        price: int,
        quantity: int,
        time_in_force: TimeInForce | str = ...,
        *,
        owner: int | None = None,
        self_trade: SelfTrade | str = ...,
        post_only: bool = False,
        expires_at: int | None = None,
        display: int | None = None,
        stop_price: int | None = None,
    ) -> Report: ...
    def market(
        self,
        order_id: int,
        side: Side | str,
        quantity: int,
        time_in_force: TimeInForce | str = ...,
        *,
        owner: int | None = None,
        self_trade: SelfTrade | str = ...,
        worst_price: int | None = None,
        spend_cap: int | None = None,
        stop_price: int | None = None,
        expires_at: int | None = None,
    ) -> Report: ...
    def cancel(self, order_id: int) -> bool: ...
    def cancel_all(
        self, *, owner: int | None = None, side: Side | str | None = None
    ) -> list[int]: ...
    def amend(
        self, order_id: int, *, quantity: int | None = None, price: int | None = None
    ) -> Report: ...
    def expire(self, now: int) -> list[int]: ...
    def set_rules(
        self,
        *,
        min_quantity: int | None = None,
        max_quantity: int | None = None,
        price_band_bps: int | None = None,
    ) -> None: ...
    def set_state(self, state: State | str) -> StateChange: ...
    @property
    def state(self) -> State: ...
    @property
    def best_bid(self) -> int | None: ...
    @property
    def best_ask(self) -> int | None: ...
    @property
    def last_price(self) -> int | None: ...
    @property
    def price_band(self) -> tuple[int, int] | None: ...
    @property
    def next_expiry(self) -> int | None: ...
    def depth(self, side: Side | str, levels: int | None = None) -> list[DepthLevel]: ...
    def quantity_at(self, side: Side | str, price: int) -> int: ...
    def order(self, order_id: int) -> OpenOrder | None: ...
    def orders(
        self, *, owner: int | None = None, side: Side | str | None = None
    ) -> list[OpenOrder]: ...
    def queue_place(self, order_id: int) -> QueuePlace | None: ...
    def cost_to_fill(self, side: Side | str, quantity: int) -> Cost: ...
    def indicative(self) -> Uncrossing | None: ...
    def copy(self) -> Self: ...
    def __copy__(self) -> Self: ...
    def __deepcopy__(self, memo: object, /) -> Self: ...
    def __getstate__(self) -> bytes: ...
    def __setstate__(self, state: bytes) -> None: ...
    def __len__(self) -> int: ...
    def __contains__(self, order_id: object, /) -> bool: ...

@final
class OutputColumn:
    @property
    def address(self) -> int: ...
    @property
    def size(self) -> int: ...

@final
class TableRun:
    def __new__(cls, tick_size: str, lot_size: str) -> Self: ...
    def apply(
        self, book: OrderBook, columns: Sequence[object], rows: int
    ) -> tuple[int, str, str] | None: ...
    def take(self) -> tuple[list[OutputColumn], list[OutputColumn], list[OutputColumn]]: ...

@final
class FileRun:
    def __new__(cls, tick_size: str, lot_size: str) -> Self: ...
    @property
    def rows(self) -> int: ...
    def apply(self, columns: Sequence[object], rows: int) -> None: ...
    def start_csv(self, separator: int, header: Sequence[str | None], line: int) -> None: ...
    def apply_csv(self, data: bytes) -> None: ...
    def take(self) -> tuple[bytes, bytes]: ...
