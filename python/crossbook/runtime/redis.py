"""Redis clients that time out, and never send a command twice behind the caller's back."""

import re
from typing import Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from crossbook.errors import CrossbookError

DEFAULT_URL = "redis://localhost:6379"
TIMEOUT_S = 5.0

FAILURES = (RedisError, OSError)
"""What a call raises when Redis is away or refuses it."""

# redis-py takes more, and then connects elsewhere than was meant, or to database 0.
_URL = re.compile(r"rediss?://[^\s/?#]*(/\d*)?(\?\S*)?|unix://.+", re.IGNORECASE)


def client(url: str, **settings: Any) -> Redis:
    """A client for `url`. It connects on first use."""
    defaults: dict[str, Any] = {
        "protocol": 2,
        "retry": Retry(NoBackoff(), 0),
        "socket_connect_timeout": TIMEOUT_S,
        "socket_timeout": TIMEOUT_S,
    }
    try:
        if not _URL.fullmatch(url):
            raise ValueError
        redis: Redis = Redis.from_url(url, **defaults | settings)
        # A URL's options win over arguments, and the engine reads replies as RESP2.
        redis.connection_pool.connection_kwargs["protocol"] = defaults["protocol"]
        redis.connection_pool.make_connection()  # type: ignore[no-untyped-call]
    except ValueError, TypeError, RedisError:
        # The URL is left out: where its password is cannot be told.
        raise CrossbookError(
            f"the given URL is not a Redis address; write one like {DEFAULT_URL}/0, "
            "and percent-encode any password in it"
        ) from None
    return redis
