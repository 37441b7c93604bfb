"""Calling a running engine: `crossbook pair`, `crossbook order` and `crossbook book`."""

import shlex
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crossbook._core.matching import SelfTrade, Side, State, TimeInForce
from crossbook.cli import printing
from crossbook.cli.options import Json, grouped, option
from crossbook.errors import CrossbookError

if TYPE_CHECKING:
    from crossbook.client import Client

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


def _term(help: str, *flags: str, **settings: Any) -> Any:
    """Part of a command. Unlike a setting, it is never taken from the environment."""
    return typer.Option(*flags, help=help, **settings)


def _amount(help: str) -> Any:
    return _term(help, metavar="DECIMAL")


def _choice(help: str) -> Any:
    return _term(help, case_sensitive=False)


PairName = Annotated[str, typer.Argument(help="Such as BTC-USD.")]
User = Annotated[str, _term("The user's id.")]
SelfTradeRule = Annotated[SelfTrade | None, _choice("What happens when a user's own orders meet.")]
Url = Annotated[str, option("--url", "The engine's address, or several with commas between.")]


@dataclass
class _Engine:
    """The options of every command here."""

    url: Url = "http://localhost:3000"
    token: Annotated[str | None, option("--token", "The engine's token.")] = None
    as_json: Json = False

    def client(self) -> Client:
        from crossbook.client import Client

        return Client(map(str.strip, self.url.split(",")), token=self.token, retry_s=RETRY_S)


def _pair_settings(
    min_quantity: Annotated[str | None, _amount("The smallest order.")] = None,
    max_quantity: Annotated[str | None, _amount("The largest order.")] = None,
    price_band_bps: Annotated[
        int | None, _term("The band around the last trade, or 0 for none.", min=0)
    ] = None,
    self_trade: SelfTradeRule = None,
    state: Annotated[State | None, _choice("Which commands the pair accepts.")] = None,
) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "min_quantity": min_quantity,
        "max_quantity": max_quantity,
        "self_trade": self_trade,
        "state": state,
    }
    if price_band_bps is not None:
        settings["price_band_bps"] = price_band_bps or None
    return settings


@pair_app.command("add", epilog="Example: crossbook pair add BTC USD --tick-size 0.01")
@grouped(settings=_pair_settings, engine=_Engine)
def add_pair(
    base: Annotated[str, typer.Argument(help="The asset that is bought and sold.")],
    quote: Annotated[str, typer.Argument(help="The asset that prices are in.")],
    *,
    tick_size: Annotated[str, _amount("The step of prices. It cannot be changed later.")] = "1",
    lot_size: Annotated[str, _amount("The step of quantities. It cannot be changed later.")] = "1",
    settings: dict[str, Any],
    engine: _Engine,
) -> None:
    """Add a pair."""
    pair = engine.client().add_pair(base, quote, tick_size=tick_size, lot_size=lot_size, **settings)
    printing.print_pairs([pair], engine.as_json)


@pair_app.command("update", epilog="Example: crossbook pair update BTC-USD --state halted")
@grouped(settings=_pair_settings, engine=_Engine)
def update_pair(
    pair: PairName,
    settings: dict[str, Any],
    engine: _Engine,
) -> None:
    """Change a pair's limits or state."""
    printing.print_pairs([engine.client().update_pair(pair, **settings)], engine.as_json)


@pair_app.command("list", epilog="Example: crossbook pair list --json")
@grouped(engine=_Engine)
def list_pairs(engine: _Engine) -> None:
    """List the pairs."""
    printing.print_pairs(engine.client().pairs(), engine.as_json)


@order_app.command(
    epilog="Example: crossbook order place BTC-USD buy 0.5 --price 60000 --user alice"
)
@grouped(engine=_Engine)
def place(
    pair: PairName,
    side: Annotated[Side, typer.Argument(case_sensitive=False)],
    quantity: Annotated[str, typer.Argument(help="In the base asset.")],
    user: User,
    *,
    price: Annotated[str | None, _amount("The limit price.")] = None,
    market: Annotated[bool, _term("Take what there is, with no --price.", "--market")] = False,
    time_in_force: Annotated[TimeInForce, _choice("What if it cannot fill.")] = TimeInForce.GTC,
    post_only: Annotated[bool, _term("Refuse it if it would trade.", "--post-only")] = False,
    expires_at: Annotated[str | None, _term("Such as 2030-01-31T17:00Z.", metavar="TIME")] = None,
    display_quantity: Annotated[str | None, _amount("Show only so much at a time.")] = None,
    stop_price: Annotated[str | None, _amount("Wait for a trade at this price.")] = None,
    worst_price: Annotated[str | None, _amount("Where a market order stops.")] = None,
    spend_cap: Annotated[str | None, _amount("The most that a market buy spends.")] = None,
    self_trade: SelfTradeRule = None,
    client_order_id: Annotated[str | None, _term("A repeat of it does not run again.")] = None,
    engine: _Engine,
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
        printing.print_report(engine.client().send(order), engine.as_json)
    except OutcomeUnknownError as error:
        sent_id = shlex.quote(error.commands[0].to_json()["client_order_id"])
        raise CrossbookError(
            f"{error}; to place it exactly once, repeat it with --client-order-id {sent_id}"
        ) from error


@order_app.command(epilog="Example: crossbook order cancel ORDER_ID --user alice")
@grouped(engine=_Engine)
def cancel(
    order_id: Annotated[str, typer.Argument(help="As `place` printed it.")],
    *,
    user: Annotated[str | None, _term("Only if the order is this user's.")] = None,
    engine: _Engine,
) -> None:
    """Cancel an order."""
    printing.print_report(engine.client().cancel(order_id, user_id=user), engine.as_json)


@order_app.command("list", epilog="Example: crossbook order list --user alice")
@grouped(engine=_Engine)
def list_orders(
    user: User,
    *,
    pair: Annotated[str | None, _term("Only in this pair.")] = None,
    engine: _Engine,
) -> None:
    """List a user's open orders."""
    printing.print_orders(engine.client().open_orders(user, pair), engine.as_json)


@app.command(epilog="Example: crossbook book BTC-USD --levels 5")
@grouped(engine=_Engine)
def book(
    pair: PairName,
    *,
    levels: Annotated[int, _term("How many of each side.", min=1)] = 10,
    engine: _Engine,
) -> None:
    """Show one of an engine's books."""
    printing.print_depth(engine.client().depth(pair, levels), engine.as_json)
