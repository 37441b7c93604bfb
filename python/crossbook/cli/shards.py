"""`crossbook shards`."""

from typing import Annotated

import typer

from crossbook.cli.options import REDIS_URL, option

app = typer.Typer()
shards_app = typer.Typer(
    help="Show or change the directory of shards in Redis.",
    epilog="Example: crossbook shards list",
    no_args_is_help=True,
)
app.add_typer(shards_app, name="shards")

_Redis = Annotated[
    str, option("--redis", "The engines' --redis, or else their --journal.", metavar="URL")
]


@shards_app.command("list", epilog="Example: crossbook shards list --redis redis://localhost:6379")
def list_shards(redis: _Redis = REDIS_URL) -> None:
    """Print each shard's name, whether it is serving, its count of pairs and its URL."""
    import asyncio

    from crossbook.engine.redis.roster import survey

    for entry, is_serving, pair_count in asyncio.run(survey(redis)):
        print(entry.name, "serving" if is_serving else "away", pair_count, entry.url, sep="\t")


@shards_app.command(epilog="Example: crossbook shards remove eu")
def remove(
    name: Annotated[str, typer.Argument(help="A shard that is stopped for good.")],
    redis: _Redis = REDIS_URL,
) -> None:
    """Free a shard's pairs, and leave its orders out of open sums. Its journal is not touched."""
    import asyncio

    from crossbook.engine.redis.roster import retire

    asyncio.run(retire(redis, name))
    print(f"removed shard {name}")
