"""Each venue's sequence and checksum rules, and the deadlines, on frames written by hand."""

import json
import zlib

import pytest

from crossbook.feeds.market import Market, Trade
from crossbook.feeds.stream import Stream
from crossbook.feeds.venues import VENUES

SECOND = 10**9
UNIT = 10**18


class Feed:
    def __init__(self, venue, symbol=None):
        self.market = Market(venue, symbol or VENUES[venue].spell("A", "B"), "A/B")
        self.book = self.market.book
        self.stream = Stream.of(venue, [self.market])
        self.trades = []
        self.market.on_trade.append(lambda *trade: self.trades.append(Trade(*trade)))
        self.book.guard(1)

    def send(self, *messages, at_s=0):
        for message in messages:
            text = message if isinstance(message, str) else json.dumps(message)
            self.stream.feed(text.encode(), int(at_s * SECOND))
        return self

    def restore(self, body, at_s=0):
        return self.book.restore(self.market.venue, json.dumps(body).encode(), None, at_s * SECOND)

    @property
    def outcome(self):
        """The best bid of a live book, or else why it is not live."""
        if self.book.state == "live":
            return int(self.book.top(1)[0][0][0])
        return self.book.reason or self.book.state


def bid(price):
    return [[str(price), "1"]]


def binance(first, last, price):
    return {"e": "depthUpdate", "E": 1, "s": "AB", "U": first, "u": last, "b": bid(price), "a": []}


def binance_book(last, price):
    return {"lastUpdateId": last, "bids": bid(price), "asks": []}


def bitstamp_book(time, price):
    return {"microtimestamp": str(time), "bids": bid(price), "asks": []}


def bitstamp(time, price, channel="diff_order_book_ab"):
    return {"data": bitstamp_book(time, price), "channel": channel, "event": "data"}


def okx(previous, current, price, asks=()):
    row = {"bids": bid(price), "asks": asks, "ts": "1", "seqId": current, "prevSeqId": previous}
    action = "snapshot" if previous == -1 else "update"
    return {"arg": {"channel": "books", "instId": "A-B"}, "action": action, "data": [row]}


def bybit(kind, number, price):
    data = {"s": "AB", "b": bid(price), "a": [], "u": number}
    return {"topic": "orderbook.50.AB", "type": kind, "ts": 1, "data": data}


def coinbase(count, kind, price):
    update = {"side": "bid", "price_level": str(price), "new_quantity": "1"}
    event = {"type": kind, "product_id": "A-B", "updates": [update]}
    return {"channel": "l2_data", "sequence_num": count, "events": [event]}


def engine(previous, sequence, price):
    kind = {"type": "delta", "previous": previous} if previous else {"type": "snapshot"}
    return kind | {
        "sequence": sequence,
        "pair": "A-B",
        "state": "open",
        "bids": bid(price),
        "asks": [],
    }


def heartbeat(count):
    return {"channel": "heartbeats", "sequence_num": count, "events": []}


LOST = "an update was lost"


@pytest.mark.parametrize(
    ("venue", "frames", "outcome"),
    [
        ("okx", [okx(1, 2, 5)], "syncing"),
        ("okx", [okx(-1, 10, 1), okx(10, 99, 2)], 2),
        ("okx", [okx(-1, 10, 1), okx(10, 10, 1), okx(10, 11, 2)], 2),
        ("okx", [okx(-1, 10, 1), okx(10, 3, 2), okx(3, 4, 3), "pong"], 3),
        ("okx", [okx(-1, 10, 1), okx(11, 12, 2)], LOST),
        ("okx", [okx(-1, 10, 1), okx(11, 12, 2), okx(10, 11, 3)], LOST),
        ("bybit", [bybit("snapshot", 7, 1), bybit("delta", 8, 2)], 2),
        ("bybit", [bybit("snapshot", 7, 9), bybit("snapshot", 1, 1), bybit("delta", 2, 2)], 2),
        ("bybit", [bybit("snapshot", 7, 1), bybit("delta", 9, 2)], LOST),
        ("coinbase", [coinbase(0, "snapshot", 1), heartbeat(1), coinbase(2, "update", 2)], 2),
        (
            "coinbase",
            [coinbase(0, "snapshot", 1), heartbeat(2)],
            "a message on its connection was lost",
        ),
        ("crossbook", [engine(None, 5, 1), engine(3, 8, 2), engine(3, 8, 9)], 2),
        ("crossbook", [engine(None, 5, 1), engine(6, 8, 2)], LOST),
        ("bitstamp", [bitstamp(9, 2, "order_book_ab"), bitstamp(8, 3, "order_book_ab")], 2),
        ("bitstamp", [bitstamp(8, 3, "order_book_ab"), bitstamp(9, 2, "order_book_ab")], 2),
    ],
)
def test_streams_that_bring_their_own_snapshots(venue, frames, outcome):
    assert Feed(venue).send(*frames).outcome == outcome


@pytest.mark.parametrize(
    ("before", "snapshot", "after", "outcome"),
    [
        ([binance(1, 5, 9), binance(6, 8, 2)], binance_book(5, 1), [], 2),
        ([binance(1, 5, 9), binance(6, 8, 2)], binance_book(7, 1), [binance(9, 9, 3)], 3),
        ([], binance_book(7, 1), [binance(1, 7, 9)], 1),
        ([binance(7, 8, 2)], binance_book(5, 1), [], "syncing"),
        ([binance(6, 6, 2), binance(8, 8, 3)], binance_book(5, 1), [], "syncing"),
        ([], binance_book(5, 1), [binance(7, 8, 2)], LOST),
        ([bitstamp(5, 9), bitstamp(6, 2), bitstamp(6, 3)], bitstamp_book(5, 1), [], 3),
        ([bitstamp(5, 9)], bitstamp_book(5, 1), [bitstamp(7, 2), bitstamp(7, 3)], 3),
        (
            [bitstamp(5, 9)],
            bitstamp_book(5, 1),
            [bitstamp(7, 2), bitstamp(6, 3)],
            "updates came out of order",
        ),
        (
            [bitstamp(5, 9)],
            bitstamp_book(5, 1),
            [bitstamp(6, 2), bitstamp(7, 3), bitstamp(6, 2)],
            3,
        ),
        ([bitstamp(6, 2)], bitstamp_book(5, 1), [], "syncing"),
    ],
)
def test_diffs_that_are_joined_to_a_rest_snapshot(before, snapshot, after, outcome):
    feed = Feed("binance" if "lastUpdateId" in snapshot else "bitstamp").send(*before)
    feed.restore(snapshot)
    assert feed.send(*after).outcome == outcome


def test_a_bitstamp_snapshot_from_before_the_first_diff_is_taken_once_it_cannot_be_stale():
    feed = Feed("bitstamp").send(bitstamp(6, 2))
    assert [feed.restore(bitstamp_book(5, 1), at_s) for at_s in (1, 3)] == [False, True]
    assert feed.outcome == 2


def test_a_snapshot_older_than_the_kept_diffs_leaves_a_live_book_alone():
    feed = Feed("bitstamp")
    feed.restore(bitstamp_book(1, 1))
    feed.send(bitstamp(5, 9)).send(bitstamp(6, 2), at_s=11)
    assert not feed.restore(bitstamp_book(4, 1), at_s=11)
    assert feed.outcome == 9


def kraken(kind, bids, digits):
    rows = ",".join(f'{{"price":{price},"qty":{size}}}' for price, size in bids)
    row = f'"symbol":"A/B","bids":[{rows}],"asks":[],"checksum":{zlib.crc32(digits.encode())}'
    return f'{{"channel":"book","type":"{kind}","data":[{{{row}}}]}}'


def test_kraken_checksums_do_not_depend_on_how_numbers_are_spelled():
    feed = Feed("kraken").send(kraken("snapshot", [("5", "3.426e-5")], "500" + "3426"))
    feed.send(kraken("update", [("6.0", "1")], "600" + "100000000" + "500" + "3426"))
    assert feed.outcome == 6
    assert feed.send(kraken("update", [("7", "1")], "")).outcome == "its checksum did not match"


@pytest.mark.parametrize(("depth", "held"), [(10, 10), (25, 11)])
def test_a_kraken_book_is_cut_to_the_depth_in_its_acknowledgement(depth, held):
    def digits(best):
        return "".join(f"{price}1" for price in range(best, best - 10, -1))

    feed = Feed("kraken").send(
        {"method": "subscribe", "success": True, "result": {"symbol": "A/B", "depth": depth}},
        kraken("snapshot", [(price, 1) for price in range(20, 10, -1)], digits(20)),
        kraken("update", [(21, 1)], digits(21)),
    )
    assert (feed.outcome, len(feed.book.top(100)[0])) == (21, held)


def test_a_book_whose_snapshot_never_came_is_known_to_have_diffs():
    feed = Feed("okx")
    assert not feed.book.has_diffs
    feed.send(okx(1, 2, 5))
    assert (feed.outcome, feed.book.has_diffs) == ("syncing", True)


def test_a_cross_is_borne_for_five_seconds():
    feed = Feed("okx").send(okx(-1, 1, 5, bid(4)))
    feed.send(okx(1, 2, 5, [["4", "0"]]), at_s=4).send(okx(2, 3, 5, bid(5)), at_s=6)
    feed.stream.check(10 * SECOND)
    assert feed.outcome == 5
    feed.stream.check(11 * SECOND)
    assert feed.outcome == "it stayed crossed for 5 s"


def test_a_book_that_stayed_crossed_comes_back_only_uncrossed():
    feed = Feed("okx").send(okx(-1, 1, 5, bid(4)))
    feed.stream.check(5 * SECOND)
    assert feed.send(okx(-1, 2, 5, bid(4)), at_s=6).outcome == "it stayed crossed for 5 s"
    assert feed.send(okx(-1, 3, 5, bid(6)), at_s=7).outcome == 5


@pytest.mark.parametrize(
    ("updates", "pause_s", "deadline_s"),
    [(1, 0, 240), (100, 0.1, 15), (100, 10, 80), (10, 600, 900)],
)
def test_silence_is_judged_by_the_markets_own_pace(updates, pause_s, deadline_s):
    feed = Feed("okx").send(okx(-1, 0, 1))
    for number in range(1, updates):
        feed.send(okx(number - 1, number, 1), at_s=number * pause_s)
    feed.stream.check(feed.book.received_ns + deadline_s * SECOND)
    assert feed.outcome == 1
    feed.stream.check(feed.book.received_ns + (deadline_s + 1) * SECOND)
    assert feed.outcome == f"no update came for {deadline_s + 1} s"
    # The next update proves that nothing was missed.
    assert feed.send(okx(updates - 1, updates, 2), at_s=9999).outcome == 2


@pytest.mark.parametrize(("price", "outcome"), [(1, 1), (2, "no update came for 999 s")])
def test_after_a_silence_a_snapshot_that_has_moved_shows_that_the_stream_is_dead(price, outcome):
    feed = Feed("binance")
    feed.restore(binance_book(5, 1))
    feed.stream.check(999 * SECOND)
    feed.restore(binance_book(9, price), at_s=999)
    assert feed.outcome == outcome


@pytest.mark.parametrize(("price", "outcome"), [(1, 1), (2, "no update came for 200 s")])
def test_only_a_false_alarm_lengthens_the_deadline(price, outcome):
    feed = Feed("okx").send(okx(-1, 0, 1))
    feed.stream.check(300 * SECOND)
    feed.send(okx(-1, 0, price), at_s=300).stream.check(500 * SECOND)
    assert feed.outcome == outcome


@pytest.mark.parametrize("amount", ["-1", "NaN", "1e-19", "1e20", ""])
def test_an_amount_that_cannot_be_held_exactly_makes_the_book_stale(amount):
    feed = Feed("okx").send(okx(-1, 1, 5), okx(1, 2, 6, [["7", amount]]))
    assert feed.outcome == "an update could not be read"


def test_an_unreadable_trade_spares_the_book_and_tells_the_trade_listeners():
    feed = Feed("bitstamp").send(bitstamp(1, 1, "order_book_ab"))
    feed.stream.open()
    told = []
    feed.market.on_trades_live.append(told.append)
    feed.send({"event": "trade", "channel": "live_trades_ab", "data": {"id": 1}})
    assert (feed.outcome, told, feed.trades) == (1, [False, True], [])


def test_merged_and_block_trades_are_marked():
    row = {"tradeId": "9", "px": "2", "sz": "3", "side": "sell", "ts": "4", "count": "5"}
    merged = Feed("okx").send({"arg": {"channel": "trades", "instId": "A-B"}, "data": [row]})
    assert merged.trades == [Trade(9, 2 * UNIT, 3 * UNIT, 4_000_000, False, fills=5)]
    row = {
        "i": "2290000001189048101",
        "s": "AB",
        "p": "2",
        "v": "3",
        "S": "Buy",
        "T": 4,
        "BT": True,
    }
    block = Feed("bybit").send({"topic": "publicTrade.AB", "type": "snapshot", "data": [row]})
    assert block.trades == [
        Trade(2290000001189048101, 2 * UNIT, 3 * UNIT, 4_000_000, True, block=True)
    ]


def test_a_coinbase_heartbeat_names_the_last_trade():
    feed, ids = Feed("coinbase"), []
    feed.market.on_last_trade_id.append(ids.append)
    feed.send({"type": "heartbeat", "product_id": "A-B", "last_trade_id": 7, "sequence": 1})
    assert ids == [7]


def test_a_symbol_is_found_through_json_escapes():
    frame = binance_book(1, 4)
    feed = Feed("binance", "币安USDT").send({"stream": "币安usdt@depth5@100ms", "data": frame})
    assert feed.outcome == 4


def test_an_error_is_logged_on_one_harmless_line(caplog):
    Feed("coinbase").send('{"type":"error",\n"message":"\x1b[2J"}')
    assert caplog.messages == [r'coinbase reports an error: {"type":"error",\n"message":"\x1b[2J"}']


def test_after_an_error_a_trade_stream_counts_as_down_until_a_trade_comes():
    market, heard = Market("binance", "ETHBTC", "ETH/BTC"), []
    market.on_trades_live.append(heard.append)
    market.on_trade.append(lambda trade_id, *_: heard.append(trade_id))
    stream = Stream.of("binance", [market])
    stream.open()

    stream.feed(b'{"error":{"code":2,"msg":"Invalid request"},"id":1}', 1)
    stream.feed(b'{"e":"trade","E":1,"s":"ETHBTC","t":77,"p":"1","q":"1","T":1,"m":true}', 2)
    stream.check(3)

    assert heard == [True, False, True, 77]
    assert len(market.on_trade) == 1
