import pytest

from tests.support.redis_server import DURABLE, RedisServer


@pytest.fixture
def durable(tmp_path):
    with RedisServer(tmp_path / "redis", *DURABLE, "--repl-diskless-sync-delay", "0") as server:
        yield server
