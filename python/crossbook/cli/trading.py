"""`crossbook trading`."""

import typer

app = typer.Typer()
