"""The engine's core, in this process."""

import json
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, Self

from msgspec.json import decode

from crossbook._core import exchange as core
from crossbook.errors import CrossbookError
from crossbook.exchange.answers import Answer
from crossbook.exchange.commands import Command, Outcome, TradingCommand
from crossbook.exchange.errors import RefusedError
from crossbook.exchange.events import Event, decode_event
from crossbook.exchange.models import Depth, OpenSums, Order, Pair
from crossbook.exchange.trading import Trading

_ORIGIN = 0x8000
"""Ids begin with this version-8 mark and no random part, so a run can be repeated."""

type Clock = Callable[[], int]


class Exchange(Trading):
    """Any number of pairs, with the engine's rules and events, and no journal or server.

    `clock` gives nanoseconds since 1970. Every call first closes the orders that have expired by
    it. Only open orders are kept, and an id of the caller's is a label: a repeat runs again.
    """

    def __init__(self, *, clock: Clock = time.time_ns) -> None:
        self.on_event: list[Callable[[Event], object]] = []
        """Each is called with every event, in order. Copies and pickles leave them behind."""
        self._clock = clock
        self._state = core.State(_ORIGIN)
        self._unannounced: deque[bytes] = deque()

    def send[Result](self, command: Command[Result]) -> Result:
        """Run one command. Raises `RefusedError`."""
        commands = _refusing(core.Commands.parse, json.dumps(command.to_json()).encode())
        outcome = command.outcome(_answer(self._apply(commands), 0))
        if isinstance(outcome, RefusedError):
            raise outcome
        return outcome

    def batch(self, commands: Iterable[TradingCommand]) -> list[Outcome]:
        """Run commands at one instant. A refusal is given in its command's place, not raised."""
        commands = list(commands)
        text = json.dumps([command.to_json() for command in commands]).encode()
        applied = self._apply(_refusing(core.Commands.parse_batch, text, len(commands)))
        return [it.outcome(_answer(applied, position)) for position, it in enumerate(commands)]

    def expire(self) -> None:
        """Close the orders whose time has come."""
        if (due_ns := self._state.next_expiry_ns) is not None and due_ns <= self._clock():
            self._apply(core.Commands())

    @property
    def sequence(self) -> int:
        """Of the latest event."""
        return self._state.sequence

    def pairs(self) -> list[Pair]:
        """Every pair, in order of name."""
        return [decode(pair, type=Pair) for pair in self._current().pairs()]

    def pair(self, name: str) -> Pair:
        """One pair, by a name such as `BTC-USD`."""
        return decode(_refusing(self._current().pair, name), type=Pair)

    def depth(self, pair: str, levels: int = 100) -> Depth:
        """The best `levels` of each side of a book."""
        return decode(_refusing(self._current().depth, pair, levels), type=Depth)

    def open_order(self, order_id: str) -> Order | None:
        """The order, if it is open."""
        order = self._current().order(order_id)
        return decode(order, type=Order) if order else None

    def open_orders(self, user_id: str, pair: str | None = None) -> list[Order]:
        """A user's open orders, oldest first."""
        orders = _refusing(self._current().open_orders, user_id, pair)
        return [decode(order, type=Order) for order in orders]

    def open_sums(self, user_id: str) -> OpenSums:
        """What a user's open orders reserve, hidden and untriggered ones included."""
        state = self._current()
        return OpenSums(state.sequence, state.open_sums(user_id))

    def snapshot(self) -> bytes:
        """The whole state, in a format that later releases open."""
        return self._state.freeze().encode()

    @classmethod
    def restore(cls, snapshot: bytes, *, clock: Clock = time.time_ns) -> Self:
        """The exchange that `snapshot` was taken of."""
        exchange = cls.__new__(cls)
        exchange.__setstate__((snapshot, clock))
        return exchange

    def __getstate__(self) -> tuple[bytes, Clock]:
        return self.snapshot(), self._clock

    def __setstate__(self, state: tuple[bytes, Clock]) -> None:
        snapshot, clock = state
        Exchange.__init__(self, clock=clock)
        try:
            self._state = core.State.restore(snapshot)
        except core.DamagedError as error:
            raise CrossbookError(f"this is not a whole snapshot of an exchange: {error}") from None

    def __repr__(self) -> str:
        pairs, orders = len(self._state.pairs()), self._state.open_order_count
        return f"<Exchange pairs={pairs} open_orders={orders} sequence={self.sequence}>"

    def _current(self) -> core.State:
        self.expire()
        return self._state

    def _apply(self, commands: core.Commands) -> core.Outcome:
        outcome = self._state.apply(commands, self._clock(), [])
        # The index points into a history that nobody keeps here.
        self._state.take_index()
        if self.on_event and (record := outcome.record):
            self._announce(record)
        return outcome

    def _announce(self, record: core.Record) -> None:
        """A listener may send a command. Its events then wait behind those in hand."""
        is_nested = bool(self._unannounced)
        self._unannounced.extend(event for _, event in record.events())
        if is_nested:
            return
        try:
            while self._unannounced:
                event = decode_event(self._unannounced[0])
                for listener in self.on_event:
                    listener(event)
                self._unannounced.popleft()
        finally:
            self._unannounced.clear()


def _answer(outcome: core.Outcome, position: int) -> Answer:
    _, text = outcome.answer(position)
    return decode(text, type=Answer)


def _refusing[Result](call: Callable[..., Result], *arguments: Any) -> Result:
    """Call the core, and raise its refusal as the `RefusedError` that users catch."""
    try:
        return call(*arguments)
    except core.RefusedError as error:
        raise RefusedError(*error.args) from None
