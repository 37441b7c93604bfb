"""Prometheus metrics of the live windows."""

from prometheus_client import Counter, Gauge

COMPLETE = Gauge(
    "crossbook_vwap_complete", "Whether a market's window lacks no trade.", ["venue", "symbol"]
)
GAPS = Counter(
    "crossbook_vwap_gaps",
    "Times that a window was found to lack trades, the start included.",
    ["venue", "symbol"],
)
