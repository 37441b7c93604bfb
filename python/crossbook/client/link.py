"""Getting one call through to the leader of one shard. It does no I/O: it says what to do next."""

import json
import re
import time
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

import httpx2

from crossbook._core.exchange import RECEIPT_LIFE_NS
from crossbook.client.errors import OutcomeUnknownError, UnreachableError
from crossbook.errors import CrossbookError
from crossbook.exchange.commands import Command, refusal
from crossbook.runtime.backoff import Backoff
from crossbook.runtime.logs import redact

RETRY_S_MAX = RECEIPT_LIFE_NS / 1e9 - 3600
"""The engine knows a repeat for 24 hours. The last one is left for slow networks and clocks."""

type Step = httpx2.Request | float
"""A request to send, or a number of seconds to sleep."""
type Plan[Result] = Generator[Step, Any, Result]
"""Yields steps. For a request it is sent the response, or the `httpx2.RequestError`."""

_NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)
_NOT_STARTED = (307, 408, 429)


@dataclass
class Call:
    """One request of the API."""

    method: str
    path: str
    query: Mapping[str, object] = field(default_factory=dict)
    """A parameter that is None is left out."""
    body: object = None
    commands: Sequence[Command[Any]] = ()
    """Those that it carries. A read has none."""
    pair: str | None = None
    """The pair that it is about, if any. With `order_id`, this tells its shard."""
    order_id: str | None = None
    wait_s: float = 0
    """For how long the engine may hold it before it answers."""


class Link:
    """The addresses of a leader and its standbys, and which of them answered last."""

    def __init__(
        self, addresses: Iterable[str], token: str | None, *, timeout_s: float, retry_s: float
    ) -> None:
        self._addresses = self._known = [_checked(address) for address in addresses]
        if not self._addresses:
            raise CrossbookError("a client needs an address, such as http://localhost:3000")
        if not 0 <= retry_s <= RETRY_S_MAX:
            raise CrossbookError(
                "retry_s must be from 0 to 23 hours: a later retry could run twice"
            )
        if token and not re.fullmatch(r"[!-~]+", token):
            raise CrossbookError("a token is ASCII with no spaces; check how it was copied")
        self.address = self._addresses[0]
        self._headers = {"content-type": "application/json"}
        if token:
            self._headers["authorization"] = f"Bearer {token}"
        self._timeout_s, self._retry_s = timeout_s, retry_s

    def call(self, call: Call) -> Plan[Any]:
        """The parsed answer. Raises `RefusedError`, `UnreachableError` or `OutcomeUnknownError`."""
        # The monotonic clock stands still while a machine sleeps, and the other can be set back.
        started = time.monotonic(), time.time()
        backoff, tries, may_have_run = Backoff(0.05, 1), 0, False
        while True:
            address = self.address
            reply = yield self._request(address, call)
            status, answer, trouble = _read(reply)
            if status == 200 and answer is not None:
                return answer
            is_recorded = answer is not None and "sequence" in answer
            if is_recorded or (400 <= status < 500 and status not in _NOT_STARTED):
                # Only a repeat under an id is sure to get the first try's answer.
                if may_have_run and not (is_recorded and call.commands[0].id_field):
                    raise _unknown(address, trouble, call)
                raise refusal(answer) if answer else _unreachable(address, trouble)
            if call.commands and status not in _NOT_STARTED and not isinstance(reply, _NOT_SENT):
                may_have_run = True
            if status != 429:
                self._move_on(address, answer["error"].get("leader_url") if answer else None)
            tries += 1
            # Every address gets a try, and so does a leader that the last one points to.
            is_round_over = status == 429 or tries % (len(self._addresses) + 1) == 0
            if is_round_over and self._retry_s:
                yield backoff.next_s()
            is_late = max(time.monotonic() - started[0], time.time() - started[1]) >= self._retry_s
            if is_late and may_have_run:
                raise _unknown(address, trouble, call)
            if is_late and is_round_over:
                raise _unreachable(address, trouble)

    def _request(self, address: str, call: Call) -> httpx2.Request:
        query = {name: value for name, value in call.query.items() if value is not None}
        timeouts = dict.fromkeys(("connect", "write", "pool"), self._timeout_s)
        return httpx2.Request(
            call.method,
            address + call.path + (f"?{urlencode(query)}" if query else ""),
            headers=self._headers,
            content=None if call.body is None else json.dumps(call.body).encode(),
            extensions={"timeout": timeouts | {"read": self._timeout_s + call.wait_s}},
        )

    def _move_on(self, failed: str, leader: str | None) -> None:
        if self.address != failed:
            return  # Another call has moved on already.
        # The token must not leave TLS on a standby's word.
        if leader and leader.startswith(("https://", failed[:5])):
            self.address = _checked(leader)
            self._known = list(dict.fromkeys([*self._addresses, self.address]))
        else:
            known = self._known
            self.address = known[(known.index(failed) + 1) % len(known) if failed in known else 0]


def _checked(address: str) -> str:
    try:
        url = httpx2.URL(address)
        if url.scheme in ("http", "https") and url.host and not (url.userinfo or url.query):
            return str(url).rstrip("/")
    except httpx2.InvalidURL:
        pass
    raise CrossbookError(
        f"{redact(address)!r} is not an engine's address; write one like http://localhost:3000"
    )


def _read(reply: httpx2.Response | httpx2.RequestError) -> tuple[int, Any, str]:
    """The status or 0, the answer if an engine gave it, and what went wrong if anything did."""
    if isinstance(reply, httpx2.RequestError):
        return 0, None, str(reply) or type(reply).__name__
    status = reply.status_code
    try:
        answer = json.loads(reply.content)
        return status, answer, "" if status == 200 else refusal(answer).message
    except ValueError, LookupError, TypeError:
        return status, None, f"HTTP {status}, from something that is not an engine"


def _unknown(address: str, trouble: str, call: Call) -> OutcomeUnknownError:
    message = f"an answer was lost, so the command may have run; {address} last gave: {trouble}"
    return OutcomeUnknownError(message, call.commands)


def _unreachable(address: str, trouble: str) -> UnreachableError:
    return UnreachableError(
        f"cannot use an engine at {address}: {trouble}; "
        "check the address, and that `crossbook engine` runs there"
    )
