"""Durations as people type them."""

import re

from crossbook.errors import CrossbookError

_UNITS_NS = {"ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9, "d": 86_400 * 10**9}


def parse_duration_ns(text: str) -> int:
    """Nanoseconds in a positive duration such as `500ms`, `30s`, `5m`, `12h` or `7d`."""
    match = re.fullmatch(r"([1-9][0-9]{0,8}) ?(ms|[smhd])", text.strip().lower())
    if not match:
        raise CrossbookError(f"{text!r} is not a duration; write one like 30s, 5m, 12h or 7d")
    return int(match[1]) * _UNITS_NS[match[2]]
