"""Everything that a client can do, each written once as a plan for a driver to carry out."""

import copy
import functools
import logging
import os
import ssl
from collections.abc import Callable, Iterable
from typing import Any, Concatenate, cast
from urllib.parse import quote

from crossbook.client import replies
from crossbook.client.errors import UnreachableError
from crossbook.client.link import Call, Link, Plan, Policy
from crossbook.exchange.answers import Answer
from crossbook.exchange.commands import Command, Outcome, TradingCommand
from crossbook.exchange.events import Event, PublicTrade, Trade, decode_event
from crossbook.exchange.models import Depth, OpenSums, Order, Pair
from crossbook.exchange.trading import Method, Trading

log = logging.getLogger(__name__)

DEFAULT_URL = "http://localhost:3000"
ID_BYTES = 16
PAGE_LENGTH = 1000
EVENTS_WAIT_S = 5
"""For how long one request waits for an event. A paused leader is left soon after."""

_ROUTES = {
    "place": ("POST", "/v1/orders"),
    "cancel": ("DELETE", "/v1/orders/{order_id}"),
    "amend": ("PATCH", "/v1/orders/{order_id}"),
    "cancel_all": ("POST", "/v1/cancel_all"),
    "add_pair": ("POST", "/v1/pairs"),
    "update_pair": ("PATCH", "/v1/pairs/{pair}"),
}


def operation[**P, Result](plan: Callable[Concatenate[Any, P], Plan[Result]]) -> Method[P, Result]:
    """Make a plan into a method that its object's driver carries out."""

    @functools.wraps(plan)
    def method(self: Operations, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return self._drive(plan(self, *args, **kwargs))

    return cast("Method[P, Result]", method)


class Operations(Trading):
    """What `Client` and `AsyncClient` share. `Sharded` overrides the private plans."""

    def __init__(
        self,
        url: str | Iterable[str] = DEFAULT_URL,
        *,
        token: str | None = None,
        timeout_s: float = 10,
        retry_s: float = 30,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        """`url` is an engine's address, or several: a leader's and its standbys'.

        One try has `timeout_s`, and a call is tried again for `retry_s`. `tls` says which
        certificates to trust, if not the system's.
        """
        urls = [url] if isinstance(url, str) else list(url)
        self._aim(urls, Policy(token, timeout_s, retry_s))
        self._open(tls)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._link.address}>"

    @operation
    def batch(self, commands: Iterable[TradingCommand]) -> Plan[list[Outcome]]:
        """Run up to 1,000 commands together. A refusal is given in its place, not raised."""
        return self._batch(list(commands))

    @operation
    def pairs(self) -> Plan[list[Pair]]:
        """Every pair, in order of name."""
        return self._pairs()

    @operation
    def pair(self, name: str) -> Plan[Pair]:
        """One pair, by a name such as `BTC-USD`."""
        call = Call("GET", f"/v1/pairs/{_segment(name)}", replies.OnePair, pair=name)
        return (yield from self._call(call)).pair

    @operation
    def depth(self, pair: str, levels: int = 100) -> Plan[Depth]:
        """The best `levels` of each side of a book."""
        path = f"/v1/pairs/{_segment(pair)}/depth"
        return self._call(Call("GET", path, Depth, {"levels": levels}, pair=pair))

    @operation
    def trades(
        self, pair: str, *, before: int | None = None, limit: int = 100
    ) -> Plan[list[PublicTrade]]:
        """A pair's last trades below the sequence `before`, newest first."""
        path, query = f"/v1/pairs/{_segment(pair)}/trades", {"before": before, "limit": limit}
        return (yield from self._call(Call("GET", path, replies.Trades, query, pair=pair))).trades

    @operation
    def order(self, order_id: str, *, user_id: str | None = None) -> Plan[Order]:
        """One order, open or done. With a `user_id`, only if it is that user's."""
        path, query = f"/v1/orders/{_segment(order_id)}", {"user_id": user_id}
        call = Call("GET", path, replies.OneOrder, query, order_id=order_id)
        return (yield from self._call(call)).order

    @operation
    def open_orders(self, user_id: str, pair: str | None = None) -> Plan[list[Order]]:
        """A user's open orders, oldest first."""
        return self._open_orders(user_id, pair)

    @operation
    def fills(
        self, user_id: str, *, before: int | None = None, limit: int = 100
    ) -> Plan[list[Trade]]:
        """A user's last trades below the sequence `before`, newest first."""
        path, query = f"/v1/users/{_segment(user_id)}/fills", {"before": before, "limit": limit}
        return (yield from self._call(Call("GET", path, replies.Fills, query))).fills

    @operation
    def open_sums(self, user_id: str) -> Plan[OpenSums]:
        """What a user's open orders reserve, hidden and untriggered ones included."""
        return self._open_sums(user_id)

    def _batch(self, commands: list[TradingCommand]) -> Plan[list[Outcome]]:
        sent = with_ids(commands)
        body = [command.to_json() for command in sent]
        call = Call("POST", "/v1/batch", list[Answer], body=body, commands=sent)
        answers = yield from self._call(call)
        return [command.outcome(answer) for command, answer in zip(sent, answers, strict=True)]

    def _pairs(self) -> Plan[list[Pair]]:
        return self._every_page(Call("GET", "/v1/pairs", replies.PairsPage))

    def _open_orders(self, user_id: str, pair: str | None) -> Plan[list[Order]]:
        path = f"/v1/users/{_segment(user_id)}/orders"
        return self._every_page(Call("GET", path, replies.OrdersPage, {"pair": pair}, pair=pair))

    def _open_sums(self, user_id: str) -> Plan[OpenSums]:
        path = f"/v1/users/{_segment(user_id)}/open_sums"
        sums = yield from self._call(Call("GET", path, replies.Sums))
        return OpenSums(sums.sequence, sums.open_sums)

    def _send[Result](self, command: Command[Result]) -> Plan[Result]:
        [command] = with_ids([command])
        fields = command.to_json()
        method, path = _ROUTES[fields.pop("action")]
        call = Call(method, path, Answer, commands=[command])
        call.pair, call.order_id = fields.get("pair"), fields.get("order_id")
        if name := path.partition("{")[2][:-1]:
            call.path = path.format_map({name: _segment(fields.pop(name))})
        if method == "DELETE":
            call.query = fields  # Some proxies drop the body of a DELETE.
        else:
            call.body = fields
        # The link raises a refusal, so this is a result.
        return cast("Result", command.outcome((yield from self._call(call))))

    def _next_events(self, after: int, follow: bool) -> Plan[list[Event]]:
        """The events past `after`. With `follow`, it waits for some, through any outage."""
        wait_s = EVENTS_WAIT_S if follow else 0
        query = {"after": after, "wait_ms": 1000 * wait_s}
        call = Call("GET", "/v1/events", replies.Events, query, wait_s=wait_s)
        while True:
            try:
                events = (yield from self._call(call)).events
            except UnreachableError as error:
                if not follow:
                    raise
                log.warning("still waiting for the events after %d: %s", after, error)
                yield 1.0
            else:
                if events or not follow:
                    return [decode_event(event) for event in events]

    def _every_page(self, call: Call[Any]) -> Plan[list[Any]]:
        items = []
        after = None
        while True:
            query = {**call.query, "after": after, "limit": PAGE_LENGTH}
            page = yield from self._call(copy.replace(call, query=query))
            items += page.items
            if (after := page.next) is None:
                return items

    def _aim(self, urls: list[str], policy: Policy) -> None:
        self._link = Link(urls, policy)

    def _call[Reply](self, call: Call[Reply]) -> Plan[Reply]:
        return self._link.call(call)

    def _open(self, tls: ssl.SSLContext | None) -> None:
        raise NotImplementedError

    def _drive(self, plan: Plan[Any]) -> Any:
        raise NotImplementedError


def with_ids[C: Command[Any]](commands: list[C]) -> list[C]:
    """`commands`, with a copy under a new id in place of each that takes one and has none."""
    # One system call makes all the ids.
    new_ids = os.urandom(ID_BYTES * len(commands)).hex(" ", ID_BYTES).split()
    return list(map(_with_id, commands, new_ids, strict=True))


def _with_id[C: Command[Any]](command: C, new_id: str) -> C:
    if (name := command.id_field) and getattr(command, name) is None:
        # Several times quicker than `copy`, which a batch would feel.
        fields, command = vars(command), object.__new__(type(command))
        command.__dict__ = fields | {name: new_id}
    return command


def _segment(text: str) -> str:
    """`text` as one part of a path. Bare dots would move up the path."""
    return quote(text, safe="").replace(".", "%2E")
