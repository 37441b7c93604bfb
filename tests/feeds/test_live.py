"""Healthy venues, over real sockets."""

import asyncio
import json
from dataclasses import replace
from decimal import Decimal

import pytest
from websockets.asyncio.server import serve

from crossbook.feeds.errors import FeedError
from crossbook.feeds.market import PLACES, Trade
from crossbook.feeds.runner import open_feeds
from crossbook.feeds.settings import FeedSettings
from crossbook.feeds.venues import venue_named
from crossbook.runtime.service import background
from crossbook.simulation import Simulator
from tests.feeds.rig import VENUES, Rig, running, settings_for
from tests.support.waiting import PATIENCE_S, eventually


@pytest.mark.parametrize("depth", [10, 1000])
@pytest.mark.parametrize("venue", VENUES)
async def test_books_follow_the_venue_over_a_shared_connection(venue, depth):
    async with running(f"{venue}:ETH/BTC", f"{venue}:BTC/USDT", feed_depth=depth) as rig:
        await rig.settle()
        rig.simulator.step(40)
        await rig.settle()
        assert [audit.states for audit in rig.audits] == [["live"], ["live"]]
        assert rig.simulator[venue].connections == (2 if venue == "coinbase" else 1)


@pytest.mark.parametrize("venue", VENUES)
async def test_streamed_trades_agree_with_the_rest_history(venue):
    async with running(f"{venue}:ETH/BTC") as rig:
        [audit] = rig.audits
        await rig.simulator.subscribed("trades")
        await rig.step_until(lambda: len(audit.trades) >= 10)
        await eventually(lambda: audit.trades[-1][0] == audit.truth.trades[-1].id)
        pages = []
        audit.market.on_history.append(pages.append)
        page = await rig.feeds.history(audit.market)
        assert pages == [page]
        past = {trade.id: trade for trade in page}
        for trade in map(Trade._make, audit.trades[-10:]):
            fills = [past[id] for id in range(trade.id - trade.fills + 1, trade.id + 1)]
            assert trade.size == sum(fill.size for fill in fills)
            assert (trade.price, trade.taker_bought) == (fills[0].price, fills[0].taker_bought)
            assert abs(trade.time_ns - fills[0].time_ns) < 10**9
        last = audit.truth.trades[-1]
        assert Decimal(page[-1].price).scaleb(-PLACES) == last.price
        assert page[-1].taker_bought == (last.side == "buy")
        older = await rig.feeds.history(audit.market, before_id=page[-5].id)
        assert older[-3:] == page[-8:-5]


@pytest.mark.parametrize("venue", VENUES)
async def test_a_quiet_market_stays_live_on_pings_alone(venue, monkeypatch):
    monkeypatch.setattr("crossbook.feeds.venues.binance.Binance.ping_interval_min_s", 0)
    async with running(f"{venue}:ETH/BTC", silence_s=1, feed_depth=10) as rig:
        await rig.settle()
        await asyncio.sleep(1.5)
        assert rig.audits[0].states == ["live"]


async def test_symbols_are_shared_out_within_the_limit_for_a_connection():
    async with running(*(f"kraken:A{n}/USD" for n in range(21)), levels=10) as rig:
        await rig.settle()
        assert rig.simulator["kraken"].connections == 2


async def test_a_shallow_snapshot_is_renewed_before_the_price_leaves_it():
    async with running("binance:ETH/BTC", feed_depth=100) as rig:
        [audit] = rig.audits
        tick = audit.truth.price(1)

        def show(best_bid):
            bids = [(tick * (best_bid - n), 1) for n in range(300)]
            audit.truth.show(bids, [(tick * 9000, 1)])

        await rig.settle()
        show(5000)
        rig.simulator["binance"].disconnect()
        await eventually(lambda: len(audit.states) == 3 and audit.is_current())
        show(4925)
        await eventually(lambda: audit.is_current() and audit.market.book.is_complete(100))
        assert len(audit.states) == 3

        # A leap gives no warning, so the book must leave until it has a new snapshot.
        show(4000)
        await eventually(lambda: len(audit.states) == 5 and audit.is_current())
        assert audit.reasons[-1] == "the price left the range of its snapshot"


async def test_a_fragmented_snapshot_of_several_megabytes_is_taken_whole():
    rows = [{"side": "bid", "price_level": str(n), "new_quantity": "1"} for n in range(1, 60_001)]
    event = {"type": "snapshot", "product_id": "BTC-USD", "updates": rows}
    text = json.dumps({"channel": "l2_data", "sequence_num": 0, "events": [event]})

    async def venue(socket):
        await socket.send([text[:1000], text[1000:]])
        await socket.wait_closed()

    async with serve(venue, "127.0.0.1", 0) as server:
        host = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        urls = {
            "ws_urls": {"coinbase": f"ws://{host}"},
            "rest_urls": {"coinbase": f"http://{host}"},
        }
        feeds = await open_feeds(["coinbase:btc-usd"], FeedSettings(**urls), trades=False)
        async with background(feeds.run()):
            await eventually(lambda: feeds.markets[0].book.state == "live")
    assert len(text) > 3e6
    assert len(feeds.markets[0].book.top(10**6)[0]) == 60_000


async def test_sockets_and_requests_go_through_the_proxy_in_the_environment(monkeypatch):
    first_words = []

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def proxy(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        first_words.append(head.split()[0])
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", simulator.ports["okx"])
        if head.startswith(b"CONNECT"):
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            far_writer.write(head.replace(simulator.rest_urls["okx"].encode(), b"", 1))
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    server = await asyncio.start_server(proxy, "127.0.0.1", 0)
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
    monkeypatch.setenv("no_proxy", "")
    async with Simulator(["okx:ETH/BTC"], levels=10, history=0) as simulator:
        feeds = await open_feeds(simulator.names, settings_for(simulator))
        async with background(feeds.run()):
            await eventually(lambda: feeds.markets[0].book.state == "live")
    server.close()
    assert first_words == [b"GET", b"CONNECT"]


async def test_a_listener_that_fails_ends_the_run_with_its_error():
    async with Simulator(["okx:ETH/BTC"], levels=10, history=0) as simulator:
        feeds = await open_feeds(simulator.names, settings_for(simulator))
        feeds.markets[0].on_book.append(lambda: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            await feeds.run()


@pytest.mark.parametrize(
    "url", ["localhost:1", "http://localhost:1", "ws://a:b@localhost", "ws://x:y"]
)
async def test_a_bad_address_is_refused_before_any_request(url):
    settings = FeedSettings(ws_urls={"okx": url}, rest_urls={"okx": "http://127.0.0.1:1"})
    with pytest.raises(FeedError, match="--ws-url needs a URL like"):
        await open_feeds(["okx:ETH/BTC"], settings)


@pytest.mark.parametrize(("venue", "levels"), [("binance", 20), ("bitstamp", 100)])
async def test_a_moved_stream_is_never_joined_to_the_usual_rest_host(venue, levels, monkeypatch):
    async with Simulator([f"{venue}:ETH/BTC"], levels=120) as simulator:
        monkeypatch.setattr(venue_named(venue), "rest_origin", simulator.rest_urls[venue])
        settings = FeedSettings(ws_urls=simulator.ws_urls)
        feeds = await open_feeds(simulator.names, settings)
        rig, [market] = Rig(simulator, feeds), feeds.markets
        async with background(feeds.run()):
            await rig.settle()
            assert await feeds.history(market) == []
        assert len(market.book.top(1000)[0]) == levels
        assert not [request for request in simulator[venue].requests if "/api/" in request.path]
        with pytest.raises(FeedError, match=f"add --rest-url {venue}=URL"):
            await open_feeds(simulator.names, replace(settings, shown_depth=levels + 1))


async def test_whole_books_are_not_refreshed_over_rest(monkeypatch):
    monkeypatch.setattr(venue_named("bitstamp"), "refresh_s", 0.01)
    monkeypatch.setattr(venue_named("bitstamp"), "snapshot_wait_s", 60)
    async with running("bitstamp:ETH/BTC", feed_depth=100) as rig:
        await rig.settle()
        await asyncio.sleep(0.3)
        assert not [at for at in rig.simulator["bitstamp"].requests if "order_book" in at.path]


async def test_pongs_do_not_stand_in_for_coinbases_heartbeats():
    async with serve(lambda socket: socket.wait_closed(), "127.0.0.1", 0) as server:
        url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        settings = FeedSettings(ws_urls={"coinbase": url}, silence_s=1, exit_on_error=True)
        feeds = await open_feeds(["coinbase:btc-usd"], settings, books=False)
        with pytest.raises(FeedError, match="sent nothing for 1 s"):
            await asyncio.wait_for(feeds.run(), PATIENCE_S)


@pytest.mark.parametrize(("venue", "levels"), [("binance", 20), ("bitstamp", 100)])
async def test_whole_books_stand_in_when_rest_has_never_answered(venue, levels, caplog):
    async with Simulator([f"{venue}:ETH/BTC"], levels=120) as simulator:
        urls = {"ws_urls": simulator.ws_urls, "rest_urls": {venue: "http://127.0.0.1:1"}}
        feeds = await open_feeds(simulator.names, FeedSettings(**urls, exit_on_error=True))
        async with background(feeds.run()):
            await Rig(simulator, feeds).settle()
    assert len(feeds.markets[0].book.top(1000)[0]) == levels
    assert f"whole books of {levels} levels" in caplog.text
