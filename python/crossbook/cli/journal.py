"""`crossbook journal`."""

import enum
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crossbook.cli.engine import Data, Shard
from crossbook.cli.options import option
from crossbook.errors import CrossbookError

if TYPE_CHECKING:
    from crossbook.engine.journal.sqlite import SqliteJournal

app = typer.Typer()
journal_app = typer.Typer(
    help="Check, export and back up an engine's journal.",
    epilog="Example: crossbook journal verify",
    no_args_is_help=True,
)
app.add_typer(journal_app, name="journal")


class Format(enum.StrEnum):
    """How trades are exported."""

    CSV = "csv"
    JSONL = "jsonl"


@journal_app.command(epilog="Example: crossbook journal verify --data /var/lib/crossbook")
def verify(data: Data = None, shard: Shard = "main") -> None:
    """Check every record and the snapshot, by matching every order again. The engine may run."""
    from crossbook.engine.journal import audit

    async def check(journal: SqliteJournal) -> None:
        journal.check_file()
        found = await audit.verify(journal)
        print(
            f"sound: {found.records} records, sequences {found.first_sequence} to "
            f"{found.last_sequence}, {found.open_orders} open orders"
        )

    _with_journal(data, shard, check)


@journal_app.command(epilog="Example: crossbook journal export --format csv > trades.csv")
def export(
    data: Data = None,
    shard: Shard = "main",
    format: Annotated[
        Format, option("--format", "Of the output.", case_sensitive=False)
    ] = Format.CSV,
    after: Annotated[
        int | None, option("--after", "Only trades behind this sequence.", min=0, max=2**53)
    ] = None,
) -> None:
    """Print the trades. The engine may run."""
    from crossbook.engine.journal.export import write_csv, write_json_lines

    write = write_csv if format is Format.CSV else write_json_lines
    _with_journal(data, shard, lambda journal: write(journal, after, sys.stdout))


@journal_app.command(epilog="Example: crossbook journal backup /backups/monday")
def backup(
    folder: Annotated[Path, typer.Argument(help="A new data folder for the copy.")],
    data: Data = None,
    shard: Shard = "main",
) -> None:
    """Copy the journal and verify the copy. The engine may run. Restore with --data FOLDER."""
    from crossbook.engine.journal.backup import back_up

    async def copy(journal: SqliteJournal) -> None:
        print(f"backed up to sequence {await back_up(journal, folder)} in {folder}")

    _with_journal(data, shard, copy)


@journal_app.command(epilog="Example: crossbook journal rebuild --data /var/lib/crossbook")
def rebuild(data: Data = None, shard: Shard = "main") -> None:
    """Make the snapshot and the index again from the records. The engine must be stopped."""
    from crossbook.engine.journal import audit

    async def remake(journal: SqliteJournal) -> None:
        print(f"rebuilt up to sequence {await audit.rebuild(journal)}")

    _with_journal(data, shard, remake, read_only=False)


def _with_journal(
    data: Path | None,
    shard: str,
    job: Callable[[SqliteJournal], Awaitable[None]],
    *,
    read_only: bool = True,
) -> None:
    import asyncio
    import contextlib

    from crossbook.engine.folder import JOURNAL_NAME, data_folder, occupy
    from crossbook.engine.journal.sqlite import SqliteJournal

    folder = data_folder(data, shard)
    if not (folder / JOURNAL_NAME).exists():
        raise CrossbookError(f"{folder} holds no journal; name the engine's folder with --data")

    async def work() -> None:
        journal = SqliteJournal(folder / JOURNAL_NAME, read_only=read_only)
        try:
            await job(journal)
        finally:
            await journal.close()

    with contextlib.nullcontext() if read_only else occupy(folder):
        asyncio.run(work())
