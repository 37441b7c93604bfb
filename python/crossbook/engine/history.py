"""Reading what has happened: events in order, and look-ups by order, user and pair."""

from array import array
from bisect import bisect_right
from operator import attrgetter

from crossbook._core.exchange import Record, State
from crossbook.engine.errors import DamagedJournalError, TrimmedError
from crossbook.engine.journal.interface import read_records
from crossbook.engine.sequencer import Sequencer

RECENT_EVENTS_MAX, RECENT_RECORDS_MAX = 400_000, 8192
"""The newest records stay in memory for readers that keep up. Past either limit, half go."""
READ_SIZE = 1 << 17
RECORDS_MAX = 1024
"""The most records that one call returns."""
ROWS_AT_ONCE = 32

type Event = tuple[int, bytes]
"""A sequence, and the event as JSON."""

_last_sequence = attrgetter("last_sequence")


class History:
    """The journal as readers see it: only committed records. Old ones raise `TrimmedError`."""

    def __init__(self, sequencer: Sequencer) -> None:
        self._sequencer = sequencer
        self._journal = sequencer.journal
        self._recent: list[Record] = []
        self._last_read: Record | None = None
        """Where a reader of old pages goes on. One record can hold a thousand pages."""
        sequencer.on_commit.append(self._keep)

    async def records(self, after: int, size: int = READ_SIZE) -> list[Record]:
        """The next records, from the one that holds the event behind `after`, if any."""
        if after >= (end := self._sequencer.sequence):
            return []
        if self._recent and after + 1 >= self._recent[0].first_sequence:
            start = bisect_right(self._recent, after, key=_last_sequence)
            return self._recent[start : start + RECORDS_MAX]
        if (last := self._last_read) and last.first_sequence <= after + 1 <= last.last_sequence:
            return [last]
        records = await read_records(self._journal, after, size)
        if not records:
            if after < (trimmed := await self._journal.trimmed_through()):
                raise TrimmedError(f"history starts after sequence {trimmed}")
            raise DamagedJournalError(f"the journal lacks sequence {after + 1}; restore a backup")
        del records[bisect_right(records, end, key=_last_sequence) :]
        self._last_read = records[-1]
        return records

    async def follow(self, after: int, size: int = READ_SIZE) -> list[Record]:
        """`records`, waiting until there are some."""
        await self._sequencer.until(lambda: self._sequencer.sequence > after)
        return await self.records(after, size)

    async def events(self, after: int, limit: int) -> list[Event]:
        """The first `limit` events behind `after`, with no gap."""
        events: list[Event] = []
        while len(events) < limit and (records := await self.records(after, 64 * limit)):
            for record in records:
                if len(events) < limit:
                    events += record.events(after, limit - len(events))
            after = events[-1][0]
        return events

    async def order(self, order_id: str) -> tuple[int, bytes | None]:
        """The sequence that the answer reflects, and the order, open or done."""
        state = await self._sequencer.committed()
        end = state.sequence
        if (order := state.order(order_id)) or not (closing := state.closing_key(order_id)):
            return end, order
        key, number = closing
        rows = [state.postings(key)]
        # The key covers a short span of orders, so all of its rows fit in one read.
        rows += await self._journal.postings(key, end + 1, 1024)
        values = array("Q", b"".join(rows))
        if number not in (numbers := values[::2]):
            return end, None
        sequence = values[2 * numbers.index(number) + 1]
        return end, (await self._record_of(sequence)).closed_order(sequence)

    async def fills(self, user: str, before: int | None, limit: int) -> tuple[int, list[Event]]:
        """The sequence that the answer reflects, and a user's trades, newest first."""
        state = await self._sequencer.committed()
        return await self._page(state, state.fills_key(user), before, limit, public=False)

    async def trades(self, pair: str, before: int | None, limit: int) -> tuple[int, list[Event]]:
        """The same for a pair's trades, without their users and orders."""
        state = await self._sequencer.committed()
        return await self._page(state, state.trades_key(pair), before, limit, public=True)

    async def _page(
        self, state: State, key: bytes, before: int | None, limit: int, *, public: bool
    ) -> tuple[int, list[Event]]:
        end = state.sequence
        before = end + 1 if before is None else min(before, end + 1)
        sequences = await self._sequences(key, state.postings(key), before, limit)
        trimmed = await self._journal.trimmed_through()
        sequences = [sequence for sequence in reversed(sequences) if sequence > trimmed]
        events: list[Event] = []
        while sequences:
            record = await self._record_of(sequences[0])
            held = bisect_right(sequences, record.last_sequence)
            events += record.events_at(sequences[:held], public=public)
            del sequences[:held]
        return end, events[::-1]

    async def _record_of(self, sequence: int) -> Record:
        if self._recent and sequence >= self._recent[0].first_sequence:
            return self._recent[bisect_right(self._recent, sequence - 1, key=_last_sequence)]
        return (await self.records(sequence - 1, 1))[0]

    async def _sequences(self, key: bytes, unstored: bytes, before: int, limit: int) -> list[int]:
        """The last `limit` sequences under `key` below `before`, newest first."""
        found: list[int] = []
        rows, is_last = [unstored], False
        while True:
            # Rows that a replay wrote again can overlap, so only older values are taken.
            for row in rows:
                values = array("Q", row)
                stop = bisect_right(values, before - 1)
                found += reversed(values[max(0, stop - limit + len(found)) : stop])
                before = found[-1] if found else before
            if is_last or len(found) == limit:
                return found
            rows = await self._journal.postings(key, before, ROWS_AT_ONCE)
            is_last = len(rows) < ROWS_AT_ONCE

    def _keep(self, state: State, record: Record) -> None:
        self._recent.append(record)
        events = record.last_sequence - self._recent[0].last_sequence
        if events > RECENT_EVENTS_MAX or len(self._recent) > RECENT_RECORDS_MAX:
            del self._recent[: len(self._recent) // 2]
