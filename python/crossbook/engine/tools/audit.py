"""Checking a whole journal, and making its derived parts again."""

import itertools
import time
from dataclasses import dataclass

from crossbook._core.exchange import RECEIPT_LIFE_NS, Record, State
from crossbook.engine.errors import DamagedJournalError
from crossbook.engine.journal.interface import IndexRow, Journal, scan
from crossbook.engine.recovery import catch_up, replay, restore_snapshot
from crossbook.errors import CrossbookError

RECEIPTS_AT_ONCE = 1024
RECEIPT_MARGIN_NS = 600 * 10**9
"""A running engine, by its own clock, may have dropped the receipts that are about to expire."""


@dataclass(frozen=True)
class Findings:
    """What a sound journal holds."""

    records: int
    first_sequence: int
    last_sequence: int
    open_orders: int


async def verify(journal: Journal) -> Findings:
    """Check every checksum and link, and match every order again.

    Once history has been trimmed, only the orders after the snapshot can be matched again.
    """
    state = await restore_snapshot(journal)
    snapshot_sequence, trimmed = state.sequence, await journal.trimmed_through()
    # Only its bytes are kept, so that one state is in memory and not two.
    snapshot = state.freeze().encode()
    if not trimmed:
        state = State(journal.origin)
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
            if state.index_is_full or end == snapshot_sequence:
                _, receipts = state.take_index()
                # Recovery makes the later ones again.
                if end <= snapshot_sequence:
                    await _check_receipts(journal, receipts)
        if end == snapshot_sequence and state.freeze().encode() != snapshot:
            raise DamagedJournalError(
                f"the snapshot at sequence {end} differs from the records before it; "
                "run `crossbook journal rebuild`"
            )
    if end < snapshot_sequence:
        raise DamagedJournalError(
            f"the journal lacks sequences {end + 1} to {snapshot_sequence}; restore a backup"
        )
    return Findings(records, trimmed + 1, end, state.open_order_count)


async def _check_receipts(journal: Journal, receipts: list[IndexRow]) -> None:
    """Without its stored answer, a retried order would run twice."""
    expired_ns = time.time_ns() - RECEIPT_LIFE_NS + RECEIPT_MARGIN_NS
    living = [row for row in receipts if row[1] > expired_ns]
    for rows in itertools.batched(living, RECEIPTS_AT_ONCE, strict=False):
        stored = set(await journal.receipts([key for key, _, _ in rows]))
        for _, _, receipt in rows:
            if receipt not in stored:
                raise DamagedJournalError(
                    f"the stored answer to the command at sequence {Record(receipt).last_sequence} "
                    "is damaged or missing; run `crossbook journal rebuild`"
                )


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
