"""Seeded traders who use the engine as any client would."""

import asyncio
import random
from collections.abc import Iterator
from decimal import Decimal

from crossbook.client import AsyncClient
from crossbook.exchange import Cancel, Limit, Market, Order
from crossbook.exchange.commands import TradingCommand
from crossbook.simulation.market import Prices

MAKER = "maker"
TAKERS = ("taker-1", "taker-2", "taker-3")
ORDERS_PER_SIDE = 25

_BASES = ("BTC", "ETH")
_TICK, _LOT = Decimal("0.01"), Decimal("0.0001")
_TYPICAL_ORDER_USD = 4_000
_TAKER_CHANCE, _CANCEL_CHANCE = 0.3, 0.04
# Distances are fractions of the fair price.
_HALF_SPREAD, _REACH = 0.00002, 0.0008
_OUTWARD = {"buy": -1, "sell": 1}


class Traders:
    """A maker quotes around the simulated venues' fair price, and takers hit the book."""

    def __init__(self, client: AsyncClient, prices: Prices) -> None:
        self._client, self._prices = client, prices
        self._random = random.Random(0)
        self.pairs: dict[str, str] = {}
        """The base asset of each."""

    async def open(self) -> None:
        """Add the pairs, fill their books and make a first trade in each."""
        for base in _BASES:
            pair = await self._client.add_pair(base, "USD", tick_size=_TICK, lot_size=_LOT)
            self.pairs[pair.pair] = base
        await self._step(taker_chance=1)

    async def run(self, steps_per_s: float) -> None:
        """Trade until cancelled."""
        while True:
            await asyncio.sleep(1 / steps_per_s)
            await self._step(_TAKER_CHANCE)

    async def _step(self, taker_chance: float) -> None:
        resting = await self._client.open_orders(MAKER)
        commands: list[TradingCommand] = []
        for pair in self.pairs:
            for side in _OUTWARD:
                own = [order for order in resting if (order.pair, order.side) == (pair, side)]
                commands += self._requote(pair, side, own)
            if self._random.random() < taker_chance:
                user, side = self._random.choice(TAKERS), self._random.choice([*_OUTWARD])
                commands.append(Market(user, pair, side, self._quantity(pair)))
        # Cancels go first, so that the maker never meets its own orders. A refusal, as when
        # someone has halted a pair, is mended by a later step.
        if commands:
            await self._client.batch(sorted(commands, key=lambda c: not isinstance(c, Cancel)))

    def _requote(self, pair: str, side: str, resting: list[Order]) -> Iterator[TradingCommand]:
        """Withdraw the orders that the price has left behind, and a few more; then replace them."""
        fair, outward = self._prices.usd(self.pairs[pair]), _OUTWARD[side]
        wanted = ORDERS_PER_SIDE
        for order in resting:
            distance = outward * (float(order.price or 0) / fair - 1)
            if 0 < distance < 2 * _REACH and self._random.random() >= _CANCEL_CHANCE:
                wanted -= 1
            else:
                yield Cancel(order.order_id)
        for _ in range(wanted):
            distance = _HALF_SPREAD + _REACH * self._random.random() ** 2
            price = Decimal(fair * (1 + outward * distance)).quantize(_TICK)
            yield Limit(MAKER, pair, side, price, self._quantity(pair))

    def _quantity(self, pair: str) -> Decimal:
        usd = _TYPICAL_ORDER_USD * self._random.lognormvariate(0, 1)
        return max(_LOT, Decimal(usd / self._prices.usd(self.pairs[pair])).quantize(_LOT))
