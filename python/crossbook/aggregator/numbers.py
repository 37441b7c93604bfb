"""Decimal arithmetic that does not depend on the caller's `decimal` context."""

from decimal import Context, Decimal

from crossbook.feeds.market import PLACES

type Number = Decimal | int | float | str
"""A float stands for its shortest spelling: 0.1 is one tenth."""

# Wider than any sum of products of three 38-digit numbers, so nothing is rounded.
EXACT = Context(prec=150)
QUOTIENT = Context(prec=28)

_UNIT = Decimal(10**PLACES)


def from_units(units: int) -> Decimal:
    """A price or size that the feeds give as a whole count."""
    return EXACT.divide(units, _UNIT)


def text(value: Decimal | None) -> str:
    """Plain digits, with no exponent or trailing zeros. Empty for None."""
    return "" if value is None else f"{value.normalize(EXACT):f}"


def tidy(value: Decimal) -> Decimal:
    """The same value without trailing zeros."""
    return Decimal(text(value))
