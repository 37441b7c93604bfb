"""Snapshots, and the retention of history."""

import asyncio
import logging
import time
from collections.abc import Callable

from crossbook.engine.journal.interface import Journal, read_records
from crossbook.engine.recovery import restore_snapshot
from crossbook.engine.sequencer import Sequencer

log = logging.getLogger(__name__)

CHECK_EVERY_S = 0.25
TRIM_EVERY_S = 600


class Snapshots:
    """Takes one when replaying the events since the last would cost about as much as loading it."""

    def __init__(self, sequencer: Sequencer, sequence: int, events_min: int) -> None:
        self._sequencer, self._events_min = sequencer, events_min
        self._taking = asyncio.Lock()
        self.sequence = sequence
        """Of the stored snapshot."""

    async def run(self) -> None:
        """Take snapshots until cancelled."""
        while True:
            await asyncio.sleep(CHECK_EVERY_S)
            events = self._sequencer.sequence - self.sequence
            if events >= max(self._events_min, self._sequencer.open_order_count):
                await self.take()

    async def take(self) -> None:
        """Store the state as it is now."""
        async with self._taking:
            if self._sequencer.sequence == self.sequence:
                return
            sequence, frozen = await self._sequencer.freeze()
            snapshot = await asyncio.to_thread(frozen.encode)
            await self._sequencer.journal.save_snapshot(sequence, snapshot)
            self.sequence = sequence
            log.debug("snapshot at sequence %d: %d bytes", sequence, len(snapshot))


async def retain(
    journal: Journal, snapshots: Snapshots, retention_ns: int, published: Callable[[], int]
) -> None:
    """Until cancelled, trim the history that is older than `retention_ns` and was `published`."""
    while True:
        through = await last_sequence_before(journal, time.time_ns() - retention_ns, published())
        if through > await journal.trimmed_through():
            if through > snapshots.sequence:
                await snapshots.take()
            # The records are about to go, so first see that what replaces them opens.
            verified = await restore_snapshot(journal)
            await journal.trim(min(through, verified.sequence))
            del verified
        await asyncio.sleep(TRIM_EVERY_S)


async def last_sequence_before(journal: Journal, time_ns: int, end: int) -> int:
    """Where the last record older than `time_ns` ends, at `end` or before."""
    low, high = await journal.trimmed_through(), end
    while low < high:
        [record] = await read_records(journal, (low + high) // 2, 1)
        if record.time_ns < time_ns and record.last_sequence <= end:
            low = record.last_sequence
        else:
            high = record.first_sequence - 1
    return low
