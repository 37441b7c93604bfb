"""Pauses between retries."""

import random


class Backoff:
    """Delays that double up to a ceiling, jittered so that clients do not retry in step."""

    def __init__(self, first_s: float, ceiling_s: float) -> None:
        self._first_s = self._next_s = first_s
        self._ceiling_s = ceiling_s

    def next_s(self) -> float:
        """The delay before the next try."""
        delay_s = self._next_s
        self._next_s = min(2 * delay_s, self._ceiling_s)
        return random.uniform(delay_s / 2, delay_s)

    def reset(self) -> None:
        """Start again from the shortest delay, after a success."""
        self._next_s = self._first_s
