"""Getting one call through to the leader of one shard. It does no I/O: it says what to do next."""

import json
import re
import time
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

import httpx2
import msgspec

from crossbook._core.exchange import RECEIPT_LIFE_NS
from crossbook.client.errors import OutcomeUnknownError, UnreachableError
from crossbook.client.replies import Failure
from crossbook.errors import CrossbookError
from crossbook.exchange.commands import Command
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
"""The statuses which promise that a command did not run, and may pass on another try."""


@dataclass(frozen=True)
class Policy:
    """How calls are made, whatever their address."""

    token: str | None = field(repr=False)
    timeout_s: float
    retry_s: float

    def __post_init__(self) -> None:
        if not 0 <= self.retry_s <= RETRY_S_MAX:
            raise CrossbookError(
                "retry_s must be from 0 to 23 hours: a later retry could run twice"
            )
        if self.token and not re.fullmatch(r"[!-~]+", self.token):
            raise CrossbookError("a token is ASCII with no spaces; check how it was copied")


@dataclass
class Call[Reply]:
    """One request of the API."""

    method: str
    path: str
    reply_type: type[Reply]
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


@dataclass
class _Setback:
    """A try that did not succeed."""

    cause: str
    status: int = 0
    """0 if no response came."""
    failure: Failure | None = None
    """None unless an engine gave the response."""
    was_sent: bool = True

    @property
    def is_recorded(self) -> bool:
        return self.failure is not None and self.failure.sequence is not None

    @property
    def is_final(self) -> bool:
        return self.is_recorded or (400 <= self.status < 500 and self.status not in _NOT_STARTED)

    @property
    def may_have_started(self) -> bool:
        return self.was_sent and self.status not in _NOT_STARTED


class Link:
    """The addresses of a leader and its standbys, and which of them answered last."""

    def __init__(self, addresses: Iterable[str], policy: Policy) -> None:
        self.use(addresses)
        self._policy = policy
        self._headers = {"content-type": "application/json"}
        if policy.token:
            self._headers["authorization"] = f"Bearer {policy.token}"

    def use(self, addresses: Iterable[str]) -> None:
        """Go on with these addresses, also in the calls that are under way."""
        self._given = self._known = [_checked(address) for address in addresses]
        if not self._given:
            raise CrossbookError("a client needs an address, such as http://localhost:3000")
        self.address = self._given[0]

    def call[Reply](self, call: Call[Reply]) -> Plan[Reply]:
        """Raises `RefusedError`, `UnreachableError` or `OutcomeUnknownError`."""
        retry_s, started = self._policy.retry_s, (time.monotonic(), time.time())
        backoff, tries, may_have_run = Backoff(0.05, 1), 0, False
        while True:
            address = self.address
            reply = _read((yield self._request(address, call)), call.reply_type)
            if not isinstance(reply, _Setback):
                return reply
            if reply.is_final:
                raise _final_error(address, reply, call, may_have_run=may_have_run)
            may_have_run |= bool(call.commands) and reply.may_have_started
            is_busy = reply.status == 429
            if not is_busy:
                self._move_on(address, reply.failure.error.leader_url if reply.failure else None)
            tries += 1
            # Every address gets a try, and so does a leader that the last one points to.
            is_round_over = is_busy or tries % (len(self._given) + 1) == 0
            if is_round_over and retry_s:
                yield backoff.next_s()
            # The monotonic clock stands still while a machine sleeps, and the other can go back.
            is_late = max(time.monotonic() - started[0], time.time() - started[1]) >= retry_s
            if is_late and may_have_run:
                raise _unknown(address, reply, call)
            if is_late and is_round_over:
                raise _unreachable(address, reply)

    def _request(self, address: str, call: Call[Any]) -> httpx2.Request:
        query = {name: value for name, value in call.query.items() if value is not None}
        timeouts = dict.fromkeys(("connect", "write", "pool"), self._policy.timeout_s)
        return httpx2.Request(
            call.method,
            address + call.path + (f"?{urlencode(query)}" if query else ""),
            headers=self._headers,
            content=None if call.body is None else json.dumps(call.body).encode(),
            extensions={"timeout": timeouts | {"read": self._policy.timeout_s + call.wait_s}},
        )

    def _move_on(self, failed: str, leader: str | None) -> None:
        if self.address != failed:
            return  # Another call has moved on already.
        if leader and keeps_tls(failed, leader):
            self.address = _checked(leader)
            self._known = list(dict.fromkeys([*self._given, self.address]))
        else:
            known = self._known
            self.address = known[(known.index(failed) + 1) % len(known) if failed in known else 0]


def keeps_tls(source: str, target: str) -> bool:
    """Whether `target` is as private as the `source` that named it, so the token may go there."""
    return target.startswith(("https://", "http://") if source.startswith("http:") else "https://")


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


def _read[Reply](
    response: httpx2.Response | httpx2.RequestError, reply_type: type[Reply]
) -> Reply | _Setback:
    if isinstance(response, httpx2.RequestError):
        cause = str(response) or type(response).__name__
        return _Setback(cause, was_sent=not isinstance(response, _NOT_SENT))
    status = response.status_code
    try:
        if status == 200:
            return msgspec.json.decode(response.content, type=reply_type)
        failure = msgspec.json.decode(response.content, type=Failure)
    except ValueError as error:
        return _Setback(f"HTTP {status}, from something that is not an engine ({error})", status)
    return _Setback(failure.error.message, status, failure)


def _final_error(
    address: str, setback: _Setback, call: Call[Any], *, may_have_run: bool
) -> CrossbookError:
    # Only a repeat under an id is sure to get the first try's answer.
    if may_have_run and not (setback.is_recorded and call.commands[0].id_field):
        return _unknown(address, setback, call)
    if failure := setback.failure:
        return failure.error.exception(failure.sequence)
    return _unreachable(address, setback)


def _unknown(address: str, setback: _Setback, call: Call[Any]) -> OutcomeUnknownError:
    return OutcomeUnknownError(
        f"an answer was lost, so the command may have run; {address} last gave: {setback.cause}",
        call.commands,
    )


def _unreachable(address: str, setback: _Setback) -> UnreachableError:
    return UnreachableError(
        f"cannot use an engine at {address}: {setback.cause}; "
        "check the address, and that `crossbook engine` runs there"
    )
