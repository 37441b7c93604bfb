"""How much a window holds."""

import contextlib
import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from crossbook.errors import CrossbookError
from crossbook.runtime.durations import parse_duration_ns

TRADES_MAX = 2_000_000
"""The most that any window holds. A time window with more keeps the newest, and is incomplete."""

_UNITS_NS = {"d": 86_400 * 10**9, "h": 3600 * 10**9, "m": 60 * 10**9, "s": 10**9, "ms": 10**6}


class SpanError(CrossbookError, ValueError):
    """A window that is neither a usable count nor a usable duration."""


@dataclass(frozen=True)
class Span:
    """The newest `trades` trades; with `duration_ns`, only those that are younger than that."""

    trades: int = TRADES_MAX
    duration_ns: int | None = None

    @classmethod
    def parse(cls, window: int | str | timedelta) -> Self:
        """Read a count such as `200`, or a duration such as `"5m"` or a `timedelta`."""
        if isinstance(window, timedelta):
            milliseconds, rest = divmod(window, timedelta(milliseconds=1))
            if milliseconds > 0 and not rest:
                return cls(duration_ns=milliseconds * _UNITS_NS["ms"])
        text = str(window).strip()
        if re.fullmatch(r"[0-9]{1,9}", text) and 1 <= int(text) <= TRADES_MAX:
            return cls(trades=int(text))
        with contextlib.suppress(CrossbookError):
            return cls(duration_ns=parse_duration_ns(text))
        raise SpanError(
            f"{window!r} is not a window; give 1 to {TRADES_MAX:,} trades,"
            " or a time such as 500ms, 30s, 5m, 2h or 1d"
        )

    def __str__(self) -> str:
        """The one spelling that all equal spans share."""
        if (duration_ns := self.duration_ns) is None:
            return str(self.trades)
        unit = next(unit for unit, length in _UNITS_NS.items() if duration_ns % length == 0)
        return f"{duration_ns // _UNITS_NS[unit]}{unit}"
