"""`crossbook engine`."""

from pathlib import Path
from typing import Annotated

import typer

from crossbook.cli.options import LogJson, option

app = typer.Typer()

Data = Annotated[
    Path | None,
    option("--data", "The engine's folder.", show_default="in the user's data directory"),
]
Shard = Annotated[str, option("--shard", "The name of this engine's share of the pairs.")]


@app.command(epilog="Example: crossbook engine --redis redis://localhost:6379")
def engine(
    data: Data = None,
    redis: Annotated[
        str | None, option("--redis", "Also take orders and publish events here.", metavar="URL")
    ] = None,
    shard: Shard = "main",
    stream_length: Annotated[
        int, option("--stream-length", "Events that the Redis stream keeps.", min=1)
    ] = 200_000,
    retention: Annotated[
        str | None, option("--retention", "Drop history older than this, such as 90d.")
    ] = None,
    log_json: LogJson = False,
) -> None:
    """Run the matching engine."""
    from crossbook.engine.folder import data_folder
    from crossbook.engine.service import Engine
    from crossbook.engine.settings import EngineSettings
    from crossbook.runtime.durations import parse_duration_ns
    from crossbook.runtime.service import forever, run

    settings = EngineSettings(
        folder=data_folder(data, shard),
        shard=shard,
        redis_url=redis,
        stream_length=stream_length,
        retention_ns=parse_duration_ns(retention) if retention else None,
    )

    async def serve() -> None:
        async with Engine(settings).running():
            await forever()

    run(serve(), log_json=log_json)
