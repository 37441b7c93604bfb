"""Which markets are the same instrument."""

import re
from collections.abc import Mapping

from crossbook.aggregator.errors import RequestError


class Aliases:
    """Assets that the user has declared the same, such as `{"USDT": "USD"}`."""

    def __init__(self, aliases: Mapping[str, str]) -> None:
        direct = {asset.strip().upper(): other.strip().upper() for asset, other in aliases.items()}
        self._targets = {}
        for asset, target in direct.items():
            for _ in direct:
                target = direct.get(target, target)
            if target in direct:
                raise RequestError(f"the alias for {asset} leads in a circle; remove one alias")
            self._targets[asset] = target

    def apply(self, instrument: str) -> str:
        """`BASE/QUOTE` with its assets replaced, unless that would make them one."""
        assets = re.split("/" if "/" in instrument else "[-_]", instrument.upper())
        replaced = [self._targets.get(asset, asset) for asset in assets]
        return "/".join(replaced if len(set(replaced)) == len(replaced) else assets)


def lookalike_alias(one: str, other: str) -> str | None:
    """The alias that would merge two instruments that differ only in their kind of dollar."""
    (base, _, quote), (other_base, _, other_quote) = one.partition("/"), other.partition("/")
    if base != other_base or quote == other_quote or "USD" not in quote or "USD" not in other_quote:
        return None
    return "=".join(sorted((quote, other_quote), key=len, reverse=True))
