"""Waiting for a condition, in place of sleeping for a guess."""

import asyncio
import time

PATIENCE_S = 30


def wait_until(condition, timeout_s=PATIENCE_S):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} stayed false for {timeout_s} s")
        time.sleep(0.01)
    return value


async def eventually(condition, timeout_s=PATIENCE_S):
    """`wait_until`, letting the event loop run meanwhile."""
    async with asyncio.timeout(timeout_s):
        while not (value := condition()):
            await asyncio.sleep(0.01)
    return value
