"""The core's answer to a command, as msgspec decodes it."""

from msgspec import Struct

from crossbook.exchange.errors import RefusedError
from crossbook.exchange.events import Trade
from crossbook.exchange.models import Order, Pair


class Refusal(Struct):
    """Why a command or a request was turned down."""

    reason: str
    message: str
    leader_url: str | None = None
    """Where to go instead, if a standby says this."""

    def exception(self, sequence: int | None) -> RefusedError:
        """`sequence` is of the event that records it, if one does."""
        return RefusedError(self.reason, self.message, sequence)


class Answer(Struct):
    """It has an `error`, or else the fields that suit its command."""

    sequence: int
    error: Refusal | None = None
    order: Order | None = None
    fills: list[Trade] = []
    cancelled: int = 0
    pair: Pair | None = None
