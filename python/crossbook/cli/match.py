"""`crossbook match`."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from crossbook.cli.options import option
from crossbook.errors import CrossbookError

if TYPE_CHECKING:
    from crossbook.matching.files import Summary

app = typer.Typer()


@app.command(epilog="Example: crossbook match orders.csv.gz --tick-size 0.01 > fills.csv")
def match(
    file: Annotated[
        Path,
        typer.Argument(
            help="CSV (gzipped or not) or Parquet with the columns action, order_id, side, price"
            " and quantity. - reads CSV from standard input.",
            allow_dash=True,
        ),
    ],
    tick_size: Annotated[str, option("--tick-size", "The step of prices.", metavar="SIZE")] = "1",
    lot_size: Annotated[str, option("--lot-size", "The step of quantities.", metavar="SIZE")] = "1",
    refusals: Annotated[
        Path | None, option("--refusals", "Write the refused rows here, as CSV.", dir_okay=False)
    ] = None,
) -> None:
    """Run an order file through one book. Fills go to standard output as CSV."""
    from crossbook.matching.files import match_file

    with ExitStack() as stack:
        try:
            is_stdin = str(file) == "-"
            source = stack.enter_context(os.fdopen(0, "rb") if is_stdin else file.open("rb"))
            if refusals and not is_stdin and refusals.exists() and refusals.samefile(file):
                raise CrossbookError("--refusals names the order file; choose another path")
            summary = match_file(
                source,
                sys.stdout.buffer,
                stack.enter_context(refusals.open("wb")) if refusals else None,
                tick_size=tick_size,
                lot_size=lot_size,
                on_progress=stack.enter_context(_progress(source)),
            )
            sys.stdout.flush()
        except BrokenPipeError:
            raise  # Typer exits quietly.
        except OSError as error:
            raise CrossbookError(f"{error.filename or 'cannot match'}: {error.strerror}") from error
    hint = " (--refusals FILE lists them)" if summary.refusals and not refusals else ""
    print(_describe(summary) + hint, file=sys.stderr)
    if summary.ignored_columns:
        print("ignored columns:", ", ".join(map(repr, summary.ignored_columns)), file=sys.stderr)


def _describe(summary: Summary) -> str:
    return f"rows: {summary.rows:,}, fills: {summary.fills:,}, refused: {summary.refusals:,}"


@contextmanager
def _progress(source: BinaryIO) -> Iterator[Callable[[Summary], None]]:
    """A progress bar on the terminal, unless the fills themselves are scrolling past there."""
    if not sys.stderr.isatty() or sys.stdout.isatty():
        yield lambda summary: None
        return
    from rich.console import Console
    from rich.progress import Progress

    size = os.fstat(source.fileno()).st_size if source.seekable() else None
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("matching", total=size)
        yield lambda summary: bar.update(
            task, completed=source.tell() if size else 0, description=_describe(summary)
        )
