"""The engine's Prometheus metrics. They change once per batch, never per order."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)

COMMANDS = Counter("crossbook_commands", "Commands applied and journaled.")
OVERLOADS = Counter("crossbook_overloads", "Calls turned away because the queue was full.")
JOURNAL_FAILURES = Counter(
    "crossbook_journal_failures", "Times that the journal could not be used."
)
REDIS_RECONNECTS = Counter(
    "crossbook_redis_reconnects", "Times that Redis, and the subscription with it, was lost."
)
COMMIT_SECONDS = Histogram(
    "crossbook_commit_seconds", "Time to match and journal one batch.", buckets=_SECONDS
)
SNAPSHOT_PAUSE_SECONDS = Histogram(
    "crossbook_snapshot_pause_seconds", "Time that a snapshot held up matching.", buckets=_SECONDS
)
QUEUE_DEPTH = Gauge("crossbook_queue_depth", "Commands waiting for the sequencer.")
SEQUENCE = Gauge("crossbook_sequence", "The sequence of the last event in the journal.")
OPEN_ORDERS = Gauge("crossbook_open_orders", "Open orders, in all pairs.")
JOURNAL_LAG = Gauge(
    "crossbook_journal_lag", "Events in the journal that a follower has not taken.", ["follower"]
)
