"""Cursors over the journal that write its events to Redis.

One script publishes a batch and moves the cursor, so a crash neither drops nor repeats a message.
"""

import asyncio
import json
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

from crossbook._core.exchange import Arguments, Record
from crossbook.engine.errors import TrimmedError
from crossbook.engine.history import History
from crossbook.engine.redis.lease import FENCE, Lease
from crossbook.engine.redis.link import Link, pack
from crossbook.engine.redis.names import Keys
from crossbook.errors import CrossbookError

EVENTS_PER_CALL_MAX = 4096
"""Redis serves no one else while a script runs."""

# Scripts do not roll back, so all checks come first. The cursor check stops a call that timed out
# on an old connection from running after its successor.
_GUARD = f"""#!lua{FENCE}
if redis.call('HGET', KEYS[2], ARGV[2]) ~= ARGV[3] then
    return redis.error_reply('the cursor has moved')
end
local call, arguments = redis.call, ARGV
"""
_ADVANCE = "call('HSET', KEYS[2], ARGV[2], ARGV[4])"


@dataclass(frozen=True)
class Output:
    """What a publisher writes, and how."""

    name: str
    render: Callable[[Record, int, int], Arguments]
    lua: str


CHANNELS = Output(
    "channels",
    Record.classic_messages,
    "for at = 5, #arguments, 2 do call('PUBLISH', arguments[at], arguments[at + 1]) end",
)


def event_stream(length: int) -> Output:
    """An entry for each event, whose id is its sequence."""
    lua = f"""local key = KEYS[3]
        for at = 5, #arguments, 2 do
            call('XADD', key, arguments[at], 'event', arguments[at + 1])
        end
        call('XTRIM', key, 'MAXLEN', '~', {length:d}, 'LIMIT', 0)"""
    return Output("stream", Record.stream_entries, lua)


class Publisher:
    """Follows the history from `cursor`, the last sequence that it has written."""

    def __init__(self, output: Output, history: History, keys: Keys) -> None:
        self.name = output.name
        self.cursor = 0
        self._output, self._history, self._keys = output, history, keys

    async def run(self, link: Link, lease: Lease) -> None:
        """Publish until cancelled. The cursor in Redis must equal ours at the start."""
        script = await link.call("SCRIPT", "LOAD", f"{_GUARD}{self._output.lua}\n{_ADVANCE}")
        prefix = (3, lease.key, self._keys.cursors, self._keys.events, lease.holder, self.name)
        stored = self.cursor
        while True:
            records = await self._history.follow(self.cursor)
            if self._output is not CHANNELS:
                # The loop then sends the shorter classic message before this one is written.
                await asyncio.sleep(0)
            through = min(self.cursor + EVENTS_PER_CALL_MAX, records[-1].last_sequence)
            due = records[: bisect_right(records, through, key=attrgetter("first_sequence"))]
            pieces = [self._output.render(record, self.cursor, through) for record in due]
            if count := sum(piece.count for piece in pieces):
                start = pack("EVALSHA", script, *prefix, stored, through, extra=count)
                await link.send([start, *(memoryview(piece) for piece in pieces)])
                stored = through
            self.cursor = through


async def read_cursors(
    link: Link, keys: Keys, origin: int, end: int, history: History
) -> tuple[int, int]:
    """How far Redis says that the channels and the stream are, if it speaks of this journal."""
    journal, channels = await link.call("HMGET", keys.cursors, "journal", CHANNELS.name)
    stream = {}
    if await link.call("EXISTS", keys.events):
        facts = await link.call("XINFO", "STREAM", keys.events)
        stream = dict(zip(facts[::2], facts[1::2], strict=True))
    # Not the newest entry's id: a consumer may delete what it has read.
    cursors = int(channels or 0), _sequence(stream.get(b"last-generated-id", b"0-0"))
    remedy = f"or, to start afresh, delete the keys {keys.prefix}* in Redis"
    if journal not in (None, b"%x" % origin):
        raise CrossbookError(
            "Redis holds this shard's events from another journal; "
            f"use that engine's --data or another --shard, {remedy}"
        )
    if max(cursors) > end:
        raise CrossbookError(
            f"Redis has events up to sequence {max(cursors)}, but the journal ends at {end}, "
            f"as an older backup would; use the newer journal, {remedy}"
        )
    if (newest := stream.get(b"last-entry")) and not await _is_ours(history, *newest):
        raise CrossbookError(
            f"event {_sequence(newest[0])} in Redis is not this journal's, as if an older backup "
            f"had gone on from before it; use the journal that made it, {remedy}"
        )
    return cursors


async def _is_ours(history: History, entry_id: bytes, fields: list[bytes]) -> bool:
    """Told by its time, since another release may spell an event differently."""
    try:
        [(_, event)] = await history.events(_sequence(entry_id) - 1, 1)
    except TrimmedError:
        return True
    return json.loads(event)["time"].encode() in fields[-1]


def _sequence(entry_id: bytes) -> int:
    return int(entry_id.split(b"-")[0])


async def write_cursors(
    link: Link, keys: Keys, lease: Lease, origin: int, publishers: list[Publisher]
) -> None:
    """Tell Redis where each publisher starts."""
    fields = [value for it in publishers for value in (it.name, str(it.cursor))]
    await link.call(*lease.fenced("HSET", [keys.cursors], "journal", f"{origin:x}", *fields))
