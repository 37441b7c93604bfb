"""`crossbook journal`."""

import typer

app = typer.Typer()
