"""Mistakes in a Redis address, and the secrets in any."""

import pytest

from crossbook.errors import CrossbookError
from crossbook.runtime import redis
from crossbook.runtime.logs import redact


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at redis://ann:secret@host:1/2 (down)", "at redis://***@host:1/2 (down)"),
        ("rediss://:12/secret+=@host", "rediss://***@host"),
        ("redis+sentinel://:a/b@c@one,two/main", "redis+sentinel://***@one,two/main"),
        ("redis://host?password=a@b&db=1", "redis://host?password=***&db=1"),
        ("http://ann:secret@proxy/?token=secret", "http://***@proxy/?token=***"),
        ("wss://host/ws/ethbtc@depth", "wss://host/ws/ethbtc@depth"),
    ],
)
def test_secrets_are_taken_out_of_urls(text, shown):
    assert redact(text) == shown


@pytest.mark.parametrize(
    "url",
    [
        "ann:secret@localhost:6379",
        "redis://:a/secret@localhost",
        "redis://:12/secret@localhost",
        "redis://:a secret@localhost",
        "redis://localhost/orders",
        "redis://localhost?passwd=secret",
    ],
)
def test_a_mistaken_address_is_refused_without_its_password(url):
    with pytest.raises(CrossbookError, match="not a Redis address") as refusal:
        redis.client(url)

    assert "secret" not in str(refusal.value)


def test_an_address_cannot_change_the_protocol():
    pool = redis.client("redis://localhost/1?protocol=3").connection_pool

    assert (pool.connection_kwargs["db"], pool.make_connection().protocol) == (1, 2)
