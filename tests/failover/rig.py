"""Engines in the test's own process, which can be started and stopped in any order."""

import asyncio
import contextlib

from crossbook.engine.errors import UnavailableError
from crossbook.engine.service import Engine
from crossbook.engine.settings import EngineSettings
from tests.engine.rig import Rig
from tests.support.waiting import PATIENCE_S, eventually

JOURNAL = "crossbook:{main}:journal"


class Member(Rig):
    """Its lease is long unless a test says otherwise, so a busy machine does not depose it."""

    def __init__(self, folder, journal_url=None, **settings):
        settings = {"lease_ms": 10_000, "journal_url": journal_url} | settings
        super().__init__(Engine(EngineSettings(folder=folder, **settings)))
        self.engine.url = f"http://{folder.name}"
        self._started, self._stopping = asyncio.Event(), asyncio.Event()

    @property
    def shards(self):
        return self.engine.session.shards

    @property
    def is_serving(self):
        if self._task.done():
            self._task.result()
        with contextlib.suppress(UnavailableError):
            return bool(self.engine.session)
        return False

    async def serving(self):
        await eventually(lambda: self.is_serving)
        return self

    async def add_pair(self, base="btc", quote="usd"):
        await self.shards.claim(base, quote)
        return (await self.run("add_pair", base=base, quote=quote))["pair"]

    async def failure(self):
        """The message with which it stops."""
        await asyncio.wait([self._task], timeout=PATIENCE_S)
        message = str(self._task.exception())
        self._task = asyncio.create_task(asyncio.sleep(0))
        return message

    async def stop(self):
        self._stopping.set()
        await self._task

    async def _run(self):
        async with self.engine.running():
            self._started.set()
            await self._stopping.wait()

    async def __aenter__(self):
        self._task = asyncio.create_task(self._run())
        await eventually(lambda: self._started.is_set() or self._task.done())
        return self

    async def __aexit__(self, *failure):
        await self.stop()


async def refusal(folder, journal_url=None, **settings):
    """The message with which an engine refuses to run."""
    async with Member(folder, journal_url, **settings) as member:
        return await member.failure()


def fact(server, name):
    return int(server.client.hget(JOURNAL, name) or 0)
