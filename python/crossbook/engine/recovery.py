"""From a journal to the state that it records."""

import asyncio

from crossbook._core.exchange import DamagedError, Record, State
from crossbook.engine.errors import DamagedJournalError
from crossbook.engine.journal.interface import Journal, scan


async def recover(journal: Journal) -> tuple[State, int]:
    """The snapshot plus every later record, each one checked; and the snapshot's sequence."""
    state = await restore_snapshot(journal)
    snapshot_sequence = state.sequence
    await catch_up(journal, state)
    return state, snapshot_sequence


async def catch_up(journal: Journal, state: State) -> None:
    """Replay the records that `state` has not seen, and store their index again."""
    async for record in scan(journal, state.sequence):
        replay(state, record)
        if state.index_is_full:
            await journal.write_index(*state.take_index())


async def restore_snapshot(journal: Journal) -> State:
    """The state in the journal's snapshot, or the empty one if it has none."""
    # Read first: a leader elsewhere can trim at any time, but only behind a stored snapshot.
    trimmed = await journal.trimmed_through()
    if (stored := await journal.load_snapshot()) is None:
        if trimmed:
            raise DamagedJournalError(
                f"the journal lacks the snapshot that replaces sequences 1 to {trimmed}; "
                "restore a backup"
            )
        return State(journal.origin)
    sequence, snapshot = stored
    try:
        state = await asyncio.to_thread(State.restore, snapshot)
        if (state.origin, state.sequence) != (journal.origin, sequence):
            raise DamagedError("it is of another journal or moment")
    except DamagedError as error:
        raise DamagedJournalError(
            f"the snapshot at sequence {sequence} is damaged: {error}; "
            "run `crossbook journal rebuild`, or restore a backup"
        ) from error
    return state


def replay(state: State, record: Record) -> None:
    """Apply the next record, or say which one is damaged."""
    try:
        state.replay(record)
    except DamagedError as error:
        raise DamagedJournalError(
            f"the journal record of sequences {record.first_sequence} to {record.last_sequence} "
            f"is damaged: {error}; restore a backup"
        ) from error
