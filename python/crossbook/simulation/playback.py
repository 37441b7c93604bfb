"""Serving a capture: each subscription gets its topic's recorded frames, from the first."""

import asyncio
import json
import logging
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import override
from urllib.parse import parse_qsl, urlsplit

from websockets.asyncio.server import ServerConnection

from crossbook.feeds import capture
from crossbook.simulation.dialects import DIALECTS
from crossbook.simulation.dialects.base import NOT_FOUND, Reply
from crossbook.simulation.faults import FaultPlan
from crossbook.simulation.session import Session
from crossbook.simulation.streams import Stream

# Captures need not hold an instrument list, so one is made up by splitting their symbols.
_SYMBOL = re.compile(
    r"(.+?)[-/](.+)|(.+?)(USDT|USDC|FDUSD|USD|EUR|GBP|BTC|ETH|BNB|\w{3})", re.IGNORECASE
)
_SYMBOL_IN_URL = re.compile(r"(?:symbol=|order_book/)(\w+)")
_PAGE_SIZES = {"limit", "count"}

log = logging.getLogger(__name__)


@dataclass
class Recording:
    """One venue's part of a capture, held in memory."""

    speed: float | None = None
    """A multiple of the recorded pace, or None for flat out."""
    instruments: dict[str, str] = field(default_factory=dict)
    frames: dict[str, list[tuple[int, str]]] = field(default_factory=lambda: defaultdict(list))
    """Receive times and texts, by topic."""
    _bodies: dict[str, dict[frozenset[tuple[str, str]], str]] = field(default_factory=dict)

    def add_symbol(self, symbol: str) -> None:
        """List a market."""
        if symbol not in self.instruments and (parts := _SYMBOL.fullmatch(symbol)):
            self.instruments[symbol] = "/".join(filter(None, parts.groups())).upper()

    def add_body(self, url: str, body: str) -> None:
        """Answer `url`, with any page size, by `body`. The first body for a URL stays."""
        path, query = _request(url)
        self._bodies.setdefault(path, {}).setdefault(query, body)

    def get(self, target: str) -> Reply:
        """The recorded answer to a REST call. One recorded with no query answers any."""
        path, query = _request(target)
        bodies = self._bodies.get(path, {})
        body = bodies.get(query) or bodies.get(frozenset())
        return Reply(body) if body else NOT_FOUND


def load(path: Path, speed: float | None) -> dict[str, Recording]:
    """A capture's market data, by venue."""
    recordings: dict[str, Recording] = defaultdict(lambda: Recording(speed))
    for record in capture.read(path):
        if record.venue not in DIALECTS:
            continue
        recording, text = recordings[record.venue], record.data.decode(errors="replace")
        if record.kind == "rest" and record.status in (None, 200):
            recording.add_body(record.url, text)
            if asked := _SYMBOL_IN_URL.search(record.url):
                recording.add_symbol(asked[1])
        elif record.kind == "ws" and (found := _classify(record.venue, record.url, text)):
            symbol, topic = found
            recording.frames[topic].append((record.t, text))
            recording.add_symbol(symbol)
    return {venue: recording for venue, recording in recordings.items() if recording.instruments}


class PlaybackSession(Session):
    """A connection whose streams come from a recording."""

    def __init__(
        self,
        socket: ServerConnection,
        faults: FaultPlan,
        recording: Recording,
        relay: Callable[[str, str], str],
    ) -> None:
        super().__init__(socket, faults)
        self._recording = recording
        self._relay = relay

    @override
    def _start(self, stream: Stream) -> Callable[[], object]:
        return asyncio.create_task(self._play(stream)).cancel

    async def _play(self, stream: Stream) -> None:
        # Binance's two speeds of a stream carry the same messages.
        frames = self._recording.frames.get(stream.topic.removesuffix("@100ms"), [])
        if self._recording.frames and not frames:
            log.warning("the capture has no %s, so that subscription stays silent", stream.topic)
        loop = asyncio.get_running_loop()
        start_s = loop.time()
        for time_ns, frame in frames:
            if speed := self._recording.speed:
                await asyncio.sleep(start_s + (time_ns - frames[0][0]) / 1e9 / speed - loop.time())
            await self.drained()
            if not stream.stalled:
                self.send(self._relay(stream.topic, frame))


def _classify(venue: str, url: str, text: str) -> tuple[str, str] | None:
    try:
        return DIALECTS[venue].classify(json.loads(text), url)
    except ValueError, LookupError, AttributeError:
        return None  # Not a message of the current protocol, such as a bare `pong`.


def _request(url: str) -> tuple[str, frozenset[tuple[str, str]]]:
    parts = urlsplit(url)
    query = frozenset(pair for pair in parse_qsl(parts.query) if pair[0] not in _PAGE_SIZES)
    # Older captures have Binance's depth under its former version.
    return parts.path.rstrip("/").replace("/api/v1/depth", "/api/v3/depth"), query
