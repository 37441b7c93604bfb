"""The aggregator's Prometheus metrics."""

from prometheus_client import Histogram

from crossbook.aggregator.instrument import Instrument

SAMPLE_EVERY = 64
_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)

PUBLISH_SECONDS = Histogram(
    "crossbook_publish_seconds",
    "From the arrival of a venue's newest update to sending a changed book. Sampled.",
    buckets=_SECONDS,
)


class PublishTimer:
    """Times a few of the books of one stream. The first is left out: it answers no update."""

    def __init__(self, instrument: Instrument) -> None:
        self._instrument, self._count = instrument, 0

    def sending(self) -> None:
        """Call it before each changed book."""
        if self._count % SAMPLE_EVERY == 1:
            books = (market.book for market in self._instrument.markets)
            if newest_ns := max((b.received_ns for b in books if b.state == "live"), default=0):
                PUBLISH_SECONDS.observe((self._instrument.now_ns() - newest_ns) / 1e9)
        self._count += 1
