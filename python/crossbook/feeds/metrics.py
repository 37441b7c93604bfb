"""Prometheus metrics of the feeds."""

from prometheus_client import Counter, Gauge

BOOK_LIVE = Gauge(
    "crossbook_feed_book_live", "Whether a venue's book is live.", ["venue", "symbol"]
)
BOOK_FAULTS = Counter(
    "crossbook_feed_book_faults",
    "Times that a book went stale: gaps, mismatches, deadlines and lost connections.",
    ["venue", "symbol"],
)
FRAMES = Counter("crossbook_feed_frames", "WebSocket messages received.", ["venue"])
RECONNECTS = Counter("crossbook_feed_reconnects", "Connections lost or not made.", ["venue"])
REQUESTS = Counter("crossbook_feed_requests", "REST replies, by HTTP status.", ["venue", "status"])
