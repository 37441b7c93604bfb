"""Several venues whose markets move together."""

import asyncio
import contextlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

from crossbook.errors import CrossbookError
from crossbook.simulation import playback
from crossbook.simulation.dialects import DIALECTS
from crossbook.simulation.faults import Kind
from crossbook.simulation.market import Market, Prices
from crossbook.simulation.venue import HOST, Venue

_NAME = re.compile(r"(\w+):(\w+)[/-](\w+)")


class Addresses:
    """Where to find venues that listen on loopback."""

    ports: dict[str, int]

    @property
    def ws_urls(self) -> dict[str, str]:
        """By venue."""
        return {venue: f"ws://{HOST}:{port}" for venue, port in self.ports.items()}

    @property
    def rest_urls(self) -> dict[str, str]:
        """By venue."""
        return {venue: f"http://{HOST}:{port}" for venue, port in self.ports.items()}

    @property
    def options(self) -> list[str]:
        """The command-line options that point crossbook at these venues."""
        return [
            word
            for venue in self.ports
            for flag, urls in (("--ws-url", self.ws_urls), ("--rest-url", self.rest_urls))
            for word in (flag, f"{venue}={urls[venue]}")
        ]


class Simulator(Addresses):
    """Venues on loopback for as long as its `async with` block runs. Nothing moves until `step`."""

    def __init__(
        self,
        markets: Iterable[str],
        *,
        seed: int = 0,
        levels: int = 150,
        history: int = 300,
        heartbeat_s: float = 1.0,
        port: int = 0,
        recordings: Mapping[str, playback.Recording] | None = None,
    ) -> None:
        """Make markets named like `binance:ETH/BTC`. A seed always gives the same prices and sizes.

        Each starts with about `levels` levels a side and `history` past trades. Venues listen on
        `port`, `port + 1` and so on, or on free ports.
        """
        listings = dict.fromkeys(map(_parse, markets))
        self.prices = Prices((asset for _, *assets in listings for asset in assets), seed)
        self._generated: list[Market] = []
        by_venue: dict[str, list[Market]] = {}
        for venue, base, quote in listings:
            own_seed = f"{seed} {venue} {base} {quote}"
            market = Market(base, quote, self.prices, own_seed, DIALECTS[venue].trade_ids)
            by_venue.setdefault(venue, []).append(market)
            if not recordings:
                market.open(levels, history)
                self._generated.append(market)
        self.venues = {
            name: Venue(name, listed, recordings[name] if recordings else None)
            for name, listed in by_venue.items()
        }
        self._port, self._heartbeat_s = port, heartbeat_s

    @classmethod
    def from_capture(cls, path: Path | str, *, speed: float | None = None, port: int = 0) -> Self:
        """Serve a capture, at a multiple of its own pace or flat out."""
        recordings = playback.load(Path(path), speed)
        if not recordings:
            raise CrossbookError(f"{path} holds no books or trades that the simulator can serve")
        names = [
            f"{v}:{name}" for v, part in recordings.items() for name in part.instruments.values()
        ]
        return cls(names, port=port, recordings=recordings)

    async def __aenter__(self) -> Self:
        async with contextlib.AsyncExitStack() as stack:
            for offset, venue in enumerate(self.venues.values()):
                port = self._port and self._port + offset
                await stack.enter_async_context(venue.serving(port, self._heartbeat_s))
            self._stack = stack.pop_all()
        self.ports = {name: venue.port for name, venue in self.venues.items()}
        return self

    async def __aexit__(self, *failure: object) -> None:
        await self._stack.aclose()

    def __getitem__(self, venue: str) -> Venue:
        return self.venues[venue]

    @property
    def names(self) -> list[str]:
        """Every market, as crossbook's commands take them."""
        return [
            f"{venue.name}:{market.instrument}"
            for venue in self.venues.values()
            for market in venue.markets.values()
        ]

    def step(self, count: int = 1) -> None:
        """Move the prices and let every market's traders act, `count` times."""
        for _ in range(count):
            self.prices.step()
            for market in self._generated:
                market.step()

    async def run(self, steps_per_s: float = 10) -> None:
        """Step until cancelled."""
        while True:
            await asyncio.sleep(1 / steps_per_s)
            self.step()

    async def subscribed(self, kind: Kind) -> None:
        """Wait until every market has a subscription to its book, or to its trades."""
        for venue in self.venues.values():
            await venue.subscribed(kind)


def _parse(name: str) -> tuple[str, str, str]:
    parts = _NAME.fullmatch(name)
    if not parts:
        raise CrossbookError(f"cannot simulate {name!r}; name a market like binance:ETH/BTC")
    if parts[1].lower() not in DIALECTS:
        raise CrossbookError(f"cannot simulate {parts[1]!r}; choose from {', '.join(DIALECTS)}")
    return parts[1].lower(), parts[2].upper(), parts[3].upper()
