"""What it would cost to buy or sell across venues."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, localcontext

from crossbook._core.consolidation import route
from crossbook.aggregator.numbers import EXACT, QUOTIENT, Number, text, tidy
from crossbook.feeds.market import Market


@dataclass(frozen=True)
class Leg:
    """One venue's share of a quote."""

    venue: str
    symbol: str
    quantity: Decimal
    notional: Decimal
    fee: Decimal
    worst_price: Decimal | None
    """The limit price that takes this share. None if it is nothing."""
    fee_rate: Decimal
    fee_unset: bool
    """No fee was given for this venue, so 0 was used."""


@dataclass(frozen=True)
class Quote:
    """The cheapest split after taker fees. The prices are None when nothing can be traded."""

    filled: bool
    """False if the known depth is not enough. The figures are then for all that there is."""
    quantity: Decimal
    notional: Decimal
    """Price times size, before fees."""
    fee: Decimal
    total: Decimal
    """What a buyer pays or a seller receives."""
    best_price: Decimal | None
    """The best price on any live venue."""
    average_price: Decimal | None
    """`notional / quantity`, to 28 significant digits."""
    effective_price: Decimal | None
    """`total / quantity`."""
    slippage: Decimal | None
    """How much worse `average_price` is than `best_price`."""
    slippage_bps: Decimal | None
    legs: list[Leg]
    """One for each live venue, including those that get no share."""
    warnings: list[str]
    """In plain words: too little depth, fees not set, venues not live."""


def make_quote(
    markets: Sequence[Market],
    fees: Mapping[str, Number],
    amount: Number,
    *,
    buy: bool,
    is_total: bool,
) -> Quote:
    """Route `amount`, a quantity or a total after fees, over the live books of `markets`."""
    rates = [str(fees.get(market.venue, 0)) for market in markets]
    books = [(market.book, rate) for market, rate in zip(markets, rates, strict=True)]
    shares, filled = route(books, str(amount), buy=buy, is_total=is_total)
    legs, best_prices, warnings = [], [], []
    for market, rate, share in zip(markets, map(Decimal, rates), shares, strict=True):
        if market.book.state != "live":
            warnings.append(f"{market.venue} is {market.book.state}, and was left out")
            continue
        quantity, notional, best, worst, too_shallow = share
        legs.append(
            Leg(
                venue=market.venue,
                symbol=market.symbol,
                quantity=tidy(Decimal(quantity)),
                notional=tidy(Decimal(notional)),
                fee=tidy(EXACT.multiply(Decimal(notional), rate)),
                worst_price=Decimal(worst) if worst else None,
                fee_rate=rate,
                fee_unset=market.venue not in fees,
            )
        )
        if best:
            best_prices.append(Decimal(best))
        if too_shallow:
            warnings.append(f"{market.venue} is not fully known that deep, and may offer more")
    if unset := sorted({leg.venue for leg in legs if leg.fee_unset}):
        warnings.append(f"no taker fee is set for {', '.join(unset)}, so 0 was used")
    best_price = (min if buy else max)(best_prices, default=None)
    with localcontext(EXACT):
        return _add_up(legs, best_price, warnings, buy=buy, filled=filled)


def _add_up(
    legs: list[Leg], best: Decimal | None, warnings: list[str], *, buy: bool, filled: bool
) -> Quote:
    quantity = sum((leg.quantity for leg in legs), Decimal(0))
    notional = sum((leg.notional for leg in legs), Decimal(0))
    fee = sum((leg.fee for leg in legs), Decimal(0))
    total = notional + fee if buy else notional - fee
    at_best = quantity * (best or 0)
    lost = abs(notional - at_best)
    if not filled:
        shortfall = f"only {text(quantity)} can be {'bought' if buy else 'sold'}"
        warnings.insert(0, f"the known depth is not enough: {shortfall}, for {text(total)}")
    return Quote(
        filled=filled,
        quantity=tidy(quantity),
        notional=tidy(notional),
        fee=tidy(fee),
        total=tidy(total),
        best_price=best,
        average_price=_ratio(notional, quantity),
        effective_price=_ratio(total, quantity),
        slippage=_ratio(lost, quantity),
        slippage_bps=_ratio(lost * 10_000, at_best),
        legs=legs,
        warnings=warnings,
    )


def _ratio(numerator: Decimal, denominator: Decimal) -> Decimal | None:
    return tidy(QUOTIENT.divide(numerator, denominator)) if denominator else None
