"""From a URL to the one server that holds a key: alone, under Sentinel, or in a cluster."""

import asyncio
import re
from urllib.parse import parse_qsl, quote, unquote, urlencode

from redis.exceptions import ResponseError

from crossbook.engine.redis.link import Link, connect
from crossbook.errors import CrossbookError
from crossbook.runtime import redis

ASK_TIMEOUT_S = 3.0

_URL = re.compile(
    r"(?P<scheme>rediss?)(?P<sentinel>\+sentinel)?://(?P<login>[^/]*@)?(?P<hosts>[^/?]*)"
    r"(?P<path>/[^?]*)?(?:\?(?P<query>.*))?",
    re.IGNORECASE,
)


class Address:
    """`redis://HOST,HOST…` or `redis+sentinel://HOST,HOST…/NAME`. A cluster is found by asking."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.master_name: str | None = None
        """What the sentinels call the master, if this is their address."""
        self._parts = parts = _URL.fullmatch(url)
        self._hosts = parts["hosts"].split(",") if parts else [url]
        self._path = parts["path"] or "" if parts else ""
        self._query = dict(parse_qsl(parts["query"] if parts else ""))
        self._sentinel_password = self._query.pop("sentinel_password", None)
        if parts and parts["sentinel"]:
            name, _, database = self._path.removeprefix("/").partition("/")
            if not name:
                raise CrossbookError(
                    f"{url} names no master; write it like redis+sentinel://HOST:26379/mymaster"
                )
            self.master_name, self._path = unquote(name), f"/{database}"

    async def locate(self, key: str) -> str:
        """The URL of the master that serves `key` now. Raises one of `redis.FAILURES`."""
        for tries_left in reversed(range(len(self._hosts))):
            try:
                async with asyncio.timeout(ASK_TIMEOUT_S):
                    host = self._hosts[0]
                    return await self._follow(await self._ask_sentinel(host) or host, key)
            except redis.FAILURES:
                self._hosts.append(self._hosts.pop(0))
                if not tries_left:
                    raise
        raise AssertionError("an address has a host")

    async def _ask_sentinel(self, host: str) -> str | None:
        if not self.master_name:
            return None
        login = f":{quote(self._sentinel_password, safe='')}@" if self._sentinel_password else ""
        host += "" if re.search(r":\d+$", host) else ":26379"
        async with connect(self._server_url(host, login=login, path="")) as link:
            master = await link.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self.master_name)
        if not master:
            raise ConnectionError(f"the sentinel at {host} knows no master {self.master_name}")
        return _host(b":".join(master).decode(), host)

    async def _follow(self, host: str, key: str) -> str:
        url = self._server_url(host)
        async with connect(url) as link:
            facts = await info(link)
            if facts.get("cluster_enabled") == "1" and self._parts:
                # Remembered, so that the cluster is found again when the named nodes are gone.
                nodes = re.findall(r"^\w+ (\S+:[1-9]\d*)@", await cluster_nodes(link), re.MULTILINE)
                self._hosts = list(dict.fromkeys(self._hosts + [_host(it, host) for it in nodes]))
            try:
                await link.call("EXISTS", key)
            except ResponseError as error:
                if not str(error).startswith("MOVED"):
                    raise
                return self._server_url(_host(str(error).split()[2], host))
        if facts.get("role") != "master":
            raise ConnectionError(f"{url} is not a master")
        return url

    def _server_url(self, host: str, *, login: str | None = None, path: str | None = None) -> str:
        if not self._parts:
            return self.url
        login = self._parts["login"] or "" if login is None else login
        query = f"?{urlencode(self._query)}" if self._query else ""
        return (
            f"{self._parts['scheme']}://{login}{host}{self._path if path is None else path}{query}"
        )


async def info(link: Link, *sections: str) -> dict[str, str]:
    """What a server says of itself."""
    lines = (await link.call("INFO", *sections)).decode(errors="replace").splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)


async def cluster_nodes(link: Link) -> str:
    """A line for each node of the cluster."""
    nodes: bytes = await link.call("CLUSTER", "NODES")
    return nodes.decode()


def _host(endpoint: str, asked: str) -> str:
    """Redis's `IP:PORT` as a URL spells it. With no IP, it means the host that was asked."""
    name, _, port = endpoint.rpartition(":")
    name = f"[{name}]" if ":" in name else name or re.sub(r":\d+$", "", asked)
    return f"{name}:{port}"
