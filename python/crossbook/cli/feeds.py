"""`crossbook feeds`."""

import typer

app = typer.Typer()
