"""Following one of the classic channels."""

import asyncio
import logging
from collections.abc import AsyncIterator

from crossbook.engine.redis.address import address_of
from crossbook.errors import CrossbookError
from crossbook.runtime import redis
from crossbook.runtime.backoff import Backoff

log = logging.getLogger(__name__)


async def messages(url: str, channel: str) -> AsyncIterator[bytes]:
    """Each message on `channel`. Redis must be there at first; after that it is waited for."""
    backoff, has_subscribed, is_listening = Backoff(0.05, 0.5), False, False
    while True:
        try:
            async with (
                address_of(url).master(channel) as server,
                redis.client(server, socket_timeout=None, socket_keepalive=True) as client,
                client.pubsub() as subscription,
            ):
                await subscription.subscribe(channel)
                async for message in subscription.listen():
                    if message["type"] == "message":
                        yield message["data"]
                    else:
                        log.info("listening to %s at %s", channel, url)
                        has_subscribed = is_listening = True
                        backoff.reset()
        except redis.FAILURES as error:
            if not has_subscribed:
                raise CrossbookError(
                    f"no Redis at {url} ({error}); start redis-server, or set --redis"
                ) from error
            if is_listening:
                log.warning("lost Redis (%s); messages are missed until it is back", error)
            is_listening = False
            await asyncio.sleep(backoff.next_s())
