"""What can be asked of an exchange, in this process or over HTTP."""

import operator
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from decimal import Decimal
from types import EllipsisType
from typing import Any, ClassVar

from crossbook._core.matching import SelfTrade, Side, State, TimeInForce
from crossbook.exchange.answers import Answer
from crossbook.exchange.errors import RefusedError
from crossbook.exchange.events import OrderReport
from crossbook.exchange.models import Pair

type Json = dict[str, Any]
type Amount = Decimal | int | str
"""A price, a quantity or a sum. Never a float, which cannot hold most decimals."""

_AMOUNTS = {
    *("price", "quantity", "display_quantity", "stop_price", "worst_price", "spend_cap"),
    *("tick_size", "lot_size", "min_quantity", "max_quantity"),
}


@dataclass
class Command[Result]:
    """Something to do, which gives a `Result`."""

    constants: ClassVar[Json]
    """The fields that every command of its class sends."""
    id_field: ClassVar[str | None] = None
    """The field that makes it safe to send twice."""

    def to_json(self) -> Json:
        """Its fields as the engine takes them. Raises `TypeError` for a float."""
        data, fields = self.constants.copy(), self.__dataclass_fields__
        for name, value in vars(self).items():
            if value is not fields[name].default:
                data[name] = _digits(name, value) if name in _AMOUNTS else value
        if isinstance(expiry := data.get("expires_at"), datetime):
            data["expires_at"] = expiry.isoformat()
        return data

    def outcome(self, answer: Answer) -> Result | RefusedError:
        """What the engine's answer means."""
        return answer.error.exception(answer.sequence) if answer.error else self._result(answer)

    def _result(self, answer: Answer) -> Result:
        raise NotImplementedError


def _digits(name: str, value: Any) -> str:
    if type(value) is int or isinstance(value, (Decimal, str)):
        return str(value)
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be a Decimal, an int or a string, not {type(value).__name__}")
    return str(operator.index(value))


class _OrderCommand(Command[OrderReport]):
    id_field = "request_id"

    def _result(self, answer: Answer) -> OrderReport:
        assert answer.order
        return OrderReport(sequence=answer.sequence, order=answer.order, fills=answer.fills)


@dataclass(kw_only=True)
class _Place(_OrderCommand):
    id_field = "client_order_id"

    client_order_id: str | None = None
    time_in_force: TimeInForce | str = TimeInForce.GTC
    self_trade: SelfTrade | str | None = None
    stop_price: Amount | None = None
    expires_at: datetime | None = None


@dataclass
class Limit(_Place):
    """Place an order at `price` or better.

    `display_quantity` makes it an iceberg, `stop_price` a stop-limit, and `expires_at`, which needs
    a time zone, good till then. `self_trade` is the pair's own unless it is given.
    """

    constants: ClassVar[Json] = {"action": "place"}

    user_id: str
    pair: str
    side: Side | str
    price: Amount
    quantity: Amount
    _: KW_ONLY
    post_only: bool = False
    display_quantity: Amount | None = None


@dataclass
class Market(_Place):
    """Place an order that takes what there is and never rests.

    It stops at `worst_price`, or when a buy would spend more than `spend_cap` of the quote asset.
    With a `stop_price` it waits for a trade there, and a buy then needs one of those two bounds.
    """

    constants: ClassVar[Json] = {"action": "place", "type": "market"}

    user_id: str
    pair: str
    side: Side | str
    quantity: Amount
    _: KW_ONLY
    worst_price: Amount | None = None
    spend_cap: Amount | None = None


@dataclass
class Cancel(_OrderCommand):
    """Cancel an order. With a `user_id`, only if it is that user's."""

    constants: ClassVar[Json] = {"action": "cancel"}

    order_id: str
    _: KW_ONLY
    user_id: str | None = None
    request_id: str | None = None


@dataclass
class Amend(_OrderCommand):
    """Change an order. `quantity` is its new total, fills included, so no fill can race with it."""

    constants: ClassVar[Json] = {"action": "amend"}

    order_id: str
    _: KW_ONLY
    price: Amount | None = None
    quantity: Amount | None = None
    user_id: str | None = None
    request_id: str | None = None


@dataclass
class CancelAll(Command[int]):
    """Cancel a user's orders, or with `all_users` everyone's, and give their number."""

    constants: ClassVar[Json] = {"action": "cancel_all"}
    id_field = "request_id"

    user_id: str | None = None
    _: KW_ONLY
    all_users: bool = False
    pair: str | None = None
    side: Side | str | None = None
    request_id: str | None = None

    def _result(self, answer: Answer) -> int:
        return answer.cancelled


@dataclass(kw_only=True)
class _PairCommand(Command[Pair]):
    min_quantity: Amount | None = None
    max_quantity: Amount | None = None
    price_band_bps: int | EllipsisType | None = ...
    self_trade: SelfTrade | str | None = None
    state: State | str | None = None

    def _result(self, answer: Answer) -> Pair:
        assert answer.pair
        return answer.pair


@dataclass
class AddPair(_PairCommand):
    """Add the pair `BASE-QUOTE`. Unless told otherwise, a self-trade there cancels the taker."""

    constants: ClassVar[Json] = {"action": "add_pair"}

    base: str
    quote: str
    _: KW_ONLY
    tick_size: Amount = 1
    lot_size: Amount = 1


@dataclass
class UpdatePair(_PairCommand):
    """Change the settings that are given. `price_band_bps=None` removes the band."""

    constants: ClassVar[Json] = {"action": "update_pair"}

    pair: str


type TradingCommand = Limit | Market | Cancel | Amend | CancelAll
"""What a batch can hold."""
type Outcome = OrderReport | int | RefusedError
"""What became of one command of a batch."""
