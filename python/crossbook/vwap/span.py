"""How much a window holds."""

import contextlib
import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from crossbook.errors import CrossbookError
from crossbook.runtime.durations import format_duration, parse_duration_ns

TRADES_MAX = 2_000_000
"""The most that any window holds. A time window with more keeps the newest, and is incomplete."""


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
                return cls(duration_ns=milliseconds * 10**6)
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
        return format_duration(self.duration_ns) if self.duration_ns else str(self.trades)


DEFAULT_SPAN = Span(trades=200)
