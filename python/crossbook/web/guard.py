"""Who may call: bearer tokens, and the checks that keep other sites' pages out."""

import base64
import functools
import re
from enum import IntEnum

from starlette.types import Scope

from crossbook.errors import CrossbookError
from crossbook.runtime.exposure import is_loopback, token_matches
from crossbook.web.errors import HttpError

SUBPROTOCOL = "crossbook"
TOKEN_SUBPROTOCOL = "bearer."
"""A page cannot set a WebSocket's headers. It offers `SUBPROTOCOL`, and this followed by the token
in base64url with no padding. So the token is in no URL, and reaches no log."""

type _Headers = dict[bytes, bytes]


class Access(IntEnum):
    """What a route needs, or a caller has. Each level includes those before it."""

    OPEN = 0
    """Static files that hold no data, which a browser loads before it can present a token."""
    PUBLIC = 1
    """Reads that show no user ids. They must change nothing."""
    PRIVATE = 2
    ADMIN = 3


class Guard:
    """Without an `admin_token`, `token` does everything. Without `token`, anyone has its access."""

    def __init__(
        self, token: str | None, admin_token: str | None = None, public_token: str | None = None
    ) -> None:
        usual = Access.PRIVATE if admin_token else Access.ADMIN
        levels = ((token, usual), (admin_token, Access.ADMIN), (public_token, Access.PUBLIC))
        self._tokens = [(secret, access) for secret, access in levels if secret]
        self._anonymous = Access.OPEN if token else usual
        if public_token and not token:
            raise CrossbookError("--public-token limits nothing while anyone may call; set --token")
        if len(dict(self._tokens)) < len(self._tokens):
            raise CrossbookError("two of the tokens are the same; give each a value of its own")
        if not all(re.fullmatch(r"[!-~]+", secret) for secret, _ in self._tokens):
            raise CrossbookError("a token must fit in a header; use ASCII with no spaces")

    def admit(self, scope: Scope, needed: Access) -> Access:
        """The caller's access, if it is at least `needed`. Raises `HttpError` otherwise."""
        headers: _Headers = dict(scope["headers"])
        host = headers.get(b"host", b"localhost").lower()
        # Under DNS rebinding, another site's page has our origin. Only a token or Host tells.
        if self._anonymous > Access.OPEN and not _names_loopback(host):
            raise HttpError(
                403, "wrong_host", "with no --token, this server answers only as localhost"
            )
        if _is_from_elsewhere(headers, host) and not _is_harmless_link(headers, needed):
            raise HttpError(403, "cross_site", "a page on another site may not call this server")
        access = self._anonymous
        if self._tokens:
            presented = _presented_token(scope, headers)
            known = (level for secret, level in self._tokens if token_matches(presented, secret))
            access = next(known, access)
        require(access, needed)
        return access


def require(access: Access, needed: Access) -> None:
    """Raise `HttpError` unless `access` covers `needed`."""
    if access >= needed:
        return
    if access == Access.OPEN:
        message = "send this server's token as `Authorization: Bearer TOKEN`"
        raise HttpError(401, "unauthorized", message, {"www-authenticate": "Bearer"})
    if needed == Access.ADMIN:
        raise HttpError(403, "forbidden", "this needs the admin token")
    raise HttpError(403, "forbidden", "the public token gives only market data")


@functools.lru_cache(64)
def _names_loopback(host: bytes) -> bool:
    return is_loopback(re.sub(r":\d*\Z", "", host.decode("latin-1")).strip("[]"))


def _is_from_elsewhere(headers: _Headers, host: bytes) -> bool:
    if b"sec-purpose" in headers:
        # A prefetch, which another site can cause, may claim to come from no site at all.
        return True
    if site := headers.get(b"sec-fetch-site"):
        return site not in (b"same-origin", b"none")
    # Browsers leave that header out of WebSockets, and of plain HTTP to another machine.
    source = headers.get(b"origin") or headers.get(b"referer")
    return source is not None and source.lower().split(b"/")[2:3] != [host]


def _is_harmless_link(headers: _Headers, needed: Access) -> bool:
    """Following a link shows the answer to the user alone."""
    is_page = headers.get(b"accept", b"").startswith(b"text/html")
    is_framed = headers.get(b"sec-fetch-dest", b"document") != b"document"
    # A link names no origin. A WebSocket, whose messages the page would read, always does.
    return needed <= Access.PUBLIC and is_page and not is_framed and b"origin" not in headers


def _presented_token(scope: Scope, headers: _Headers) -> str | None:
    scheme, _, token = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    for offer in scope.get("subprotocols", ()):
        if offer.startswith(TOKEN_SUBPROTOCOL):
            try:
                encoded = offer.removeprefix(TOKEN_SUBPROTOCOL)
                return base64.urlsafe_b64decode(encoded + "==").decode()
            except ValueError:
                break
    return None
