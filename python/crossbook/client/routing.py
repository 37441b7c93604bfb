"""A client's copy of the directory of shards, and a link to each one."""

import copy
from collections import Counter
from contextlib import suppress

from crossbook.client.errors import UnreachableError
from crossbook.client.link import Call, Link, Plan, Policy, keeps_tls
from crossbook.client.replies import Directory
from crossbook.errors import CrossbookError

ADDRESSES_MAX = 8
"""How many of a shard's past leaders are kept, as the likely next ones."""


class Router:
    """It reads the directory when it lacks a pair or a shard, or when a shard stops answering."""

    def __init__(self, addresses: list[str], policy: Policy) -> None:
        self.names: list[str] = []
        """Of the shards, oldest first."""
        self._seeds, self._policy = addresses, policy
        self._addresses: dict[str, list[str]] = {}
        self._links: dict[str, Link] = {}
        self._owners: dict[str, str] = {}
        self._origins: dict[str, str] = {}
        self._source = addresses[0]

    def refresh(self, *, retry: bool = True) -> Plan[None]:
        """Read the directory, from any engine that answers."""
        learnt = [address for addresses in self._addresses.values() for address in addresses]
        policy = self._policy if retry else copy.replace(self._policy, retry_s=0)
        link = Link(dict.fromkeys([self._source, *learnt, *self._seeds]), policy)
        directory = yield from link.call(Call("GET", "/v1/shards", Directory))
        self._source = link.address
        for shard in directory.shards:
            urls = [url for url in shard.urls if keeps_tls(link.address, url)]
            self._learn(shard.name, [link.address] if shard.name == directory.shard else urls)
        self._owners = directory.pairs
        self._origins = {shard.origin: shard.name for shard in directory.shards}
        self.names = list(self._origins.values())

    def owner(self, pair: str | None, order_id: str | None) -> Plan[str | None]:
        """The shard of a pair or else of an order, if it has one."""
        if not (name := self._look_up(pair, order_id)):
            yield from self.refresh()
        return name or self._look_up(pair, order_id)

    def emptiest(self) -> str:
        """The shard with the fewest pairs."""
        return min(self.names, key=Counter(self._owners.values()).__getitem__)

    def call[Reply](self, name: str, call: Call[Reply]) -> Plan[Reply]:
        """`Link.call` on a shard, which looks for a new leader whenever it has to pause."""
        if name not in self._links:
            yield from self.refresh()
        if not (link := self._links.get(name)):
            raise CrossbookError(
                f"no address is known for shard {name!r}; the shards are {', '.join(self.names)}"
            )
        plan, reply = link.call(call), None
        while True:
            try:
                step = plan.send(reply)
            except StopIteration as end:
                result: Reply = end.value
                return result
            reply = yield step
            if isinstance(step, float):
                with suppress(UnreachableError):
                    yield from self.refresh(retry=False)

    def _look_up(self, pair: str | None, order_id: str | None) -> str | None:
        if pair is not None:
            return self._owners.get(pair.upper())
        return self._origins.get((order_id or "").replace("-", "")[:16].lower())

    def _learn(self, name: str, urls: list[str]) -> None:
        known = self._addresses.get(name, [])
        addresses = list(dict.fromkeys([*urls, *known]))[:ADDRESSES_MAX]
        if addresses == known:
            return
        self._addresses[name] = addresses
        if link := self._links.get(name):
            link.use(addresses)
        else:
            self._links[name] = Link(addresses, self._policy)
