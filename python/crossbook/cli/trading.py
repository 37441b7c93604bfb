"""Calling a running engine: `crossbook pair`, `crossbook order` and `crossbook book`."""

import json
import shlex
from collections.abc import Iterable
from dataclasses import asdict
from decimal import Decimal
from itertools import zip_longest
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crossbook._core.matching import SelfTrade, Side, State, TimeInForce
from crossbook.cli.options import Json, option
from crossbook.errors import CrossbookError

if TYPE_CHECKING:
    from crossbook.client import Client
    from crossbook.exchange import Order, OrderReport, Pair

app = typer.Typer()
pair_app = typer.Typer(
    help="Add, list and change an engine's pairs.", epilog="Example: crossbook pair list"
)
order_app = typer.Typer(
    help="Place, list and cancel orders on an engine.",
    epilog="Example: crossbook order place BTC-USD buy 0.5 --price 60000 --user alice",
)
app.add_typer(pair_app, name="pair", no_args_is_help=True)
app.add_typer(order_app, name="order", no_args_is_help=True)

RETRY_S = 3
"""Long enough for a failover, and short enough for someone at a terminal."""
URL = "http://localhost:3000"


def _term(help: str, *flags: str, **settings: Any) -> Any:
    """Part of a command. Unlike a setting, it is never taken from the environment."""
    return typer.Option(*flags, help=help, **settings)


def _amount(help: str) -> Any:
    return _term(help, metavar="DECIMAL")


def _choice(help: str) -> Any:
    return _term(help, case_sensitive=False)


Url = Annotated[str, option("--url", "The engine's address, or several with commas between.")]
Token = Annotated[str | None, option("--token", "The engine's token.")]
PairName = Annotated[str, typer.Argument(help="Such as BTC-USD.")]
User = Annotated[str, _term("The user's id.")]
MinQuantity = Annotated[str | None, _amount("The smallest order.")]
MaxQuantity = Annotated[str | None, _amount("The largest order.")]
Band = Annotated[int | None, _term("The band around the last trade, or 0 for none.", min=0)]
Prevention = Annotated[SelfTrade | None, _choice("What happens when a user's own orders meet.")]
PairState = Annotated[State | None, _choice("Which commands the pair accepts.")]


@pair_app.command("add", epilog="Example: crossbook pair add BTC USD --tick-size 0.01")
def add_pair(
    base: Annotated[str, typer.Argument(help="The asset that is bought and sold.")],
    quote: Annotated[str, typer.Argument(help="The asset that prices are in.")],
    tick_size: Annotated[str, _amount("The step of prices. It cannot be changed later.")] = "1",
    lot_size: Annotated[str, _amount("The step of quantities. It cannot be changed later.")] = "1",
    min_quantity: MinQuantity = None,
    max_quantity: MaxQuantity = None,
    price_band_bps: Band = None,
    self_trade: Prevention = None,
    state: PairState = None,
    url: Url = URL,
    token: Token = None,
    as_json: Json = False,
) -> None:
    """Add a pair."""
    settings = _settings(min_quantity, max_quantity, price_band_bps, self_trade, state)
    pair = _client(url, token).add_pair(
        base, quote, tick_size=tick_size, lot_size=lot_size, **settings
    )
    _print_pairs([pair], as_json)


@pair_app.command("update", epilog="Example: crossbook pair update BTC-USD --state halted")
def update_pair(
    pair: PairName,
    min_quantity: MinQuantity = None,
    max_quantity: MaxQuantity = None,
    price_band_bps: Band = None,
    self_trade: Prevention = None,
    state: PairState = None,
    url: Url = URL,
    token: Token = None,
    as_json: Json = False,
) -> None:
    """Change a pair's limits or state."""
    settings = _settings(min_quantity, max_quantity, price_band_bps, self_trade, state)
    _print_pairs([_client(url, token).update_pair(pair, **settings)], as_json)


@pair_app.command("list", epilog="Example: crossbook pair list --json")
def list_pairs(url: Url = URL, token: Token = None, as_json: Json = False) -> None:
    """List the pairs."""
    _print_pairs(_client(url, token).pairs(), as_json)


@order_app.command(
    epilog="Example: crossbook order place BTC-USD buy 0.5 --price 60000 --user alice"
)
def place(
    pair: PairName,
    side: Annotated[Side, typer.Argument(case_sensitive=False)],
    quantity: Annotated[str, typer.Argument(help="In the base asset.")],
    user: User,
    price: Annotated[str | None, _amount("The limit price.")] = None,
    market: Annotated[bool, _term("Take what there is, with no --price.", "--market")] = False,
    time_in_force: Annotated[TimeInForce, _choice("What if it cannot fill.")] = TimeInForce.GTC,
    post_only: Annotated[bool, _term("Refuse it if it would trade.", "--post-only")] = False,
    expires_at: Annotated[str | None, _term("Such as 2030-01-31T17:00Z.", metavar="TIME")] = None,
    display_quantity: Annotated[str | None, _amount("Show only so much at a time.")] = None,
    stop_price: Annotated[str | None, _amount("Wait for a trade at this price.")] = None,
    worst_price: Annotated[str | None, _amount("Where a market order stops.")] = None,
    spend_cap: Annotated[str | None, _amount("The most that a market buy spends.")] = None,
    self_trade: Prevention = None,
    client_order_id: Annotated[str | None, _term("A repeat of it does not run again.")] = None,
    url: Url = URL,
    token: Token = None,
    as_json: Json = False,
) -> None:
    """Place an order."""
    from crossbook.client import OutcomeUnknownError
    from crossbook.exchange import Limit, Market

    terms: dict[str, Any] = {
        "time_in_force": time_in_force,
        "expires_at": expires_at,
        "stop_price": stop_price,
        "self_trade": self_trade,
        "client_order_id": client_order_id,
    }
    if market == (price is not None):
        raise CrossbookError("an order needs either --price or --market")
    if price is None:
        if post_only or display_quantity:
            raise CrossbookError("--post-only and --display-quantity need a --price")
        terms |= {"worst_price": worst_price, "spend_cap": spend_cap}
        order: Market | Limit = Market(user, pair, side, quantity, **terms)
    else:
        if worst_price or spend_cap:
            raise CrossbookError("--worst-price and --spend-cap need --market")
        terms |= {"post_only": post_only, "display_quantity": display_quantity}
        order = Limit(user, pair, side, price, quantity, **terms)
    try:
        _print_report(_client(url, token).send(order), as_json)
    except OutcomeUnknownError as error:
        sent_id = shlex.quote(error.commands[0].to_json()["client_order_id"])
        raise CrossbookError(
            f"{error}; to place it exactly once, repeat it with --client-order-id {sent_id}"
        ) from error


@order_app.command(epilog="Example: crossbook order cancel ORDER_ID --user alice")
def cancel(
    order_id: Annotated[str, typer.Argument(help="As `place` printed it.")],
    user: Annotated[str | None, _term("Only if the order is this user's.")] = None,
    url: Url = URL,
    token: Token = None,
    as_json: Json = False,
) -> None:
    """Cancel an order."""
    _print_report(_client(url, token).cancel(order_id, user_id=user), as_json)


@order_app.command("list", epilog="Example: crossbook order list --user alice")
def list_orders(
    user: User,
    pair: Annotated[str | None, _term("Only in this pair.")] = None,
    url: Url = URL,
    token: Token = None,
    as_json: Json = False,
) -> None:
    """List a user's open orders."""
    _print_orders(_client(url, token).open_orders(user, pair), as_json)


@app.command(epilog="Example: crossbook book BTC-USD --levels 5")
def book(
    pair: PairName,
    levels: Annotated[int, _term("How many of each side.", min=1)] = 10,
    url: Url = URL,
    token: Token = None,
    as_json: Json = False,
) -> None:
    """Show one of an engine's books."""
    depth = _client(url, token).depth(pair, levels)
    if as_json:
        return _print_json(depth)
    summary = f"{_text(depth.pair)}: {depth.state}, last price {_text(depth.last_price)}"
    if depth.indicative_price:
        summary += f", would uncross at {_text(depth.indicative_price)}"
    print(summary)
    rows = zip_longest(depth.bids, depth.asks, fillvalue=("", ""))
    _print_table(["quantity", "bid", "ask", "quantity"], ([*bid[::-1], *ask] for bid, ask in rows))


def _client(url: str, token: str | None) -> Client:
    from crossbook.client import Client

    return Client(map(str.strip, url.split(",")), token=token, retry_s=RETRY_S)


def _settings(
    least: str | None,
    most: str | None,
    band: int | None,
    self_trade: SelfTrade | None,
    state: State | None,
) -> dict[str, Any]:
    return {
        "min_quantity": least,
        "max_quantity": most,
        "price_band_bps": ... if band is None else band or None,
        "self_trade": self_trade,
        "state": state,
    }


def _print_pairs(pairs: list[Pair], as_json: bool) -> None:
    _print_models(pairs, "pair state tick_size lot_size min_quantity pair_id", as_json)


def _print_orders(orders: list[Order], as_json: bool) -> None:
    _print_models(orders, "order_id pair side price quantity filled_quantity status", as_json)


def _print_report(report: OrderReport, as_json: bool) -> None:
    if as_json:
        return _print_json(report)
    _print_orders([report.order], as_json=False)
    for fill in report.fills:
        print(f"traded {_text(fill.quantity)} at {_text(fill.price)}")


def _print_models(models: list[Any], columns: str, as_json: bool) -> None:
    if as_json:
        return _print_json(*models)
    names = columns.split()
    _print_table(names, ([getattr(model, name) for name in names] for model in models))


def _print_json(*models: Any) -> None:
    for model in models:
        print(json.dumps(asdict(model), default=_text))


def _print_table(heads: list[str], rows: Iterable[list[Any]]) -> None:
    lines = [heads, *([_text(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.rjust, line, widths, strict=True)).rstrip())


def _text(value: Any) -> str:
    """A ticker is anyone's text, and must not drive the terminal."""
    if isinstance(value, Decimal):
        return f"{value:f}"
    text = "-" if value is None else getattr(value, "isoformat", value.__str__)()
    return text if text.isprintable() else ascii(text)
