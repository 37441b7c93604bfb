"""From the core's JSON to typed models, by their annotations."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import datetime
from decimal import Decimal
from enum import Enum
from types import UnionType
from typing import Any, ClassVar, Self, dataclass_transform, get_args, get_origin

type Json = dict[str, Any]
type _Convert = Callable[[Any], Any]


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Model:
    """Makes its subclasses frozen dataclasses that can be read from JSON."""

    _conversions: ClassVar[list[tuple[str, _Convert]]]

    def __init_subclass__(cls) -> None:
        dataclass(cls, frozen=True, kw_only=True, repr=False)
        hints = [(it.name, it.type) for it in fields(cls)]  # type: ignore[arg-type]
        cls._conversions = [(name, how) for name, hint in hints if (how := _converter(hint))]

    @classmethod
    def from_json(cls, data: Json) -> Self:
        """The model of a parsed JSON object, which is used up."""
        for name, convert in cls._conversions:
            if (value := data.get(name)) is not None:
                data[name] = convert(value)
        # Several times quicker than a frozen `__init__`, and a newer engine's fields do no harm.
        model = object.__new__(cls)
        object.__setattr__(model, "__dict__", data)
        return model

    def __repr__(self) -> str:
        values = ((it.name, getattr(self, it.name), it.default) for it in fields(self))  # type: ignore[arg-type]
        shown = (f"{name}={_show(value)}" for name, value, usual in values if value is not usual)
        return f"{type(self).__name__}({', '.join(shown)})"


def _converter(hint: Any) -> _Convert | None:
    """None for what JSON holds as it is."""
    if isinstance(hint, UnionType):
        return _converter(get_args(hint)[0])
    if get_origin(hint) is list and (convert := _converter(get_args(hint)[0])):
        return lambda values: list(map(convert, values))
    if hint is Decimal:
        return Decimal
    if hint is datetime:
        return datetime.fromisoformat
    if issubclass(hint, Enum):
        return {member.value: member for member in hint}.__getitem__
    return getattr(hint, "from_json", None)


def _show(value: object) -> str:
    if isinstance(value, datetime):
        return repr(value.isoformat())
    return repr(value.value if isinstance(value, Enum) else value)
