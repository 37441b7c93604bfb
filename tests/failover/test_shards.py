import asyncio
import json
import uuid
from decimal import Decimal

import pytest
from prometheus_client import REGISTRY

from crossbook.client import AsyncShardedClient, Client, ShardedClient
from crossbook.engine.errors import UnavailableError
from crossbook.engine.redis.roster import retire, survey
from crossbook.engine.shards import ElsewhereError
from crossbook.errors import CrossbookError
from crossbook.exchange import CancelAll, Limit, RefusedError
from tests.engine.rig import classic
from tests.failover.layouts import Engines
from tests.failover.rig import Member, refusal
from tests.support.engine import EngineProcess
from tests.support.processes import crossbook
from tests.support.waiting import eventually, wait_until


def shard(tmp_path, server, name):
    return Member(tmp_path / name, shard=name, redis_url=server.url)


async def test_a_pair_has_one_owner_however_many_race_for_it(tmp_path, redis_server):
    async with shard(tmp_path, redis_server, "a") as a, shard(tmp_path, redis_server, "b") as b:
        await b.add_pair("first")
        claims = [it.add_pair(f"coin{n}") for n in range(20) for it in (a, b)]
        results = await asyncio.gather(*claims, return_exceptions=True)

        assert sum(isinstance(result, ElsewhereError) for result in results) == 20
        assert len(json.loads(await a.shards.classic_pairs())) == 21
        with pytest.raises(ElsewhereError, match="shard b, at http://b"):
            await a.shards.claim("FIRST", "Usd")


async def test_a_classic_message_is_acted_on_or_refused_by_one_shard(tmp_path, redis_server):
    async with shard(tmp_path, redis_server, "b") as b, shard(tmp_path, redis_server, "a") as a:
        on_a, on_b = (await a.add_pair("eth"))["pair_id"], (await b.add_pair("btc"))["pair_id"]
        stray = str(uuid.uuid4())
        for message in (
            "not JSON",
            classic(stray, "ann", "BID", 1, 1),
            json.dumps({"order_type": "DELETE", "uuid": stray}),
            classic(on_a, "ann", "BID", 1, 0),
            classic(on_a, "ann", "BID", 7, 2),
            classic(on_b, "ann", "BID", 10**18, 9 * 10**18),
        ):
            assert redis_server.client.publish("incoming_orders", message) == 2
        await eventually(lambda: a.sequencer.open_order_count and b.sequencer.open_order_count)

        kinds = [[event["event"] for event in await it.events()] for it in (a, b)]
        assert [it.count("order_accepted") for it in kinds] == [1, 1]
        assert [sum("reject" in kind for kind in it) for it in kinds] == [1, 3]
        assert await a.shards.open_sums("ann") == {"USD": str(9 * 10**36 + 14)}
        with pytest.raises(ElsewhereError):
            a.shards.check_owner(on_b)


async def test_a_shard_that_is_away_is_never_left_out_even_if_redis_forgets_it(
    tmp_path, redis_server
):
    async with shard(tmp_path, redis_server, "a") as a, shard(tmp_path, redis_server, "b") as b:
        await b.add_pair()
        await b.place("ann", "buy", 3, 1)
    redis_server.kill()
    async with shard(tmp_path, redis_server, "a") as a:
        with pytest.raises(UnavailableError, match="directory"):
            await a.shards.open_sums("ann")
        redis_server.start()
        await eventually(lambda: redis_server.client.pubsub_numsub("incoming_orders")[0][1])
        outcomes = await asyncio.gather(
            a.shards.open_sums("ann"), a.add_pair(), return_exceptions=True
        )
        assert all("shard b does not answer" in str(outcome) for outcome in outcomes)

        async with shard(tmp_path, redis_server, "b"):
            assert await a.shards.open_sums("ann") == {"USD": "3"}
            with pytest.raises(ElsewhereError):
                await a.add_pair()
            with pytest.raises(CrossbookError, match="is serving"):
                await retire(redis_server.url, "b")

        await eventually(lambda: len(redis_server.client.pubsub_channels("crossbook:shard:*")) == 1)
        await retire(redis_server.url, "b")
        await a.add_pair()
        async with asyncio.timeout(30):
            while len((await a.shards.describe())["shards"]) > 1:
                await asyncio.sleep(0.05)
        assert await a.shards.open_sums("ann") == {}
        message = await refusal(tmp_path / "b", shard="b", redis_url=redis_server.url)
        assert "BTC-USD, which belongs to shard a" in message
        assert [(it.name, count) for it, _, count in await survey(redis_server.url)] == [("a", 1)]


async def test_a_lone_engine_needs_no_directory_and_lists_its_pairs_later(tmp_path, redis_server):
    redis_server.kill()
    async with shard(tmp_path, redis_server, "main") as main:
        await main.add_pair()
        assert await main.shards.open_sums("ann") == {}
        redis_server.start()
        await eventually(lambda: redis_server.client.pubsub_numsub("incoming_orders")[0][1])
        async with shard(tmp_path, redis_server, "b") as b:
            with pytest.raises(ElsewhereError, match="shard main"):
                await b.add_pair()


async def test_a_lost_subscription_is_logged_and_counted(tmp_path, redis_server, caplog):
    async with shard(tmp_path, redis_server, "a"):
        before = REGISTRY.get_sample_value("crossbook_redis_reconnects_total")
        redis_server.client.client_kill_filter(_type="pubsub")
        await eventually(lambda: "incoming_orders goes unheard" in caplog.text)
        assert REGISTRY.get_sample_value("crossbook_redis_reconnects_total") == before + 1


def test_the_client_routes_sums_and_follows_a_failover(tmp_path, durable):
    with (
        EngineProcess(tmp_path / "a", "--shard", "a", "--redis", durable.url) as a,
        Engines(tmp_path / "b", [durable.url] * 2, "--shard", "b") as b,
        ShardedClient(a.url, retry_s=60) as client,
    ):
        b.leader()
        client.add_pair("BTC", "USD", tick_size="0.01"), client.add_pair("ETH", "USD")
        assert client.shards() == ["a", "b"]
        assert [it.pair for it in client.shard("b").pairs()] == ["ETH-USD"]
        assert [it.pair for it in client.pairs()] == ["BTC-USD", "ETH-USD"]
        first = client.limit("ann", "eth-usd", "buy", 5, 2).order
        client.limit("ann", "BTC-USD", "buy", "0.25", 1)

        [standby] = b.others(b.leader())
        with Client(standby.url) as through_standby:
            assert through_standby.order(first.order_id).status == "open"

        b.leader().kill()
        assert client.open_sums("ann") == {"USD": Decimal("10.25")}
        assert [it.pair for it in client.open_orders("ann")] == ["ETH-USD", "BTC-USD"]
        assert client.cancel(first.order_id).order.status == "cancelled"
        with pytest.raises(TypeError, match="price must be"):
            client.batch(
                [Limit("bob", "ETH-USD", "buy", 1, 1), Limit("bob", "BTC-USD", "buy", 0.5, 1)]
            )
        assert client.open_orders("bob") == []
        pairs = ["ETH-USD", "BTC-USD", "NO-PAIR"]
        *placed, refused, count = client.batch(
            [*(Limit("bob", pair, "buy", 1, 1) for pair in pairs), CancelAll("bob")]
        )
        assert [it.order.pair for it in placed] == pairs[:2]
        assert (refused.reason, count) == ("unknown_pair", 2)
        with pytest.raises(RefusedError, match="exists"):
            client.add_pair("ETH", "USD")
        with pytest.raises(CrossbookError, match=r"client\.shard"):
            next(client.events())
        assert next(client.shard("b").events()).sequence == 1

        async def cancel_all():
            async with AsyncShardedClient(a.url) as other:
                return await other.cancel_all("ann")

        assert asyncio.run(cancel_all()) == 1
        # A shard learns of another's new leader when it next reads the directory.
        path = "/add_pair?price_ticker=eth&ref_ticker=usd"
        wait_until(lambda: f":{standby.port}/" in a.http.get(path).headers.get("location", ""))
        moved = a.http.get(path, follow_redirects=True)
        assert moved.json()["uuid"] == client.pair("ETH-USD").pair_id
    listing = crossbook("shards", "list", "--redis", durable.url, check=True).stdout
    assert [line.split("\t")[:3] for line in listing.splitlines()] == [
        ["a", "away", "1"],
        ["b", "away", "1"],
    ]
