"""From a URL to the one server that holds a key: alone, under Sentinel, or in a cluster."""

import asyncio
import contextlib
import functools
import re
from collections.abc import AsyncIterator
from urllib.parse import parse_qsl, quote, unquote, urlencode

from redis.exceptions import ResponseError

from crossbook.engine.redis.link import Link, connect
from crossbook.errors import CrossbookError
from crossbook.runtime import redis

ASK_TIMEOUT_S = 3.0
SENTINEL_PORT = 26379

_URL = re.compile(
    r"(?P<scheme>rediss?)(?P<sentinel>\+sentinel)?://(?P<login>[^/]*@)?(?P<hosts>[^/?]*)"
    r"(?P<path>/[^?]*)?(?:\?(?P<query>.*))?",
    re.IGNORECASE,
)
_PORT = re.compile(r":\d+$")


@functools.cache
def address_of(url: str) -> Address:
    """One for each URL, so that all who use it share what is learnt of its hosts."""
    return Address(url)


class Address:
    """`redis://HOST,HOST…` or `redis+sentinel://HOST,HOST…/NAME`. A cluster is found by asking."""

    def __init__(self, url: str) -> None:
        self.url = url
        match = _URL.fullmatch(url)
        parts = match.groupdict("") if match else dict.fromkeys(_URL.groupindex, "")
        self._scheme, self._login, self._path = parts["scheme"], parts["login"], parts["path"]
        self._hosts = parts["hosts"].split(",")
        self._query = dict(parse_qsl(parts["query"]))
        password = self._query.pop("sentinel_password", "")
        self._sentinel_login = password and f":{quote(password, safe='')}@"
        self.master_name: str | None = None
        """What the sentinels call the master, if this is their address."""
        if parts["sentinel"]:
            name, _, database = self._path.removeprefix("/").partition("/")
            if not name:
                raise CrossbookError(
                    f"{url} names no master; write it like redis+sentinel://HOST:26379/mymaster"
                )
            self.master_name, self._path = unquote(name), f"/{database}"

    @contextlib.asynccontextmanager
    async def master(self, key: str) -> AsyncIterator[str]:
        """The URL of the master that serves `key` now. Raises one of `redis.FAILURES`."""
        hosts = list(dict.fromkeys(self._hosts))
        for host in hosts:
            try:
                async with asyncio.timeout(ASK_TIMEOUT_S):
                    url = await self._find_master(await self._ask_sentinel(host) or host, key)
                break
            except redis.FAILURES:
                self._ask_last(host)
                if host == hosts[-1]:
                    raise
        try:
            yield url
        except Exception:
            # This host may have named an old master, as a sentinel that is cut off does.
            self._ask_last(host)
            raise

    def _ask_last(self, host: str) -> None:
        self._hosts.sort(key=lambda it: it == host)

    async def _ask_sentinel(self, host: str) -> str | None:
        if not self.master_name:
            return None
        host += "" if _PORT.search(host) else f":{SENTINEL_PORT}"
        async with connect(self._url(self._sentinel_login, host, "")) as link:
            master = await link.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self.master_name)
        if not master:
            raise ConnectionError(f"the sentinel at {host} knows no master {self.master_name}")
        return _host(b":".join(master).decode(), host)

    async def _find_master(self, host: str, key: str) -> str:
        """The URL of `host`, or of the node of its cluster that it redirects `key` to."""
        url = self._url(self._login, host, self._path)
        async with connect(url) as link:
            facts = await info(link)
            if facts.get("cluster_enabled") == "1":
                # Remembered, so that the cluster is found again when the named nodes are gone.
                nodes = re.findall(r"^\w+ (\S+:[1-9]\d*)@", await cluster_nodes(link), re.MULTILINE)
                self._hosts = list(dict.fromkeys(self._hosts + [_host(it, host) for it in nodes]))
            try:
                await link.call("EXISTS", key)
            except ResponseError as error:
                if not str(error).startswith("MOVED"):
                    raise
                return self._url(self._login, _host(str(error).split()[2], host), self._path)
        if facts.get("role") == "slave":
            raise ConnectionError(f"{url} is not a master")
        return url

    def _url(self, login: str, host: str, path: str) -> str:
        if not self._scheme:
            return self.url  # A Unix socket, or a mistake that `connect` will name.
        query = f"?{urlencode(self._query)}" if self._query else ""
        return f"{self._scheme}://{login}{host}{path}{query}"


async def info(link: Link, *sections: str) -> dict[str, str]:
    """What a server says of itself. Nothing, if this user may not ask."""
    try:
        text = (await link.call("INFO", *sections)).decode(errors="replace")
    except ResponseError:
        return {}
    return dict(line.split(":", 1) for line in text.splitlines() if ":" in line)


async def cluster_nodes(link: Link) -> str:
    """A line for each node of the cluster."""
    nodes: bytes = await link.call("CLUSTER", "NODES")
    return nodes.decode()


def _host(endpoint: str, asked: str) -> str:
    """Redis's `IP:PORT` as a URL spells it. With no IP, it means the host that was asked."""
    name, _, port = endpoint.rpartition(":")
    name = f"[{name}]" if ":" in name else name or _PORT.sub("", asked)
    return f"{name}:{port}"
