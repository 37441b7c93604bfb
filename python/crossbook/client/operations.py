"""Everything that a client can do, each written once as a plan for a driver to carry out."""

import copy
import functools
import logging
import os
import ssl
from collections.abc import Callable, Iterable
from typing import Any, Concatenate, cast
from urllib.parse import quote

from crossbook.client.errors import UnreachableError
from crossbook.client.link import Call, Link, Plan
from crossbook.exchange.commands import Command, Outcome, TradingCommand
from crossbook.exchange.events import Event, PublicTrade, Trade, read_event
from crossbook.exchange.models import Depth, OpenSums, Order, Pair
from crossbook.exchange.reading import Json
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
    """What `Client` and `AsyncClient` share."""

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
        urls = [url] if isinstance(url, str) else url
        self._link = Link(urls, token, timeout_s=timeout_s, retry_s=retry_s)
        self._open(tls)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._link.address}>"

    @operation
    def batch(self, commands: Iterable[TradingCommand]) -> Plan[list[Outcome]]:
        """Run up to 1,000 commands together. A refusal is given in its place, not raised."""
        commands = list(commands)
        # One system call makes all the ids.
        new_ids = os.urandom(ID_BYTES * len(commands)).hex(" ", ID_BYTES).split()
        sent = list(map(with_id, commands, new_ids, strict=True))
        body = [command.to_json() for command in sent]
        answers = yield from self._call(Call("POST", "/v1/batch", body=body, commands=sent))
        return [command.outcome(answer) for command, answer in zip(sent, answers, strict=True)]

    @operation
    def pairs(self) -> Plan[list[Pair]]:
        """Every pair, in order of name."""
        pairs = yield from self._all(Call("GET", "/v1/pairs"), "pairs")
        return [Pair.from_json(pair) for pair in pairs]

    @operation
    def pair(self, name: str) -> Plan[Pair]:
        """One pair, by a name such as `BTC-USD`."""
        answer = yield from self._call(Call("GET", f"/v1/pairs/{segment(name)}", pair=name))
        return Pair.from_json(answer["pair"])

    @operation
    def depth(self, pair: str, levels: int = 100) -> Plan[Depth]:
        """The best `levels` of each side of a book."""
        call = Call("GET", f"/v1/pairs/{segment(pair)}/depth", {"levels": levels}, pair=pair)
        return Depth.from_json((yield from self._call(call)))

    @operation
    def trades(
        self, pair: str, *, before: int | None = None, limit: int = 100
    ) -> Plan[list[PublicTrade]]:
        """A pair's last trades below the sequence `before`, newest first."""
        path, query = f"/v1/pairs/{segment(pair)}/trades", {"before": before, "limit": limit}
        answer = yield from self._call(Call("GET", path, query, pair=pair))
        return [PublicTrade.from_json(trade) for trade in answer["trades"]]

    @operation
    def order(self, order_id: str, *, user_id: str | None = None) -> Plan[Order]:
        """One order, open or done. With a `user_id`, only if it is that user's."""
        path, query = f"/v1/orders/{segment(order_id)}", {"user_id": user_id}
        answer = yield from self._call(Call("GET", path, query, order_id=order_id))
        return Order.from_json(answer["order"])

    @operation
    def open_orders(self, user_id: str, pair: str | None = None) -> Plan[list[Order]]:
        """A user's open orders, oldest first."""
        call = Call("GET", f"/v1/users/{segment(user_id)}/orders", {"pair": pair}, pair=pair)
        orders = yield from self._all(call, "orders")
        return [Order.from_json(order) for order in orders]

    @operation
    def fills(
        self, user_id: str, *, before: int | None = None, limit: int = 100
    ) -> Plan[list[Trade]]:
        """A user's last trades below the sequence `before`, newest first."""
        path, query = f"/v1/users/{segment(user_id)}/fills", {"before": before, "limit": limit}
        answer = yield from self._call(Call("GET", path, query))
        return [Trade.from_json(trade) for trade in answer["fills"]]

    @operation
    def open_sums(self, user_id: str) -> Plan[OpenSums]:
        """What a user's open orders reserve, hidden and untriggered ones included."""
        answer = yield from self._call(Call("GET", f"/v1/users/{segment(user_id)}/open_sums"))
        return OpenSums(answer["sequence"], answer["open_sums"])

    def _send[Result](self, command: Command[Result]) -> Plan[Result]:
        command = with_id(command)
        fields = command.to_json()
        method, path = _ROUTES[fields.pop("action")]
        call = Call(method, path, commands=[command])
        call.pair, call.order_id = fields.get("pair"), fields.get("order_id")
        if name := path.partition("{")[2][:-1]:
            call.path = path.format_map({name: segment(fields.pop(name))})
        if method == "DELETE":
            call.query = fields  # Some proxies drop the body of a DELETE.
        else:
            call.body = fields
        # A refusal has been raised.
        return cast("Result", command.outcome((yield from self._call(call))))

    def _next_events(self, after: int, follow: bool) -> Plan[list[Event]]:
        """The events behind `after`. With `follow`, it waits for some, through any outage."""
        wait_s = EVENTS_WAIT_S if follow else 0
        call = Call("GET", "/v1/events", {"after": after, "wait_ms": 1000 * wait_s}, wait_s=wait_s)
        while True:
            try:
                events = (yield from self._call(call))["events"]
            except UnreachableError as error:
                if not follow:
                    raise
                log.warning("still waiting for the events behind %d: %s", after, error)
                yield 1.0
            else:
                if events or not follow:
                    return [read_event(event) for event in events]

    def _all(self, call: Call, name: str) -> Plan[list[Json]]:
        """The items of every page."""
        items: list[Json] = []
        after = None
        while True:
            query = {**call.query, "after": after, "limit": PAGE_LENGTH}
            page = yield from self._call(copy.replace(call, query=query))
            items += page[name]
            if (after := page["next"]) is None:
                return items

    def _call(self, call: Call) -> Plan[Any]:
        return self._link.call(call)

    def _open(self, tls: ssl.SSLContext | None) -> None:
        raise NotImplementedError

    def _drive(self, plan: Plan[Any]) -> Any:
        raise NotImplementedError


def with_id[C: Command[Any]](command: C, new_id: str | None = None) -> C:
    """`command`, or a copy with a new id if it takes one and has none."""
    if (name := command.id_field) and getattr(command, name) is None:
        # Several times quicker than `copy`, which a batch would feel.
        fields, command = vars(command), object.__new__(type(command))
        command.__dict__ = fields | {name: new_id or os.urandom(ID_BYTES).hex()}
    return command


def segment(text: str) -> str:
    """`text` as one part of a path. Bare dots would move up the path."""
    return quote(text, safe="").replace(".", "%2E")
