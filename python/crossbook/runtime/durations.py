"""Durations as people type them."""

import re

from crossbook.errors import CrossbookError

_UNITS_NS = {"d": 86_400 * 10**9, "h": 3600 * 10**9, "m": 60 * 10**9, "s": 10**9, "ms": 10**6}


def parse_duration_ns(text: str) -> int:
    """Nanoseconds in a positive duration such as `500ms`, `30s`, `5m`, `12h` or `7d`."""
    match = re.fullmatch(r"([1-9][0-9]{0,8}) ?(ms|[smhd])", text.strip().lower())
    if not match:
        raise CrossbookError(f"{text!r} is not a duration; write one like 30s, 5m, 12h or 7d")
    return int(match[1]) * _UNITS_NS[match[2]]


def format_duration(duration_ns: int) -> str:
    """A whole number of milliseconds, in the largest unit that divides it."""
    unit = next(unit for unit, length_ns in _UNITS_NS.items() if duration_ns % length_ns == 0)
    return f"{duration_ns // _UNITS_NS[unit]}{unit}"
