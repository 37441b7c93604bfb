"""The clients for several shards: each call goes to the owner of its pair, or to all."""

import copy
import decimal
from collections import defaultdict
from collections.abc import Callable
from operator import attrgetter
from typing import Any, Self, cast

from crossbook.client.drivers import AsyncClient, Client
from crossbook.client.errors import OutcomeUnknownError
from crossbook.client.link import Call, Plan, Policy
from crossbook.client.operations import Operations, operation, with_ids
from crossbook.client.routing import Router
from crossbook.errors import CrossbookError
from crossbook.exchange.commands import AddPair, CancelAll, Command, Outcome, TradingCommand
from crossbook.exchange.models import OpenSums, Order, Pair

_EXACT = decimal.Context(prec=decimal.MAX_PREC)


class Sharded(Operations):
    """What `ShardedClient` and `AsyncShardedClient` share."""

    _shard: str | None = None
    """Set on a client for one shard."""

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

    def _aim(self, urls: list[str], policy: Policy) -> None:
        super()._aim(urls, policy)
        self._router = Router(urls, policy)

    def _pairs(self) -> Plan[list[Pair]]:
        parts = yield from self._on_each(Operations._pairs)
        return sorted((pair for part in parts for pair in part), key=attrgetter("pair"))

    def _open_orders(self, user_id: str, pair: str | None) -> Plan[list[Order]]:
        if pair is not None:
            return (yield from super()._open_orders(user_id, pair))
        parts = yield from self._on_each(lambda one: Operations._open_orders(one, user_id, None))
        return sorted((order for part in parts for order in part), key=attrgetter("created_at"))

    def _open_sums(self, user_id: str) -> Plan[OpenSums]:
        total = OpenSums(0, {})
        for part in (yield from self._on_each(lambda one: Operations._open_sums(one, user_id))):
            total.sequence += part.sequence
            total.update({asset: _EXACT.add(total[asset], part[asset]) for asset in part})
        return total

    def _batch(self, commands: list[TradingCommand]) -> Plan[list[Outcome]]:
        sent = with_ids(commands)
        for command in sent:
            # A float raises here, and not once another shard has run its share.
            command.to_json()
        places: dict[str, list[int]] = defaultdict(list)
        for place, command in enumerate(sent):
            for name in (yield from self._targets(command)):
                places[name].append(place)
        outcomes: dict[int, Outcome] = {}
        for name, share in places.items():
            try:
                answers = yield from Operations._batch(self.shard(name), [sent[at] for at in share])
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
            [outcome] = yield from self._batch([command])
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

    def _on_each[Result](self, plan: Callable[[Self], Plan[Result]]) -> Plan[list[Result]]:
        results = []
        for name in (yield from self._every_name()):
            results.append((yield from plan(self.shard(name))))
        return results

    def _call[Reply](self, call: Call[Reply]) -> Plan[Reply]:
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
    """`Client` for all the shards that share a directory. `url` can be any engine's.

    `pairs`, `open_orders` and `open_sums` cover every shard, and the `sequence` of open sums is the
    sum of theirs. A batch runs each shard's commands together, in their order.
    """


class AsyncShardedClient(Sharded, AsyncClient):
    """`ShardedClient` for asyncio."""
