"""`crossbook engine`."""

import typer

app = typer.Typer()
