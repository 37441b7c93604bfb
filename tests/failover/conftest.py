import pytest

from tests.failover.layouts import QUICK_SYNC
from tests.support.redis_server import DURABLE, RedisServer


@pytest.fixture
def durable(tmp_path):
    with RedisServer(tmp_path / "redis", *DURABLE, *QUICK_SYNC) as server:
        yield server
