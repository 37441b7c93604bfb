"""Recording, and replaying what was recorded."""

import asyncio
import gzip
import json
import signal
import time
from pathlib import Path

import pytest

from crossbook.feeds import capture
from crossbook.feeds.errors import FeedError
from crossbook.feeds.recorder import Recorder
from crossbook.feeds.replay import Replay
from crossbook.runtime.service import background
from crossbook.simulation import Fault, Simulator
from tests.feeds.rig import VENUES, Audit, running, shown
from tests.support.processes import Service, crossbook
from tests.support.waiting import eventually

SAMPLE = Path(__file__).parents[1] / "samples/capture-v1.jsonl"
SECOND = 10**9


def changes_of(market):
    """Each different thing that a listener sees of a market from now on."""
    seen = []

    def on_book():
        book = market.book
        now = (book.received_ns, shown(market)) if book.state == "live" else book.state
        if now != "syncing" and seen[-1:] != [now]:
            seen.append(now)

    market.on_book.append(on_book)
    market.on_trade.append(lambda *trade: seen.append(trade))
    market.on_history.append(seen.append)
    return seen


async def test_a_replay_tells_listeners_all_that_they_were_told_live(tmp_path, monkeypatch):
    monkeypatch.setattr("crossbook.feeds.venues.binance.Binance.ping_interval_min_s", 0)
    path = tmp_path / "all.jsonl.gz"
    recorder = Recorder(path)
    names = [f"{venue}:ETH/BTC" for venue in VENUES]
    async with (
        background(recorder.run()),
        running(*names, recorder=recorder, ping_interval_s=0.05) as rig,
    ):
        live = {market.name: changes_of(market) for market in rig.feeds.markets}
        await rig.settle()
        rig.simulator["binance"].refuse(500, count=1, on="rest")
        rig.simulator["binance"].inject(Fault.DROP)
        rig.simulator["coinbase"].disconnect()
        await rig.step_until(lambda: sum("stale" in seen for seen in live.values()) == 2)
        await rig.settle()
        await rig.feeds.history(rig.feeds.markets[0])

    replay = Replay(path, names)
    replayed = {market.name: changes_of(market) for market in replay.markets}
    await replay.run()
    assert replayed == live
    records = list(capture.read(path))
    assert {record.kind for record in records} == {"open", "close", "sent", "ws", "rest", "pong"}
    assert {record.status for record in records} == {None, 200, 500}
    assert [record.t for record in records] == sorted(record.t for record in records)


async def test_rotated_files_replay_alone_and_joined(tmp_path):
    recorder = Recorder(tmp_path / "day.jsonl.gz", rotate_s=3600)
    second = tmp_path / "day-00002.jsonl.gz"
    names = [f"{venue}:ETH/BTC" for venue in VENUES]
    async with background(recorder.run()), running(*names, recorder=recorder) as rig:
        await rig.settle()
        recorder._rotate_bytes = 1
        await eventually(second.exists)
        recorder._rotate_bytes, rotated_ns = None, time.time_ns()
        await eventually(lambda: all(m.book.received_ns > rotated_ns for m in rig.feeds.markets))
        rig.simulator.step(10)
        await rig.settle()

    joined = tmp_path / "joined.gz"
    joined.write_bytes(b"".join(part.read_bytes() for part in sorted(tmp_path.glob("day-*"))))
    for path in (second, joined):
        replay = Replay(path, names)
        audits = [
            Audit(at, live.truth) for at, live in zip(replay.markets, rig.audits, strict=True)
        ]
        await replay.run()
        assert all(audit.is_current() and audit.states == ["live"] for audit in audits)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
async def test_a_recording_survives_the_end_of_its_process(tmp_path, ending):
    path = tmp_path / "okx.jsonl.gz"
    async with Simulator(["okx:ETH/BTC"], levels=20, history=250) as simulator:
        with Service("record", "okx:eth-btc", "--out", path, *simulator.options) as recorder:
            await eventually(lambda: path.exists() and path.stat().st_size > 3000)
            status = await asyncio.to_thread(recorder.stop, ending)
        bids = simulator["okx"].market("ETH/BTC").bids(10)
    assert status == (0 if ending == signal.SIGTERM else -ending)
    report = json.loads(crossbook("replay", path, "--json").stdout)
    assert report["vwap"]["okx:ETH-BTC"]["count"] == 200
    assert report["books"]["okx:ETH-BTC"]["bids"] == [
        [f"{amount.normalize():f}" for amount in level] for level in bids
    ]


async def test_a_recorder_never_overwrites(tmp_path):
    (path := tmp_path / "old.jsonl.gz").write_text("precious")
    with pytest.raises(FeedError, match="exists; move it"):
        await Recorder(path).run()
    assert path.read_text() == "precious"


def test_the_stored_sample_of_version_1_still_replays():
    assert json.loads(crossbook("replay", SAMPLE, "--json").stdout) == {
        "books": {
            "binance:ETHBTC": {
                "state": "live",
                "complete": True,
                "bids": [["0.05", "3"]],
                "asks": [["0.06", "2"]],
            },
            "okx:ETH-BTC": {"state": "stale", "complete": False, "bids": [], "asks": []},
        },
        "vwap": {
            "binance:ETHBTC": {
                "count": 2,
                "sum_price_size": "0.23",
                "sum_size": "4",
                "vwap": "0.0575",
            }
        },
    }
    assert "VWAP[binance:ETHBTC]: 0.0575 over 2 trades" in crossbook("replay", SAMPLE).stdout


@pytest.mark.parametrize(
    "save",
    [
        gzip.compress,
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n"),
        lambda text: text.rstrip(),
        lambda text: text + b'{"t":17',
        lambda text: gzip.compress(text) + gzip.compress(text)[:20],
        lambda text: gzip.compress(text)[:-6],
    ],
)
def test_a_capture_reads_the_same_however_it_was_saved_or_cut_off(tmp_path, save):
    (path := tmp_path / "saved").write_bytes(save(SAMPLE.read_bytes()))
    assert list(capture.read(path)) == list(capture.read(SAMPLE))


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (None, "cannot read .*: No such file"),
        (b"", "has no records"),
        (b"price,size\n1,2\n", "record 1 is not valid"),
        (
            SAMPLE.read_bytes().replace(b'"kind":"rest"', b'"sort":"rest"'),
            "record 3 .*more fields",
        ),
        (SAMPLE.read_bytes().replace(b'version\\":1', b'version\\":2'), "version 2; upgrade"),
        (b"\x1f\x8bnot gzip at all", "cannot read"),
    ],
    ids=range(6),
)
def test_a_file_that_is_no_capture_is_refused_with_the_cause(tmp_path, content, problem):
    path = tmp_path / "file"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(FeedError, match=problem):
        Replay(path)


async def test_a_replay_that_has_none_of_the_named_markets_says_so():
    with pytest.raises(FeedError, match="has nothing for kraken:ETH/BTC"):
        await Replay(SAMPLE, ["kraken:eth/btc"]).run()


async def test_an_unknown_venue_is_skipped_with_a_warning(tmp_path, caplog):
    (path := tmp_path / "other.jsonl").write_text(SAMPLE.read_text().replace('"okx"', '"other"'))
    replay = Replay(path)
    await replay.run()
    assert [market.name for market in replay.markets] == ["binance:ETHBTC"]
    assert "unknown venues, such as 'other'" in caplog.text


async def test_ticks_follow_the_captures_clock_at_the_speed_asked():
    replay, ticks = Replay(SAMPLE, speed=20), []
    start_ns, started_s = replay.now_ns(), time.monotonic()
    replay.on_tick.append(lambda now_ns: ticks.append((now_ns - start_ns) / SECOND))
    await replay.run()
    assert ticks == [quarter / 4 for quarter in range(1, 17)]
    assert time.monotonic() - started_s >= 4 / 20 - 0.01


async def test_a_paused_replay_stops_after_the_current_record():
    replay, trades = Replay(SAMPLE, ["binance:ethbtc"]), []
    replay.markets[0].on_trade += [lambda *trade: trades.append(trade), lambda *_: replay.pause()]
    async with background(replay.run()):
        await eventually(lambda: trades)
        assert len(trades) == 1
        replay.resume()
        await eventually(lambda: len(trades) == 2)


@pytest.mark.parametrize(("ends_matter", "state"), [(True, "stale"), (False, "live")])
async def test_a_connection_that_ends_early_is_judged_then_or_at_the_end(
    tmp_path, ends_matter, state
):
    lines = SAMPLE.read_text().splitlines()
    last = json.loads(lines[-1])
    late = json.dumps(last | {"t": last["t"] + 10**6 * SECOND})
    (path := tmp_path / "long.jsonl").write_text("\n".join([*lines, late]))
    replay = Replay(path, ["binance:ethbtc"], ends_matter=ends_matter)
    await replay.run()
    assert replay.markets[0].book.state == state
