import uuid

import pytest

from crossbook.client import Client
from crossbook.runtime.exposure import Exposure
from crossbook.web.listener import bind
from tests.api.rig import TOKENS, in_process
from tests.support.engine import EngineProcess


@pytest.fixture(scope="session")
def engine(tmp_path_factory):
    """Shared by many tests, so each takes a pair and users of its own."""
    with EngineProcess(tmp_path_factory.mktemp("engine")) as engine:
        yield engine


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    options = ["--token", TOKENS["usual"], "--admin-token", TOKENS["admin"]]
    options += ["--public-token", TOKENS["public"]]
    engine = EngineProcess(tmp_path_factory.mktemp("guarded"), *options)
    engine.http.headers["authorization"] = f"Bearer {TOKENS['admin']}"
    with engine:
        engine.post("/v1/pairs", base="BTC", quote="USD")
        yield engine


@pytest.fixture
async def local(tmp_path):
    async with in_process(tmp_path) as local:
        yield local


@pytest.fixture
def dead_url():
    with bind(Exposure("127.0.0.1"), 0) as listener:
        yield listener.url


@pytest.fixture
def base():
    return uuid.uuid4().hex[:8].upper()


@pytest.fixture
def pair(engine, base):
    added = engine.post("/v1/pairs", base=base, quote="USD", tick_size="0.01", lot_size="0.5")
    return added["pair"]["pair"]


@pytest.fixture
def ann(base):
    return f"ann-{base}"


@pytest.fixture
def bob(base):
    return f"bob-{base}"


@pytest.fixture
def client(engine):
    with Client(engine.url) as client:
        yield client
