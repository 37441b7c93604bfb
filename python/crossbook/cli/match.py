"""`crossbook match`."""

import typer

app = typer.Typer()
