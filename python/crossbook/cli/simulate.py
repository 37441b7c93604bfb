"""`crossbook simulate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crossbook.cli.options import option
from crossbook.errors import CrossbookError

if TYPE_CHECKING:
    from crossbook.simulation import Simulator

DEFAULT_MARKETS = [
    *(
        f"{venue}:ETH/BTC"
        for venue in ("binance", "bitstamp", "coinbase", "kraken", "okx", "bybit")
    ),
    "coinbase:BTC/USD",
    "coinbase:ETH/USD",
]

app = typer.Typer()


@app.command(epilog="Example: crossbook simulate binance:BTC/USDT okx:BTC/USDT")
def simulate(
    markets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[VENUE:BASE/QUOTE]...",
            help="By default ETH/BTC on every venue, and BTC/USD and ETH/USD on Coinbase.",
        ),
    ] = None,
    capture: Annotated[
        Path | None,
        option("--capture", "Serve this capture instead.", exists=True, dir_okay=False),
    ] = None,
    speed: Annotated[float, option("--speed", "A multiple of the normal pace.", min=0.001)] = 1.0,
    seed: Annotated[int, option("--seed", "The same seed gives the same prices.")] = 0,
    port: Annotated[
        int,
        option("--port", "The first venue's port; others follow. 0 picks.", min=0, max=65530),
    ] = 0,
) -> None:
    """Run simulated exchanges on loopback, and print the options that point at them."""
    from crossbook.runtime import service
    from crossbook.simulation import Simulator

    if capture and markets:
        raise CrossbookError("a capture brings its own markets; name none with --capture")
    if capture:
        simulator = Simulator.from_capture(capture, speed=speed, port=port)
    else:
        simulator = Simulator(markets or DEFAULT_MARKETS, seed=seed, port=port)
    service.run(_serve(simulator, steps_per_s=10 * speed))


async def _serve(simulator: Simulator, steps_per_s: float) -> None:
    import logging

    async with simulator:
        logging.getLogger(__name__).info(
            "simulating %s; add these options to aggregate, vwap or record",
            " ".join(simulator.names),
        )
        print(*simulator.options, flush=True)
        await simulator.run(steps_per_s)
