"""The clients for several shards: each call goes to the owner of its pair, or to all."""

import copy
import decimal
import ssl
from collections import defaultdict
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any, Self, cast

from crossbook.client.drivers import AsyncClient, Client
from crossbook.client.errors import OutcomeUnknownError
from crossbook.client.link import Call, Plan
from crossbook.client.operations import DEFAULT_URL, Operations, operation, with_id
from crossbook.client.routing import Router, ShardLink
from crossbook.errors import CrossbookError
from crossbook.exchange.commands import AddPair, CancelAll, Command, Outcome, TradingCommand
from crossbook.exchange.models import OpenSums, Order, Pair

_EXACT = decimal.Context(prec=decimal.MAX_PREC)


def _plan_of(method: Any) -> Callable[..., Plan[Any]]:
    """The plan that an `operation` carries out."""
    plan: Callable[..., Plan[Any]] = method.__wrapped__
    return plan


class Sharded(Operations):
    """What `ShardedClient` and `AsyncShardedClient` share."""

    def __init__(
        self,
        url: str | Iterable[str] = DEFAULT_URL,
        *,
        token: str | None = None,
        timeout_s: float = 10,
        retry_s: float = 30,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        """`url` is the address of any engine, or several. The rest are found in the directory."""
        urls = [url] if isinstance(url, str) else list(url)
        super().__init__(urls, token=token, timeout_s=timeout_s, retry_s=retry_s, tls=tls)

        def make_link(addresses: list[str], retry: bool) -> ShardLink:
            return ShardLink(addresses, token, timeout_s=timeout_s, retry_s=retry_s if retry else 0)

        self._router = Router(urls, make_link)
        self._shard: str | None = None

    def shard(self, name: str) -> Self:
        """A client for one shard, as `events` and `fills` need, on the same connections."""
        one = copy.copy(self)
        one._shard = name
        return one

    @operation
    def shards(self) -> Plan[list[str]]:
        """The names of the shards, oldest first."""
        yield from self._router.refresh()
        return list(self._router.names)

    @operation
    def pairs(self) -> Plan[list[Pair]]:
        """Every pair of every shard, in order of name."""
        parts = yield from self._on_each(_plan_of(Operations.pairs))
        return sorted((pair for part in parts for pair in part), key=attrgetter("pair"))

    @operation
    def open_orders(self, user_id: str, pair: str | None = None) -> Plan[list[Order]]:
        """A user's open orders on every shard, oldest first."""
        if pair is not None:
            return cast(
                "list[Order]", (yield from _plan_of(Operations.open_orders)(self, user_id, pair))
            )
        parts = yield from self._on_each(_plan_of(Operations.open_orders), user_id)
        return sorted((order for part in parts for order in part), key=attrgetter("created_at"))

    @operation
    def open_sums(self, user_id: str) -> Plan[OpenSums]:
        """What a user's open orders reserve on all shards. `sequence` is the sum of theirs."""
        total = OpenSums(0, {})
        for part in (yield from self._on_each(_plan_of(Operations.open_sums), user_id)):
            total.sequence += part.sequence
            total.update({asset: _EXACT.add(total[asset], part[asset]) for asset in part})
        return total

    @operation
    def batch(self, commands: Iterable[TradingCommand]) -> Plan[list[Outcome]]:
        """Run each shard's commands together, in their order. A refusal is given in its place."""
        sent = [with_id(command) for command in commands]
        places: dict[str, list[int]] = defaultdict(list)
        for place, command in enumerate(sent):
            for name in (yield from self._targets(command)):
                places[name].append(place)
        outcomes: dict[int, Outcome] = {}
        for name, share in places.items():
            try:
                answers = yield from _plan_of(Operations.batch)(
                    self.shard(name), [sent[at] for at in share]
                )
            except CrossbookError as error:
                if not (outcomes or isinstance(error, OutcomeUnknownError)):
                    raise
                raise OutcomeUnknownError(f"on shard {name}, {error}", sent) from error
            for place, answer in zip(share, answers, strict=True):
                # Only a cancel-all goes to several shards. Its counts add up, and a refusal stands.
                if isinstance(earlier := outcomes.get(place, 0), int):
                    outcomes[place] = earlier + answer if isinstance(answer, int) else answer
        return [outcomes[place] for place in range(len(sent))]

    def _send[Result](self, command: Command[Result]) -> Plan[Result]:
        if isinstance(command, CancelAll) and command.pair is None and not self._shard:
            [outcome] = yield from _plan_of(Sharded.batch)(self, [command])
            if isinstance(outcome, Exception):
                raise outcome
            return cast("Result", outcome)
        [name] = yield from self._targets(command)
        return (yield from Operations._send(self.shard(name), command))

    def _targets(self, command: Command[Any]) -> Plan[list[str]]:
        """The shards that a command goes to."""
        if self._shard:
            return [self._shard]
        if isinstance(command, AddPair):
            owner = yield from self._router.owner(f"{command.base}-{command.quote}", None)
            return [owner or self._router.emptiest()]
        pair, order_id = getattr(command, "pair", None), getattr(command, "order_id", None)
        if pair is None and order_id is None:
            return (yield from self._every_name())
        return [(yield from self._owner(pair, order_id))]

    def _owner(self, pair: str | None, order_id: str | None) -> Plan[str]:
        """What no shard owns goes to the oldest, to be refused."""
        return (yield from self._router.owner(pair, order_id)) or self._router.names[0]

    def _every_name(self) -> Plan[list[str]]:
        """Read afresh, since a sum that left out a new shard would be too low."""
        if self._shard:
            return [self._shard]
        yield from self._router.refresh()
        return list(self._router.names)

    def _on_each(self, plan: Callable[..., Plan[Any]], *arguments: object) -> Plan[list[Any]]:
        results = []
        for name in (yield from self._every_name()):
            results.append((yield from plan(self.shard(name), *arguments)))
        return results

    def _call(self, call: Call) -> Plan[Any]:
        if self._shard or (call.pair is None and call.order_id is None):
            name, *others = yield from self._every_name()
            if others:
                raise CrossbookError(
                    "each shard has a history of its own; call this on `client.shard(name)`"
                )
        else:
            name = yield from self._owner(call.pair, call.order_id)
        return (yield from self._router.call(name, call))


class ShardedClient(Sharded, Client):
    """`Client` for all the shards that share a directory."""


class AsyncShardedClient(Sharded, AsyncClient):
    """`ShardedClient` for asyncio."""
