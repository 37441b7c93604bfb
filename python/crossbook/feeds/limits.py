"""Keeping within a venue's rate limits."""

import asyncio
import email.utils
import time
from typing import NamedTuple

_UNSTATED_WAIT_S = 5.0
_WAIT_MAX_S = 3 * 24 * 3600


class Rate(NamedTuple):
    """A steady rate, and how much may be spent at once after a rest."""

    per_s: float
    burst: float


class Pacer:
    """A token bucket that can also be told to stop for a while. Callers go in turn."""

    def __init__(self, rate: Rate) -> None:
        self._rate = rate
        self._full_at = self._held_until = 0.0
        self._turn = asyncio.Lock()

    async def take(self, cost: float = 1) -> None:
        """Wait until `cost` may be spent."""
        per_s, burst = self._rate
        async with self._turn:
            ready_at = self._full_at - (burst - cost) / per_s
            while (wait_s := max(ready_at, self._held_until) - time.monotonic()) > 0:
                await asyncio.sleep(wait_s)
            self._full_at = max(self._full_at, time.monotonic()) + cost / per_s

    def heed(self, status: int, retry_after: str | None) -> None:
        """Stop for as long as a reply asks, if it does."""
        if retry_after or status in (418, 429):
            wait_s = min(_seconds(retry_after or ""), _WAIT_MAX_S)
            self._held_until = max(self._held_until, time.monotonic() + wait_s)


def _seconds(retry_after: str) -> float:
    try:
        if retry_after[:1].isdigit():
            return float(retry_after)
        return email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time()
    except ValueError:
        return _UNSTATED_WAIT_S
