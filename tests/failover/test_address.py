import pytest

from crossbook.engine.redis.address import Address
from crossbook.errors import CrossbookError
from crossbook.runtime import redis
from tests.failover.layouts import Cluster, replica_of
from tests.support.processes import Service, free_port
from tests.support.redis_server import RedisServer


async def locate(address, key):
    async with address.master(key) as url:
        return url


async def test_of_several_hosts_the_master_is_chosen(tmp_path, durable):
    with replica_of(durable, tmp_path / "replica") as replica:
        hosts = ",".join(f"127.0.0.1:{port}" for port in (free_port(), replica.port, durable.port))
        assert await locate(Address(f"redis://{hosts}/2"), "key") == f"{durable.url}/2"
        with pytest.raises(redis.FAILURES, match="not a master"):
            await locate(Address(replica.url), "key")


async def test_a_cluster_is_found_again_without_the_node_that_was_named(tmp_path):
    with Cluster(tmp_path) as cluster:
        address = Address(cluster.url)
        assert await locate(address, "{a}") == cluster.servers[2].url
        cluster.servers[0].kill()
        assert await locate(address, "{a}") == cluster.servers[2].url


async def test_sentinels_and_their_master_have_passwords_of_their_own(tmp_path):
    with RedisServer(tmp_path / "redis", "--requirepass", "m@ster") as master:
        settings, port = tmp_path / "sentinel.conf", free_port()
        settings.write_text(
            f"bind 127.0.0.1\nport {port}\nrequirepass w/atch\n"
            f"sentinel monitor book 127.0.0.1 {master.port} 1\nsentinel auth-pass book m@ster\n"
        )
        with Service(settings, "--sentinel", program=["redis-server"]) as sentinel:
            sentinel.wait_for(r"\+monitor")
            url = f"redis+sentinel://:m%40ster@127.0.0.1:{port}/%s/3?sentinel_password=w/atch"
            found = await locate(Address(url.replace("%s", "book")), "key")
            assert found == f"redis://:m%40ster@127.0.0.1:{master.port}/3"
            with pytest.raises(ConnectionError, match="knows no master other"):
                await locate(Address(url.replace("%s", "other")), "key")


def test_an_address_of_sentinels_needs_the_masters_name():
    with pytest.raises(CrossbookError, match="names no master"):
        Address("redis+sentinel://127.0.0.1:26379")
