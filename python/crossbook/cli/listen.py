"""`crossbook listen`."""

import enum
import sys
from typing import Annotated

import typer

from crossbook.cli.options import REDIS_URL, option

app = typer.Typer()


class Topic(enum.StrEnum):
    """What to listen to."""

    ORDERS = "orders"
    TRADES = "trades"
    REJECTIONS = "rejections"


@app.command(epilog="Example: crossbook listen trades --redis redis://localhost:6379")
def listen(
    topic: Annotated[Topic, typer.Argument(case_sensitive=False, help="What to print.")],
    redis: Annotated[str, option("--redis", "The engine's Redis.", metavar="URL")] = REDIS_URL,
) -> None:
    """Print what an engine publishes on a classic channel, one JSON message to a line."""
    from crossbook.engine.redis import names
    from crossbook.engine.redis.listen import messages
    from crossbook.runtime.service import run

    channel = {
        Topic.ORDERS: names.CREATED_ORDERS,
        Topic.TRADES: names.TRADES_COMPLETED,
        Topic.REJECTIONS: names.REJECTED_ORDERS,
    }[topic]

    async def print_all() -> None:
        async for message in messages(redis, channel):
            sys.stdout.buffer.write(message + b"\n")
            sys.stdout.buffer.flush()

    run(print_all())
