"""The HTTP server's Prometheus metrics."""

import functools

from prometheus_client import Gauge, Histogram

_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)

SOCKETS = Gauge("crossbook_websockets", "Open WebSockets.")
_REQUEST_SECONDS = Histogram(
    "crossbook_http_request_seconds",
    "Time to answer a request. One that the guard or the router turned away has no route.",
    ["method", "route", "status"],
    buckets=_SECONDS,
)


@functools.cache
def latency(method: str, route: str, status: int) -> Histogram:
    """The histogram of one route's template, never of a path that a caller chose."""
    return _REQUEST_SECONDS.labels(method, route, status)
