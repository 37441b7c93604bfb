"""`crossbook vwap`."""

import typer

app = typer.Typer()
