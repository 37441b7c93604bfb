import random
from bisect import bisect_left

import pytest

from crossbook.vwap import CombinedVwap, MarketVwap, Span
from tests.vwap.driver import SECOND, UNIT, Driver, trade


def test_each_new_trade_gives_one_value_and_a_repeat_gives_none():
    feed = Driver(2)
    feed.stream(10, 11, 11, 10, 12, 10)
    assert [(value.vwap * 2, value.complete) for value in feed.values] == [
        (20, False),
        (21, True),
        (23, True),
    ]


def test_a_gap_is_incomplete_until_the_late_trade_comes():
    feed = Driver(3)
    feed.stream(1, 2, 3, 5)
    assert (feed.ids, feed.vwap.complete, feed.vwap.gap().before_id) == ([2, 3, 5], False, 5)
    feed.stream(4)
    assert (feed.ids, feed.vwap.complete, feed.vwap.gap()) == ([3, 4, 5], True, None)


def test_a_gap_that_has_left_the_window_no_longer_matters():
    feed = Driver(3)
    feed.stream(1, 5, 6, 7)
    assert feed.values[-1].complete
    assert feed.vwap.gap() is None


def test_history_is_asked_for_page_by_page_until_the_window_is_full():
    feed = Driver(5)
    assert feed.vwap.gap().before_id is None
    feed.page(8, 9)
    assert feed.vwap.gap().before_id == 8
    feed.page(3, 4, 5, 6, 7)
    assert (feed.ids, feed.vwap.complete, len(feed.values)) == ([5, 6, 7, 8, 9], True, 2)


def test_a_heartbeat_reveals_a_lost_final_trade():
    feed = Driver(2)
    feed.stream(1, 2)
    feed.heartbeat(2)
    assert feed.vwap.complete
    feed.heartbeat(3)
    assert (feed.values[-1].complete, feed.vwap.gap().before_id) == (False, 4)
    feed.page(2, 3)
    assert (feed.ids, feed.values[-1].complete) == ([2, 3], True)


@pytest.mark.parametrize("evidence", ["stream", "page", "heartbeat"])
def test_after_a_reconnect_the_window_is_incomplete_until_the_latest_trade_is_known(evidence):
    feed = Driver(2)
    feed.stream(1, 2)
    feed.set_live(False)
    assert (feed.values[-1].complete, feed.vwap.gap()) == (False, None)
    feed.set_live(True)
    feed.page(1)
    assert not feed.vwap.complete
    getattr(feed, evidence)(2)
    assert (feed.ids, feed.values[-1].complete) == ([1, 2], True)


def test_where_ids_jump_only_a_reconnect_makes_a_gap_and_an_overlapping_page_closes_it():
    feed = Driver(3, contiguous=False)
    feed.stream(10, 30, 20)
    assert (feed.ids, feed.vwap.complete) == ([10, 20, 30], True)
    feed.reconnect()
    feed.stream(60)
    feed.page(20, 30, 40)
    assert (feed.vwap.complete, feed.vwap.gap().before_id) == (False, None)
    feed.page(40, 50, 60)
    assert (feed.ids, feed.vwap.complete) == ([40, 50, 60], True)


def test_where_ids_jump_older_pages_are_asked_to_overlap_the_known_trades():
    feed = Driver(4, contiguous=False)
    feed.page(30, 40)
    assert feed.vwap.gap().before_id == 31
    feed.page(10, 20, 30)
    assert (feed.ids, feed.vwap.complete) == ([10, 20, 30, 40], True)


def test_a_repeat_with_a_later_time_counts_once_and_keeps_the_window():
    feed = Driver(2)
    feed.stream(500, 501, trade(501, time_s=600))
    assert (feed.ids, feed.vwap.complete) == ([500, 501], True)


def test_a_block_trade_stays_out_and_leaves_no_gap():
    feed = Driver(3)
    feed.page(trade(1), trade(2, block=True))
    feed.stream(3, trade(4, block=True), 5)
    assert (feed.ids, feed.vwap.complete) == ([1, 3, 5], True)


@pytest.mark.parametrize("listed", [(), (2,), (2, 3), (2, 3, 4), (4,)])
@pytest.mark.parametrize("stream_first", [True, False])
def test_merged_fills_and_their_single_listings_count_once(listed, stream_first):
    feed = Driver(10)
    steps = [
        lambda: feed.page(*(trade(id, price=7, time_s=1) for id in listed)),
        lambda: feed.stream(trade(4, price=7, size=3, time_s=1, fills=3)),
    ]
    for step in reversed(steps * 2) if stream_first else steps * 2:
        step()
    assert (feed.values[-1].sum_size, feed.values[-1].vwap) == (3, 7)


def test_a_time_window_is_complete_once_history_reaches_past_its_start():
    feed = Driver("10s", now_s=100)
    feed.tick(100)
    feed.page(95, 96)
    assert feed.vwap.gap().before_id == 95
    feed.page(*range(89, 95))
    assert (feed.ids, feed.vwap.complete) == ([*range(91, 97)], True)
    feed.tick(106)
    assert (feed.values[-1].vwap, feed.values[-1].count, feed.values[-1].complete) == (
        None,
        0,
        True,
    )


def test_without_history_a_time_window_completes_by_waiting():
    feed = Driver("10s", contiguous=False, now_s=100)
    feed.stream(105)
    feed.tick(109)
    assert not feed.vwap.complete
    feed.tick(110)
    assert (feed.values[-1].vwap, feed.values[-1].complete) == (105, True)


def test_a_time_window_past_its_limit_says_so():
    feed = Driver("10s", now_s=0)
    feed.vwap = MarketVwap(feed.market, Span(3, 10 * SECOND), lambda: 0)
    feed.stream(11, 12, 13, 14)
    assert (feed.ids, feed.vwap.complete) == ([12, 13, 14], False)
    feed.tick(22)
    assert (feed.ids, feed.vwap.complete) == ([13, 14], True)


def test_a_venue_that_restarts_its_ids_restarts_the_window(caplog):
    feed = Driver(2)
    feed.stream(500, 501, trade(1, time_s=600), trade(2, time_s=601))
    assert (feed.ids, feed.vwap.complete) == ([1, 2], True)
    assert "restarted its trade ids" in caplog.text


@pytest.mark.parametrize("contiguous", [True, False])
@pytest.mark.parametrize("window", [1, 7, "9s"])
def test_a_value_called_complete_is_always_the_true_one(contiguous, window):
    """Under loss, repeats, reordering, outages and pages that are stale or early."""
    completes = 0
    for seed in range(40):
        chance, span = random.Random(seed), Span.parse(window)
        ids = sorted(chance.sample(range(1, 101 if contiguous else 300), 100))
        feed = Driver(window, contiguous=contiguous, now_s=ids[20])
        feed.set_live(False)
        for at in range(20, 99):
            feed.now_s = ids[at]
            if feed.market.trades_live and (not contiguous or chance.random() < 0.85):
                feed.stream(ids[at], *chance.choices(ids[at - 3 : at], k=int(contiguous)))
            if chance.random() < (0.05 if feed.market.trades_live else 0.5):
                feed.set_live(not feed.market.trades_live)
            if (gap := feed.vwap.gap()) and chance.random() < 0.6:
                stop = (
                    bisect_left(ids, gap.before_id) if gap.before_id else at + chance.randint(-1, 2)
                )
                feed.page(*ids[max(0, stop - 4) : stop])
            feed.tick(ids[at])
            if feed.vwap.complete and feed.ids:
                completes += 1
                true = [
                    i for i in ids if feed.vwap.window.cutoff_ns < i * SECOND and i <= feed.ids[-1]
                ]
                assert feed.ids == true[-span.trades :], seed
    assert completes > 500


def test_across_venues_the_newest_trades_by_time_count():
    one, two = Driver(3, venue="one"), Driver(3, venue="two")
    one.stream(trade(1, 100, time_s=1), trade(2, 100, time_s=5))
    across = CombinedVwap("BTC/USD", Span(3), [one.vwap, two.vwap])
    two.stream(trade(2, 200, 2, time_s=4), trade(2, 200, 2, time_s=4), trade(3, 300, time_s=6))
    assert (across.value().vwap, across.value().venue) == (200, None)
    assert not across.complete, "the second venue may have had another trade at 4 s"
    two.page(trade(1, 900, time_s=2), trade(2, 200, 2, time_s=4))
    assert (across.value().vwap, across.complete) == (200, True)
    changes = []
    across.on_change.append(lambda added: changes.append(across.complete))
    one.set_live(False)
    across.tick(7 * SECOND)
    assert changes == [False]


def test_across_venues_by_time():
    one, two = (Driver("10s", contiguous=False, venue=venue, now_s=90) for venue in ("one", "two"))
    across = CombinedVwap("BTC/USD", Span.parse("10s"), [one.vwap, two.vwap])
    one.stream(95)
    two.stream(99)
    values = []
    for now_s in (99, 100, 105, 109):
        across.tick(now_s * SECOND)
        values.append((across.value().vwap, across.complete))
    assert values == [(97, False), (97, True), (99, True), (None, True)]


def test_a_restored_trade_that_no_run_vouches_for_counts_once_when_the_stream_reaches_it():
    feed = Driver(5)
    feed.stream(1)
    feed.vwap.restore([(3, 3 * SECOND, 3 * UNIT * UNIT, UNIT)], [])
    feed.stream(2, 3, 4, 5)
    assert (feed.ids, feed.values[-1].vwap) == ([1, 2, 3, 4, 5], 3)
