"""`crossbook journal`."""

import enum
import sys
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crossbook.cli.engine import AssumeDurable, Data, MinReplicas, Shard
from crossbook.cli.options import grouped, option
from crossbook.engine.settings import DEFAULT_SHARD, EngineSettings
from crossbook.errors import CrossbookError

if TYPE_CHECKING:
    from crossbook.engine.journal.interface import Journal

app = typer.Typer()
journal_app = typer.Typer(
    help="Check, export, back up and move an engine's journal.",
    epilog="Example: crossbook journal verify",
    no_args_is_help=True,
)
app.add_typer(journal_app, name="journal")

_Url = Annotated[
    str | None, option("--journal", "The Redis that holds it, if not the folder.", metavar="URL")
]


class Format(enum.StrEnum):
    """How trades are exported."""

    CSV = "csv"
    JSONL = "jsonl"


def _settings(
    data: Data = None,
    shard: Shard = DEFAULT_SHARD,
    url: _Url = None,
    min_replicas: MinReplicas = None,
) -> EngineSettings:
    from crossbook.engine.folder import data_folder

    folder = data_folder(data, shard)
    return EngineSettings(folder=folder, shard=shard, journal_url=url, min_replicas=min_replicas)


@journal_app.command(epilog="Example: crossbook journal verify --data /var/lib/crossbook")
@grouped(settings=_settings)
def verify(settings: EngineSettings) -> None:
    """Check every record and the snapshot, by matching every order again. The engine may run."""
    from crossbook.engine.tools import audit

    async def check(journal: Journal) -> None:
        journal.check_file()
        found = await audit.verify(journal)
        print(
            f"sound: {found.records} records, sequences {found.first_sequence} to "
            f"{found.last_sequence}, {found.open_orders} open orders"
        )

    _with_journal(settings, check)


@journal_app.command(epilog="Example: crossbook journal export --format csv > trades.csv")
@grouped(settings=_settings)
def export(
    settings: EngineSettings,
    format: Annotated[
        Format, option("--format", "Of the output.", case_sensitive=False)
    ] = Format.CSV,
    after: Annotated[
        int | None, option("--after", "Only trades after this sequence.", min=0, max=2**53)
    ] = None,
) -> None:
    """Print the trades. The engine may run."""
    from crossbook.engine.tools.export import write_csv, write_json_lines

    write = write_csv if format is Format.CSV else write_json_lines
    _with_journal(settings, lambda journal: write(journal, after, sys.stdout))


@journal_app.command(epilog="Example: crossbook journal backup /backups/monday")
@grouped(settings=_settings)
def backup(
    folder: Annotated[Path, typer.Argument(help="A new data folder for the copy.")],
    settings: EngineSettings,
) -> None:
    """Copy the journal and verify the copy. The engine may run. Restore with --data FOLDER."""
    from crossbook.engine.tools.backup import back_up

    async def copy(journal: Journal) -> None:
        print(f"backed up to sequence {await back_up(journal, folder)} in {folder}")

    _with_journal(settings, copy)


@journal_app.command(epilog="Example: crossbook journal rebuild --data /var/lib/crossbook")
@grouped(settings=_settings)
def rebuild(settings: EngineSettings) -> None:
    """Make the snapshot and the index again from the records. The engine must be stopped."""
    from crossbook.engine.tools import audit

    async def remake(journal: Journal) -> None:
        print(f"rebuilt up to sequence {await audit.rebuild(journal)}")

    _with_journal(settings, remake, write=True)


@journal_app.command(epilog="Example: crossbook journal move --to redis://localhost:6379")
def move(
    to: Annotated[
        str | None, option("--to", "Move the folder's journal into this Redis.", metavar="URL")
    ] = None,
    source: Annotated[
        str | None, option("--from", "Move this Redis's journal into the folder.", metavar="URL")
    ] = None,
    data: Data = None,
    shard: Shard = DEFAULT_SHARD,
    min_replicas: MinReplicas = None,
    assume_durable: AssumeDurable = False,
) -> None:
    """Move a journal between a data folder and Redis. Its engines must be stopped."""
    import asyncio

    from crossbook.engine.failover.maintenance import move_to_redis, move_to_sqlite
    from crossbook.runtime.logs import redact

    if bool(to) == bool(source):
        raise CrossbookError("give either --to URL or --from URL")
    settings = replace(
        _settings(data, shard, to or source, min_replicas), assume_durable=assume_durable
    )
    sequence = asyncio.run((move_to_redis if to else move_to_sqlite)(settings))
    how = f"with --journal {redact(to)}" if to else "without --journal"
    print(f"moved up to sequence {sequence}; start the engine {how}")


def _with_journal(
    settings: EngineSettings, job: Callable[[Journal], Awaitable[None]], *, write: bool = False
) -> None:
    import asyncio

    from crossbook.engine.journals import open_journal

    async def work() -> None:
        async with open_journal(settings, write=write) as journal:
            await job(journal)

    asyncio.run(work())
