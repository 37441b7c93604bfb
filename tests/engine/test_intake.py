"""The subscription to the classic channel."""

import asyncio

import pytest

from crossbook.engine.redis import intake
from crossbook.engine.redis.link import connect
from tests.engine.rig import running
from tests.support.waiting import PATIENCE_S


async def test_a_subscription_that_goes_silent_is_given_up(tmp_path, redis_server, monkeypatch):
    monkeypatch.setattr(intake, "PING_EVERY_S", 0.01)
    async with running(tmp_path / "data") as rig, connect(redis_server.url) as link:
        channel = intake.ChannelIntake(link, rig.sequencer, lambda commands: None)
        await channel.subscribe()
        link.transport.pause_reading()

        with pytest.raises(ConnectionError, match="answers no ping"):
            await asyncio.wait_for(channel.run(), PATIENCE_S)
