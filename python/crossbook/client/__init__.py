"""The engine's Python client, blocking and async."""

from crossbook.client.drivers import AsyncClient, Client
from crossbook.client.errors import OutcomeUnknownError, UnreachableError

__all__ = ["AsyncClient", "Client", "OutcomeUnknownError", "UnreachableError"]
