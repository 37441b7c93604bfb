"""Redis clients that time out, and never send a command twice behind the caller's back."""

from typing import Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from crossbook.errors import CrossbookError
from crossbook.runtime.logs import redact

DEFAULT_URL = "redis://localhost:6379"
TIMEOUT_S = 5.0

FAILURES = (RedisError, OSError)
"""What a call raises when Redis is away or refuses it."""


def client(url: str, **settings: Any) -> Redis:
    """A client for `url`. It connects on first use."""
    defaults: dict[str, Any] = {
        "protocol": 2,
        "retry": Retry(NoBackoff(), 0),
        "socket_connect_timeout": TIMEOUT_S,
        "socket_timeout": TIMEOUT_S,
    }
    try:
        redis: Redis = Redis.from_url(url, **defaults | settings)
    except ValueError as error:
        raise CrossbookError(
            f"{redact(url)} is not a Redis address; write one like {DEFAULT_URL}"
        ) from error
    return redis
