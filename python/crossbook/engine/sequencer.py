"""The one writer: it takes what is waiting, applies it, journals it, and only then shows it."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable

from crossbook._core.exchange import (
    Commands,
    DamagedError,
    Frozen,
    Outcome,
    PanickedError,
    Record,
    State,
)
from crossbook.engine import metrics
from crossbook.engine.errors import DamagedJournalError, OverloadedError, UnavailableError
from crossbook.engine.journal.interface import Journal
from crossbook.engine.recovery import recover

log = logging.getLogger(__name__)

BATCH_LENGTH = 2048
"""A batch takes no more once it has this many commands."""
CALLS_WAITING_MAX = 16_384
"""Past this many waiting commands, a caller is turned away."""
MESSAGES_WAITING_MAX = 2_000_000
"""Past this many, Redis is not read until there is room, and may cut the subscription off."""
CLOCK_CHECK_S = 1.0
"""The longest sleep before an expiry, since the wall clock can jump."""

type Answer = tuple[str | None, bytes]
"""The reason for which a command was refused, if it was, and its answer as JSON."""

type _Caller = asyncio.Future[tuple[Outcome, int]]
type _Freezer = asyncio.Future[tuple[int, Frozen]]


class Sequencer:
    """Runs commands in one order. Once `run` has ended, memory may be ahead of the journal."""

    def __init__(self, journal: Journal, state: State) -> None:
        self.journal = journal
        self.sequence = state.sequence
        """Of the last event in the journal."""
        self.open_order_count = state.open_order_count
        self.on_commit: list[Callable[[State, Record], None]] = []
        """Called with each record once it is durable, and with the state just after it."""
        self.stopped = False
        self._state = state
        self._queue: deque[tuple[Commands, _Caller | None]] = deque()
        self._calls_waiting = self._messages_waiting = 0
        self._batch = Commands()
        self._callers: list[tuple[_Caller, int]] = []
        self._freezers: list[_Freezer] = []
        self._unconfirmed: Record | None = None
        self._uncommitted = asyncio.Lock()
        self._work = asyncio.Event()
        self._progress = asyncio.Event()
        metrics.QUEUE_DEPTH.set_function(lambda: self._calls_waiting + self._messages_waiting)
        metrics.SEQUENCE.set_function(lambda: self.sequence)
        metrics.OPEN_ORDERS.set_function(lambda: self.open_order_count)

    async def call(self, commands: Commands) -> list[Answer]:
        """Run `commands`, and answer once they are in the journal."""
        self._check_running()
        if self._calls_waiting + (count := len(commands)) > CALLS_WAITING_MAX:
            metrics.OVERLOADS.inc()
            raise OverloadedError(f"{CALLS_WAITING_MAX} commands are waiting; try again shortly")
        outcome, start = await self._enqueue(commands)
        return [outcome.answer(start + offset) for offset in range(count)]

    def post(self, commands: Commands) -> None:
        """Queue commands that get no answer but their events. Mind `is_full`."""
        self._messages_waiting += len(commands)
        self._queue.append((commands, None))
        self._work.set()

    @property
    def is_full(self) -> bool:
        """Whether those who `post` must wait."""
        return self._messages_waiting >= MESSAGES_WAITING_MAX

    async def until(self, condition: Callable[[], bool]) -> None:
        """Return when `condition`, checked after each batch, holds."""
        while not condition():
            self._check_running()
            await self._progress.wait()

    async def drain(self) -> None:
        """Return when all that is queued now is in the journal."""
        self._check_running()
        await self._enqueue(Commands())

    async def committed(self) -> State:
        """The state, with nothing in it that the journal lacks. Read it before the next `await`."""
        if self._uncommitted.locked():
            async with self._uncommitted:
                pass
        self._check_running()
        return self._state

    async def freeze(self) -> tuple[int, Frozen]:
        """The state for a snapshot, once the index is stored up to the same sequence."""
        self._check_running()
        # `run` does the work, so that a write which fails ends it, and no caller can cancel one.
        freezer: _Freezer = asyncio.get_running_loop().create_future()
        self._freezers.append(freezer)
        self._work.set()
        return await freezer

    def salvage(self, recovered: State) -> Commands:
        """After a failure, the pub/sub orders that it had taken and that `recovered` lacks."""
        orders = Commands()
        if self._unconfirmed and self._unconfirmed.last_sequence > recovered.sequence:
            orders = Commands.of(self._unconfirmed).salvage()
        for commands in (self._batch, *(commands for commands, _ in self._queue)):
            orders.absorb(commands.salvage())
        return orders

    async def run(self) -> None:
        """Serve until cancelled, or until the journal fails."""
        try:
            while True:
                await self._wait_for_work()
                async with self._uncommitted:
                    await self._commit_batch()
                    if self._freezers:
                        await self._freeze()
                    elif self._state.index_is_full:
                        await self._store_index()
        finally:
            self._stop()

    def _enqueue(self, commands: Commands) -> _Caller:
        caller: _Caller = asyncio.get_running_loop().create_future()
        self._calls_waiting += len(commands)
        self._queue.append((commands, caller))
        self._work.set()
        return caller

    async def _wait_for_work(self) -> None:
        if self._queue or self._freezers:
            # Let sockets and publishers have their turn between batches.
            await asyncio.sleep(0)
            return
        self._work.clear()
        if (due_ns := self._state.next_expiry_ns) is None:
            await self._work.wait()
            return
        delay_s = min((due_ns - time.time_ns()) / 1e9, CLOCK_CHECK_S)
        alarm = asyncio.get_running_loop().call_later(delay_s, self._work.set)
        await self._work.wait()
        alarm.cancel()

    async def _commit_batch(self) -> None:
        started = time.perf_counter()
        count = self._fill_batch()
        outcome = await self._apply()
        if record := outcome.record:
            self._unconfirmed = record
            await self.journal.append(record)
            self._unconfirmed = None
            self.sequence = record.last_sequence
            self.open_order_count = self._state.open_order_count
            for listener in self.on_commit:
                listener(self._state, record)
            metrics.COMMANDS.inc(count)
            metrics.COMMIT_SECONDS.observe(time.perf_counter() - started)
        for caller, start in self._callers:
            if not caller.done():
                caller.set_result((outcome, start))
        self._callers.clear()
        self._progress.set()
        self._progress.clear()

    def _fill_batch(self) -> int:
        length = 0
        while self._queue and length < BATCH_LENGTH:
            commands, caller = self._queue.popleft()
            if caller is None:
                self._messages_waiting -= len(commands)
            else:
                self._calls_waiting -= len(commands)
                self._callers.append((caller, length))
            length += len(commands)
            self._batch.absorb(commands)
        return length

    async def _apply(self) -> Outcome:
        keys = self._batch.receipt_keys()
        while True:
            receipts = await self.journal.receipts(keys) if keys else []
            try:
                return self._state.apply(self._batch, time.time_ns(), receipts)
            except PanickedError:
                log.exception("setting a command aside, and rebuilding from the journal")
                self._state, _ = await recover(self.journal)
            except DamagedError as error:
                raise DamagedJournalError(
                    f"the stored answer to a client's id is damaged: {error}; "
                    "run `crossbook journal rebuild`"
                ) from error

    async def _freeze(self) -> None:
        with metrics.SNAPSHOT_PAUSE_SECONDS.time():
            await self._store_index()
            frozen = self._state.freeze()
        for freezer in self._freezers:
            if not freezer.done():
                freezer.set_result((self.sequence, frozen))
        self._freezers.clear()

    async def _store_index(self) -> None:
        # If this fails, `run` must end: without these receipts, a retried order could run twice.
        await self.journal.write_index(*self._state.take_index())

    def _check_running(self) -> None:
        if self.stopped:
            raise UnavailableError("the engine has stopped serving; try again shortly")

    def _stop(self) -> None:
        self.stopped = True
        # The engine keeps this object to `salvage` from, and a standby builds a state of its own.
        self._state = State(self._state.origin)
        self.on_commit.clear()
        self._progress.set()
        waiting = [caller for caller, _ in self._callers] + [caller for _, caller in self._queue]
        for caller in (*waiting, *self._freezers):
            if caller and not caller.done():
                caller.set_exception(
                    UnavailableError("the command may or may not have run; retry it with its id")
                )
