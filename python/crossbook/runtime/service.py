"""Running a coroutine as a process."""

import asyncio
import contextlib
import signal
from collections.abc import AsyncIterator, Coroutine
from typing import Any

import uvloop

from crossbook.runtime import logs

type Job = Coroutine[Any, Any, object]


def run(main: Job, *, log_json: bool = False) -> None:
    """Run `main` to its end. SIGINT and SIGTERM cancel it once, let it drain, and return."""
    logs.configure(as_json=log_json)
    uvloop.run(_until_signal(main))


async def _until_signal(main: Job) -> None:
    task = asyncio.create_task(main)

    def stop() -> None:
        if not task.cancelling():
            task.cancel()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    with contextlib.suppress(asyncio.CancelledError):
        await task


@contextlib.asynccontextmanager
async def background(*jobs: Job) -> AsyncIterator[None]:
    """Run `jobs` for as long as the block does. One that fails ends the block with its error."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
            yield
            for task in tasks:
                task.cancel()
    except ExceptionGroup as failures:
        # The first failure is the cause; the rest follow from its cancelling them.
        first = failures.exceptions[0]
        raise first from first.__cause__


async def forever() -> None:
    """Wait until cancelled."""
    await asyncio.Event().wait()
