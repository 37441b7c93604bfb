"""`crossbook aggregate`."""

import typer

app = typer.Typer()
