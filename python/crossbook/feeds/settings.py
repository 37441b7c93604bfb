"""How feeds are run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class FeedSettings:
    """Where market data comes from, and how much of it."""

    ws_urls: Mapping[str, str] = field(default_factory=dict)
    """By venue, a scheme, host and port to use in place of its own."""
    rest_urls: Mapping[str, str] = field(default_factory=dict)
    engine_token: str | None = field(default=None, repr=False)
    """For the venue `crossbook`."""
    feed_depth: int = 1000
    """The levels a side to subscribe to, as far as each venue offers them."""
    shown_depth: int = 10
    """The levels a side that must be complete. A deeper one raises the depth subscribed."""
    ping_interval_s: float = 5.0
    silence_s: float = 10.0
    """A connection that brings nothing for this long, not even a pong, is dead."""
    exit_on_error: bool = False
    """Whether a feed's failure raises `FeedError`, rather than being retried."""
    replay: Path | None = None
    """A capture to play in place of the venues."""
    speed: float = 0.0
    """The replay's pace: 1 is real time, and 0 is flat out."""

    @property
    def subscribed_depth(self) -> int:
        """The depth to ask for. Diffs get room to spare, as prices drift out of range."""
        depth = max(self.feed_depth, self.shown_depth)
        return depth if depth <= 100 else max(depth, 2 * self.shown_depth)
