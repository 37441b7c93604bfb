"""How an engine is set up."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from crossbook._core.exchange import RECEIPT_LIFE_NS
from crossbook.errors import CrossbookError

DEFAULT_SHARD = "main"
STREAM_LENGTH = 200_000
SNAPSHOT_EVENTS = 500_000
LEASE_MS = 1250


@dataclass(frozen=True, kw_only=True)
class EngineSettings:
    """The options of `crossbook engine`, apart from those of HTTP."""

    folder: Path
    shard: str = DEFAULT_SHARD
    redis_url: str | None = field(default=None, repr=False)
    stream_length: int = STREAM_LENGTH
    """About how many events the Redis stream keeps."""
    retention_ns: int | None = None
    """For how long history is kept. None keeps all of it."""
    snapshot_events: int = SNAPSHOT_EVENTS
    """The fewest events between two snapshots."""
    journal_url: str | None = field(default=None, repr=False)
    """The Redis that holds the journal. None keeps it in the folder."""
    min_replicas: int | None = None
    """How many replicas must have a record. None chooses by how Redis is set up."""
    assume_durable: bool = False
    """Whether to trust a Redis that hides its settings."""
    lease_ms: int = LEASE_MS
    """For how long a leader may be silent before a standby takes over."""

    def __post_init__(self) -> None:
        # The name goes into Redis keys and a path.
        if not re.fullmatch(r"[\w-]{1,64}", self.shard, re.ASCII):
            raise CrossbookError("--shard takes up to 64 letters, digits, - and _")
        if self.retention_ns is not None and self.retention_ns < RECEIPT_LIFE_NS:
            raise CrossbookError("--retention must be 24h or more, since clients may retry so long")
        if not self.journal_url and (self.min_replicas is not None or self.assume_durable):
            raise CrossbookError("--min-replicas and --assume-durable need --journal")
