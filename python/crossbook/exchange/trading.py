"""A method for each command, the same on `Exchange` and on the clients."""

import inspect
from collections.abc import Callable, Coroutine
from typing import Any, Protocol, Self, cast, overload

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


class Awaiting:
    """Marks a class whose `Method`s are awaited."""


class Method[**P, Result](Protocol):
    """The type of a method that is written once, and blocks or is awaited by its object's class."""

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(
        self, instance: Awaiting, owner: type
    ) -> Callable[P, Coroutine[Any, Any, Result]]: ...
    @overload
    def __get__(self, instance: object, owner: type) -> Callable[P, Result]: ...


def _sending[**P, Result](kind: Callable[P, Command[Result]]) -> Method[P, Result]:
    def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return self.send(kind(*args, **kwargs))

    # So that `help` and editors show the command's own text and arguments.
    method.__doc__ = kind.__doc__
    parameters = inspect.signature(cast("type", kind).__init__).parameters  # type: ignore[misc]
    method.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    return cast("Method[P, Result]", method)


class Trading:
    """Each builds a command and hands it to the subclass's `send`, which raises `RefusedError`."""

    limit = _sending(Limit)
    market = _sending(Market)
    cancel = _sending(Cancel)
    amend = _sending(Amend)
    cancel_all = _sending(CancelAll)
    add_pair = _sending(AddPair)
    update_pair = _sending(UpdatePair)
