"""What can go wrong with a feed."""

from crossbook.errors import CrossbookError

_EXCERPT_MAX = 300


class FeedError(CrossbookError):
    """A venue or a capture cannot give what was asked for."""


class StatusError(FeedError):
    """A venue answered with an HTTP status that is not success."""

    def __init__(self, venue: str, url: str, status: int) -> None:
        flag = "--ws-url" if url.startswith("ws") else "--rest-url"
        blocked = f"; it may be closed to your region, so try {flag} {venue}=URL, a regional host"
        hints = {
            401: "; check --engine-token",
            403: blocked,
            418: "; this address is banned for too many requests",
            429: "; too many requests",
            451: blocked,
        }
        super().__init__(
            f"{venue} answered HTTP {status} at {url.partition('?')[0]}{hints.get(status, '')}"
        )
        self.status = status

    @property
    def is_block(self) -> bool:
        """Whether the venue refuses this caller, rather than this request."""
        return self.status in (401, 403, 451)


class Renew(Exception):  # noqa: N818
    """A connection must be replaced, though nothing has failed."""


class UseWholeBooks(Renew):
    """Diffs can get no snapshot, so the next connection must take whole books."""


def excerpt(message: bytes) -> str:
    """The start of a venue's message, on one line and safe for a terminal."""
    return repr(message[:_EXCERPT_MAX])[2:-1]
