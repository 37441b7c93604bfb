"""The `crossbook` command. A command imports what it needs when it runs, so start-up is quick."""

import sys
from typing import Annotated

import typer

from crossbook.cli import (
    aggregate,
    demo,
    engine,
    feeds,
    journal,
    listen,
    match,
    shards,
    simulate,
    trading,
    vwap,
)
from crossbook.errors import CrossbookError

app = typer.Typer(
    help="Match orders, consolidate exchanges' order books and compute VWAP.",
    epilog="Example: crossbook demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_ENGINE = (engine, trading, listen, journal, shards)
_MARKET_DATA = (aggregate, vwap, feeds, simulate)
for module in (demo, *_ENGINE, *_MARKET_DATA, match):
    app.add_typer(module.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"crossbook {version('crossbook')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command line. A failure that the user can mend gets one line and exit status 1."""
    try:
        app(prog_name="crossbook")
    except CrossbookError as error:
        from crossbook.runtime.logs import redact

        sys.exit(f"crossbook: {redact(str(error))}")
