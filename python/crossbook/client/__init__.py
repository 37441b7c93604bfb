"""The engine's Python client, blocking and async."""

from crossbook.client.drivers import AsyncClient, Client
from crossbook.client.errors import OutcomeUnknownError, UnreachableError
from crossbook.client.sharded import AsyncShardedClient, ShardedClient

__all__ = [
    "AsyncClient",
    "AsyncShardedClient",
    "Client",
    "OutcomeUnknownError",
    "ShardedClient",
    "UnreachableError",
]
