"""Shards ask each other over pub/sub, which needs no token and no route but the one to Redis."""

import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable
from typing import Any

import hiredis

from crossbook.engine.errors import UnavailableError
from crossbook.engine.redis.link import Link, pack
from crossbook.runtime import redis

ANSWER_TIMEOUT_S = 2.0
WAITING_MAX = 4096
"""Past this many questions, another gets no answer."""

type Answerer = Callable[[str, str], Awaitable[Any]]
"""From a topic and a subject to what JSON can hold. May raise `UnavailableError`."""


class Questions:
    """One shard's end. `subscriber` is given over to it, and `link` is shared."""

    def __init__(self, origin: str, link: Link, subscriber: Link, answerer: Answerer) -> None:
        self._origin, self._link, self._subscriber = origin, link, subscriber
        self._answerer = answerer
        self._parser = hiredis.Reader()
        self._heard = asyncio.Event()
        self._asked: dict[str, asyncio.Future[Any]] = {}
        self._questions: asyncio.Queue[tuple[str, str, str, str]] = asyncio.Queue(WAITING_MAX)
        subscriber.on_data = self._read

    async def subscribe(self) -> None:
        """Return once Redis has confirmed. Doing it again shows that the link is alive."""
        self._heard.clear()
        self._subscriber.transport.write(pack("SUBSCRIBE", _channel(self._origin)))
        await asyncio.wait_for(self._heard.wait(), redis.TIMEOUT_S)

    async def ask(self, origin: str, topic: str, subject: str) -> Any:
        """Another shard's answer, or None if it gives none in time."""
        ticket = secrets.token_hex(8)
        answer = self._asked[ticket] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(ANSWER_TIMEOUT_S):
                await self._send(origin, ["question", ticket, self._origin, topic, subject])
                return await answer
        except redis.FAILURES:
            return None
        finally:
            del self._asked[ticket]

    async def answer(self) -> None:
        """Until cancelled."""
        while True:
            ticket, asker, topic, subject = await self._questions.get()
            try:
                answer = await self._answerer(topic, subject)
            except UnavailableError:
                continue
            await self._send(asker, ["answer", ticket, answer])

    async def _send(self, origin: str, message: list[Any]) -> None:
        await self._link.call("PUBLISH", _channel(origin), json.dumps(message))

    def _read(self, data: bytes) -> None:
        self._parser.feed(data)
        while (reply := self._parser.gets()) is not False:
            if isinstance(reply, hiredis.ReplyError):
                self._subscriber.fail(str(reply))
            elif reply[0] == b"message":
                self._take(reply[2])
        self._heard.set()

    def _take(self, text: bytes) -> None:
        try:
            message = json.loads(text)
        except ValueError, RecursionError:
            return
        match message:
            case ["question", str(ticket), str(asker), str(topic), str(subject)]:
                if not self._questions.full():
                    self._questions.put_nowait((ticket, asker, topic, subject))
            case ["answer", str(ticket), answer]:
                if (waiting := self._asked.get(ticket)) and not waiting.done():
                    waiting.set_result(answer)


async def is_listening(link: Link, origin: str) -> bool:
    """Whether a shard is there to be asked. `link` must go to the directory's server."""
    _, count = await link.call("PUBSUB", "NUMSUB", _channel(origin))
    return bool(count)


def _channel(origin: str) -> str:
    return f"crossbook:shard:{origin}"
