"""Checking a whole journal, and making its derived parts again."""

from dataclasses import dataclass

from crossbook._core.exchange import State
from crossbook.engine.errors import DamagedJournalError
from crossbook.engine.journal.interface import Journal, scan
from crossbook.engine.recovery import catch_up, replay, restore_snapshot
from crossbook.errors import CrossbookError


@dataclass(frozen=True)
class Findings:
    """What a sound journal holds."""

    records: int
    first_sequence: int
    last_sequence: int
    open_orders: int


async def verify(journal: Journal) -> Findings:
    """Check every checksum and link, and match every order again as far back as history goes."""
    snapshot = await restore_snapshot(journal)
    snapshot_sequence, trimmed = snapshot.sequence, await journal.trimmed_through()
    state = snapshot if trimmed else State(journal.origin)
    records, checksum, end = 0, None, trimmed
    async for record in scan(journal, trimmed):
        if checksum not in (None, record.previous_checksum):
            raise DamagedJournalError(
                f"the journal record at sequence {record.first_sequence} does not follow the one "
                "before it; restore a backup"
            )
        records, checksum, end = records + 1, record.checksum, record.last_sequence
        if end > state.sequence:
            replay(state, record)
            if state.index_is_full:
                state.take_index()
        if end == snapshot_sequence and state.freeze().encode() != snapshot.freeze().encode():
            raise DamagedJournalError(
                f"the snapshot at sequence {end} differs from the records before it; "
                "run `crossbook journal rebuild`"
            )
    if end < snapshot_sequence:
        raise DamagedJournalError(
            f"the journal lacks sequences {end + 1} to {snapshot_sequence}; restore a backup"
        )
    return Findings(records, trimmed + 1, end, state.open_order_count)


async def rebuild(journal: Journal) -> int:
    """Replace the snapshot and the index with what the records give. Returns the last sequence."""
    if trimmed := await journal.trimmed_through():
        raise CrossbookError(
            f"the records up to sequence {trimmed} are gone, so they cannot be run again; "
            "restore a backup"
        )
    state = State(journal.origin)
    await catch_up(journal, state)
    if (stored := await journal.load_snapshot()) and stored[0] > state.sequence:
        raise DamagedJournalError(
            f"the journal lacks sequences {state.sequence + 1} to {stored[0]}; restore a backup"
        )
    await journal.write_index(*state.take_index())
    # A journal keeps the snapshot that it has if given another of the same sequence.
    await journal.save_snapshot(0, State(journal.origin).freeze().encode())
    await journal.save_snapshot(state.sequence, state.freeze().encode())
    return state.sequence
