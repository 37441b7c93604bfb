import asyncio
import json
import shutil
import signal

import pytest

from crossbook._core.exchange import Commands, Subscription
from crossbook.engine.errors import JournalError, TrimmedError, UnavailableError
from crossbook.engine.journal.interface import read_records
from crossbook.engine.journals import open_journal
from crossbook.engine.redis.link import pack
from crossbook.engine.tools.audit import verify
from tests.engine.rig import classic, order
from tests.failover.layouts import Cluster, Proxy, replica_of, wait_for_replicas
from tests.failover.rig import JOURNAL, Member, fact, refusal
from tests.support.processes import free_port
from tests.support.redis_server import DURABLE, RedisServer
from tests.support.waiting import eventually


async def test_a_standby_names_the_leader_and_takes_over_at_once_on_a_clean_stop(tmp_path, durable):
    # The lease is far longer than the test's patience.
    settings = {"lease_ms": 600_000, "redis_url": durable.url}
    async with (
        Member(tmp_path / "one", durable.url, **settings) as one,
        Member(tmp_path / "two", durable.url, **settings) as two,
    ):
        await one.add_pair()
        first = await one.place("ann", "sell", 100, 5, client_order_id="a")
        assert (two.is_serving, two.engine.leader_url) == (False, "http://one")
        await one.stop()
        await two.serving()

        assert two.engine.leader_url is None
        assert await two.place("ann", "sell", 100, 5, client_order_id="a") == first
        assert (await two.place("bob", "buy", 100, 2))["order"]["status"] == "filled"


async def trade_until_trimmed(member, server, beyond=0):
    """Returns the answers, by id."""
    answers = {}
    while fact(server, "trimmed") <= beyond:
        start = member.sequencer.sequence
        ids = [f"{start}-{number}" for number in range(50)]
        sides = [("ann", "sell"), ("bob", "buy")] * 25
        orders = [
            order(*it, 100, 1, client_order_id=tag) for it, tag in zip(sides, ids, strict=True)
        ]
        answers |= zip(ids, await member.place_all(orders), strict=True)
        await asyncio.sleep(0.1)
    return answers


async def test_history_leaves_redis_only_for_the_archive_and_is_served_from_there(
    tmp_path, durable
):
    async with (
        Member(tmp_path / "one", durable.url, snapshot_events=100) as one,
        Member(tmp_path / "two", durable.url, snapshot_events=100) as two,
    ):
        await one.add_pair()
        answers = await trade_until_trimmed(one, durable, beyond=500)
        events, oldest = await one.events(), next(iter(answers.values()))["order"]
        await one.stop()

        [(first_id, _)] = durable.client.xrange(f"{JOURNAL}:records", count=1)
        assert int(first_id.split(b"-")[0]) > 500
        assert durable.client.zcount(f"{JOURNAL}:postings:by-age", 0, 500) == 0
        assert [event["sequence"] for event in events] == list(range(1, len(events) + 1))
        await two.serving()
        assert await two.events() == events
        trades = [event["sequence"] for event in events if event["event"] == "trade"]
        assert [it for it, _ in (await two.history.fills("ann", None, 9999))[1]] == trades[::-1]
        _, page = await two.history.fills("ann", trades[3], 9999)
        assert [it for it, _ in page] == trades[2::-1]
        assert json.loads((await two.history.order(oldest["order_id"]))[1])["status"] == "filled"
        async with open_journal(two.engine.settings) as journal:
            assert (await verify(journal)).first_sequence == 1


async def test_a_standby_from_an_empty_folder_answers_repeats_of_trimmed_orders(tmp_path, durable):
    async with Member(tmp_path / "one", durable.url, snapshot_events=100) as one:
        await one.add_pair()
        answers = await trade_until_trimmed(one, durable, beyond=100)
        # This one's receipt is only in the leader's memory, and in the standby's.
        answers["last"] = await one.place("ann", "sell", 100, 1, client_order_id="last")
        end = one.sequencer.sequence
        async with Member(tmp_path / "two", durable.url) as two:
            await one.stop()
            await two.serving()
            for tag in (next(iter(answers)), "last"):
                assert await two.place("ann", "sell", 100, 1, client_order_id=tag) == answers[tag]
            assert two.sequencer.sequence == end
            with pytest.raises(TrimmedError):
                await two.events()


async def test_a_retention_trims_redis_and_every_archive(tmp_path, durable):
    async with (
        Member(tmp_path / "one", durable.url, snapshot_events=100) as one,
        Member(tmp_path / "two", durable.url) as two,
    ):
        await one.add_pair()
        await trade_until_trimmed(one, durable, beyond=100)
        await one.sequencer.journal.trim(cut := fact(durable, "trimmed"))
        async with open_journal(two.engine.settings) as journal:
            async with asyncio.timeout(30):
                while await journal.trimmed_through() < cut:
                    await asyncio.sleep(0.05)
        with pytest.raises(TrimmedError):
            await read_records(one.sequencer.journal, 0)
        assert (await read_records(one.sequencer.journal, cut))[0].first_sequence == cut + 1


async def test_a_leader_that_is_cut_off_stops_answering_and_its_late_write_is_refused(
    tmp_path, durable
):
    with Proxy(durable.port) as proxy:
        async with Member(tmp_path / "one", proxy.url, lease_ms=2000, redis_url=proxy.url) as one:
            pair = await (await one.serving()).add_pair()
            async with Member(tmp_path / "two", durable.url, redis_url=durable.url) as two:
                sequencer = one.sequencer
                proxy.cut()
                frame = pack(
                    "message", "incoming_orders", classic(pair["pair_id"], "cy", "BID", 1, 1)
                )
                sequencer.post(Subscription().feed(frame))
                late = asyncio.create_task(one.place("ann", "sell", 100, 5))
                await two.serving()
                assert not one.is_serving
                proxy.mend()
                with pytest.raises(UnavailableError):
                    await late
                await eventually(lambda: one.engine.leader_url == "http://two")
                assert durable.client.pubsub_numsub("incoming_orders")[0][1] == 1

            # It leads again, without the pub/sub order that the other might have run.
            await (await one.serving()).sequencer.drain()
            assert [event["event"] for event in await one.events()] == ["pair_added"]


async def test_pub_sub_orders_outlast_a_lost_connection_if_no_other_engine_led(tmp_path, durable):
    async with Member(tmp_path / "one", durable.url) as one:
        pair, sequencer = await one.add_pair(), one.sequencer
        durable.client.client_kill_filter(_type="normal")
        frame = pack("message", "incoming_orders", classic(pair["pair_id"], "cy", "BID", 1, 1))
        sequencer.post(Subscription().feed(frame))
        await eventually(lambda: sequencer.stopped)
        await (await one.serving()).sequencer.drain()
        assert (await one.state()).open_order_count == 1


async def test_an_append_must_follow_the_head(tmp_path, durable):
    async with Member(tmp_path / "one", durable.url) as one:
        await one.add_pair()
        twin = type(state := await one.state()).restore(state.freeze().encode())
        await one.add_pair("eth")
        record = twin.apply(Commands.classic_pair("sol", "usd"), 0, []).record
        with pytest.raises(JournalError, match="does not end where"):
            await one.sequencer.journal.append(record)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("appendonly", "no"),
        ("appendfsync", "everysec"),
        ("no-appendfsync-on-rewrite", "yes"),
        ("maxmemory-policy", "volatile-lru"),
    ],
)
async def test_a_setting_that_could_lose_a_write_is_named(tmp_path, durable, name, value):
    durable.client.config_set(name, value)
    assert f"`{name} {value}`" in await refusal(tmp_path / "one", durable.url, assume_durable=True)
    assert durable.client.keys() == []


async def test_a_setting_that_changes_stops_the_engine(tmp_path, durable):
    async with Member(tmp_path / "one", durable.url) as one:
        durable.client.config_set("appendfsync", "no")
        assert "`appendfsync no`" in await one.failure()


async def test_hidden_settings_need_the_operators_word(tmp_path):
    with RedisServer(tmp_path / "redis", *DURABLE, "--rename-command", "CONFIG", "") as server:
        assert "--assume-durable" in await refusal(tmp_path / "one", server.url)
        async with Member(tmp_path / "one", server.url, assume_durable=True) as one:
            assert await one.add_pair()


async def test_a_new_address_that_does_not_answer_is_a_mistake_and_a_known_one_an_outage(
    tmp_path, durable
):
    nowhere = f"redis://127.0.0.1:{free_port()}"
    assert "cannot use the journal" in await refusal(tmp_path / "one", nowhere)
    async with Member(tmp_path / "one", durable.url) as one:
        await one.add_pair()
    durable.kill()
    async with Member(tmp_path / "one", durable.url) as one:
        assert not one.is_serving
        durable.start()
        assert len(await (await one.serving()).events()) == 1


async def test_nothing_is_shown_before_the_replica_has_it(tmp_path, durable, caplog):
    with replica_of(durable, tmp_path / "replica") as replica:
        wait_for_replicas(durable, 1)
        async with Member(tmp_path / "one", durable.url, redis_url=durable.url) as one:
            await one.add_pair()
            replica.process.send_signal(signal.SIGSTOP)
            with pytest.raises(UnavailableError):
                await one.place("ann", "sell", 100, 5, client_order_id="a")
            await eventually(lambda: "--min-replicas is 1" in caplog.text)
            # The master has the record, and neither this engine nor a new one may show it.
            async with Member(tmp_path / "two", durable.url) as two:
                assert (one.is_serving, two.is_serving) == (False, False)
            assert durable.client.xlen(f"{JOURNAL}:records") == 2
            assert durable.client.xlen("crossbook:{main}:events") == 1

            replica.process.send_signal(signal.SIGCONT)
            await (await one.serving()).place("ann", "sell", 100, 5, client_order_id="a")
            assert (await one.state()).open_order_count == 1

    # Without its replica Redis looks like a single server, and still only the operator lowers it.
    await eventually(lambda: durable.client.info()["connected_slaves"] == 0)
    async with Member(tmp_path / "one", durable.url) as one:
        assert not one.is_serving
    async with Member(tmp_path / "one", durable.url, min_replicas=0) as one:
        assert "--min-replicas is 0, not 1" in caplog.text
        assert (await (await one.serving()).state()).open_order_count == 1


async def test_when_redis_goes_back_every_engine_stops(tmp_path, durable):
    files, older = tmp_path / "redis" / "appendonlydir", tmp_path / "older"
    async with Member(tmp_path / "one", durable.url) as one:
        await one.add_pair()
        shutil.copytree(files, older)
        await one.place("ann", "sell", 100, 5)
        durable.kill()
        shutil.rmtree(files)
        older.rename(files)
        durable.start()
        assert "lost records that an engine saw committed, up to sequence" in await one.failure()

    assert "lost records" in await refusal(tmp_path / "stranger", durable.url)
    durable.client.hdel(JOURNAL, "halted")
    assert "lost records" in await refusal(tmp_path / "one", durable.url)

    durable.client.hdel(JOURNAL, "halted")
    next((tmp_path / "one").glob("witness-*.json")).unlink()
    async with Member(tmp_path / "one", durable.url) as one:
        assert len(await (await one.serving()).events()) == 1


async def test_when_redis_is_emptied_the_engine_stops_and_starts_no_new_journal(tmp_path, durable):
    async with Member(tmp_path / "one", durable.url) as one:
        await one.add_pair()
        durable.client.flushall()
        assert "has lost the journal" in await one.failure()
    assert "has lost the journal" in await refusal(tmp_path / "one", durable.url)
    assert not durable.client.exists(JOURNAL)


async def test_a_full_redis_stops_acknowledgements_and_loses_nothing(tmp_path, durable):
    async with Member(tmp_path / "one", durable.url) as one:
        await one.add_pair()
        durable.client.config_set("maxmemory", 1)
        with pytest.raises(UnavailableError):
            await one.place("ann", "sell", 100, 5)
        durable.client.config_set("maxmemory", 0)
        assert len(await (await one.serving()).events()) == 1


async def test_the_gateways_can_be_on_another_redis(tmp_path, durable):
    with RedisServer(tmp_path / "gateways") as gateways:
        async with (
            Member(tmp_path / "one", durable.url, redis_url=gateways.url) as one,
            Member(tmp_path / "two", durable.url, redis_url=gateways.url) as two,
        ):
            pair = await one.add_pair()
            await one.stop()
            await two.serving()
            message = classic(pair["pair_id"], "cy", "BID", 1, 1)
            assert gateways.client.publish("incoming_orders", message) == 1
            await eventually(lambda: two.sequencer.open_order_count == 1)
            end = two.sequencer.sequence
            await eventually(lambda: gateways.client.xlen("crossbook:{main}:events") == end)


async def test_an_engine_that_was_not_told_of_the_journal_refuses_to_start(tmp_path, durable):
    async with Member(tmp_path / "one", durable.url):
        pass
    assert "--journal" in await refusal(tmp_path / "one")
    assert "--journal" in await refusal(tmp_path / "two", redis_url=durable.url)
    assert "journal move" in await refusal(tmp_path / "two", durable.url + "/1")


async def test_a_replicated_cluster_is_followed_to_its_new_master(tmp_path):
    with Cluster(tmp_path) as cluster:
        replica = cluster.add_replica(cluster.servers[2])
        async with Member(tmp_path / "one", cluster.url, shard="a", redis_url=cluster.url) as one:
            await (await one.serving()).add_pair()
            sequencer = one.sequencer
            assert sequencer.journal.server.min_replicas == 1
            first = await one.place("ann", "sell", 100, 5, client_order_id="a")
            replica.client.execute_command("CLUSTER FAILOVER")
            await eventually(lambda: sequencer.stopped)

            await one.serving()
            assert await one.place("ann", "sell", 100, 5, client_order_id="a") == first
            await one.place("bob", "buy", 100, 2)
            end = one.sequencer.sequence
            await eventually(lambda: replica.client.xlen("crossbook:{a}:events") == end)
