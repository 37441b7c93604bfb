"""The way to one venue: its addresses, its rate limits and its REST API."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from urllib.parse import urlsplit

import httpx2

from crossbook.feeds import metrics
from crossbook.feeds.errors import FeedError, StatusError
from crossbook.feeds.limits import Pacer, Rate
from crossbook.feeds.recorder import Recorder
from crossbook.feeds.settings import FeedSettings
from crossbook.feeds.venues.base import Request, Venue

USER_AGENT = "crossbook"
_REQUEST_TIMEOUT_S = 20
_REPLY_BYTES_MAX = 1 << 26
_PROBE_RATE = Rate(0.5, burst=5)


class Access:
    """Shared by all of a venue's connections, since venues count by IP address."""

    def __init__(
        self,
        venue: Venue,
        settings: FeedSettings,
        client: Callable[[], httpx2.AsyncClient],
        recorder: Recorder | None,
    ) -> None:
        self.venue, self.settings, self.recorder = venue, settings, recorder
        self.connecting = Pacer(venue.connect_rate)
        self.probing = Pacer(_PROBE_RATE)
        """For questions about quiet markets, which must leave room for snapshots."""
        token = settings.engine_token if venue.self_hosted else None
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        ws_url, rest_url = settings.ws_urls.get(venue.name), settings.rest_urls.get(venue.name)
        self._ws_origin = ws_url and _origin("--ws-url", ws_url, "ws")
        if venue.self_hosted and self._ws_origin:
            rest_url = rest_url or self._ws_origin.replace("ws", "http", 1)
        self._rest_origin = _origin("--rest-url", rest_url or venue.rest_origin, "http")
        if venue.self_hosted:
            self._ws_origin = self._ws_origin or self._rest_origin.replace("http", "ws", 1)
        self.has_rest = bool(rest_url or not ws_url)
        """False if only the stream was moved. Its host may have books and trade ids of its own."""
        self.has_answered = False
        """Whether any request has succeeded."""
        self._client = client
        self._requesting = Pacer(venue.rest_rate)
        # One request at a time: the first refusal then stops all the others before they are sent.
        self._turn = asyncio.Lock()

    def socket_url(self, url: str) -> str:
        """One of the venue's WebSocket URLs, at the host that the user chose."""
        parts = urlsplit(url)
        return (
            url.replace(f"{parts.scheme}://{parts.netloc}", self._ws_origin, 1)
            if self._ws_origin
            else url
        )

    def subscribed_depth(self) -> int:
        """The levels a side to ask for. Without REST, diffs would have no snapshot to join."""
        venue, settings = self.venue, self.settings
        if self.has_rest or not venue.whole_book_depth:
            return settings.subscribed_depth
        if settings.shown_depth > venue.whole_book_depth:
            raise FeedError(
                f"a depth over {venue.whole_book_depth} needs {venue.name}'s REST snapshots;"
                f" add --rest-url {venue.name}=URL, the host that goes with its --ws-url"
            )
        return min(settings.subscribed_depth, venue.whole_book_depth)

    async def get(self, request: Request, *, recorded: bool = True) -> tuple[str, bytes, int]:
        """The URL, body and time of a successful reply. Anything else raises `FeedError`."""
        name, url = self.venue.name, self._rest_origin + request.path
        async with self._turn:
            await self._requesting.take(request.weight)
            try:
                reply, body = await self._fetch(url)
            except (httpx2.HTTPError, TimeoutError) as error:
                cause = str(error) or "no answer in time"
                raise FeedError(f"cannot reach {name} at {self._rest_origin}: {cause}") from error
            self._requesting.heed(reply.status_code, reply.headers.get("Retry-After"))
        received_ns = time.time_ns()
        metrics.REQUESTS.labels(name, reply.status_code).inc()
        if self.recorder and recorded:
            self.recorder.write(received_ns, name, "rest", url, body, status=reply.status_code)
        if reply.status_code != 200:
            raise StatusError(name, url, reply.status_code)
        self.has_answered = True
        return url, body, received_ns

    async def _fetch(self, url: str) -> tuple[httpx2.Response, bytes]:
        body = bytearray()
        async with (
            asyncio.timeout(_REQUEST_TIMEOUT_S),
            self._client().stream("GET", url, headers=self.headers) as reply,
        ):
            async for chunk in reply.aiter_bytes():
                body += chunk
                if len(body) > _REPLY_BYTES_MAX:
                    raise httpx2.HTTPError(f"its reply is over {_REPLY_BYTES_MAX >> 20} MiB")
        return reply, bytes(body)


def _origin(flag: str, url: str, scheme: str) -> str:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        has_address = parts.hostname and parts.port != 0 and parts.username is None
        if has_address and parts.scheme in (scheme, f"{scheme}s"):
            return f"{parts.scheme}://{parts.netloc}"
    raise FeedError(f"{flag} needs a URL like {scheme}s://HOST:PORT, with no user or password")
