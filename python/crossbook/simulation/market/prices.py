"""Fair prices, shared by all venues so that their markets move together."""

import math
import random
from collections.abc import Iterable

DOLLAR_ASSETS = frozenset({"USD", "USDT", "USDC"})
_START_USD = {"BTC": 78_700.0, "ETH": 3_850.0, "SOL": 185.0, "XRP": 2.4, "EUR": 1.1, "GBP": 1.3}
_VOLATILITY_PER_STEP = 0.00002


class Prices:
    """A random walk in dollars for each asset. Cross rates follow from them."""

    def __init__(self, assets: Iterable[str], seed: int) -> None:
        self._random = random.Random(seed)
        self._usd = {asset: _starting_usd(asset) for asset in sorted(set(assets))}

    def usd(self, asset: str) -> float:
        """What one unit of `asset` is worth now."""
        return self._usd[asset]

    def move(self, asset: str, factor: float) -> None:
        """Make a price jump. Markets follow at their next step."""
        self._usd[asset] *= factor

    def step(self) -> None:
        """Move every price but the dollar's a little."""
        for asset in self._usd:
            if asset not in DOLLAR_ASSETS:
                self.move(asset, math.exp(self._random.gauss(0, _VOLATILITY_PER_STEP)))


def _starting_usd(asset: str) -> float:
    if asset in DOLLAR_ASSETS:
        return 1.0
    return _START_USD.get(asset) or 10 ** random.Random(asset).uniform(0, 2.5)
