from decimal import Decimal

import pytest

from crossbook.errors import CrossbookError
from crossbook.simulation import Simulator
from tests.simulation.clients import truth

NAMES = ["binance:BTC/USD", "kraken:BTC/USD", "kraken:ETH/USD", "kraken:ETH/BTC", "okx:xyz-btc"]


def markets(simulator):
    return [market for venue in simulator.venues.values() for market in venue.markets.values()]


def middle(market):
    return (market.bids(1)[0][0] + market.asks(1)[0][0]) / 2


def test_a_seed_fixes_the_books_and_trades():
    def outcome(seed):
        simulator = Simulator(NAMES, seed=seed)
        simulator.step(30)
        return [(truth(m), [t._replace(time_ns=0) for t in m.trades]) for m in markets(simulator)]

    assert outcome(1) == outcome(1) != outcome(2)


def test_books_stay_deep_and_uncrossed_and_every_step_changes_the_top():
    simulator = Simulator(NAMES, levels=60, history=0)
    for step in range(300):
        before = [truth(market, 5) for market in markets(simulator)]
        if step == 100:
            simulator.prices.move("BTC", 1.3)
        simulator.step()
        for market, top in zip(markets(simulator), before, strict=True):
            assert top != truth(market, 5)
            assert market.bids(1) < market.asks(1)
            assert min(len(market.book.bids), len(market.book.asks)) > 30  # Orders share levels.
    assert all(len(market.trades) > 100 for market in markets(simulator))


def test_prices_move_together_across_venues_and_cross_rates():
    simulator = Simulator(NAMES)
    start = middle(markets(simulator)[0])
    simulator.prices.move("BTC", 1.1)
    simulator.step(50)
    binance, btc_usd, eth_usd, eth_btc, _ = map(middle, markets(simulator))
    for ratio in (binance / btc_usd, eth_btc * btc_usd / eth_usd):
        assert float(ratio) == pytest.approx(1, abs=0.0002)
    assert float(binance / start) == pytest.approx(1.1, abs=0.002)


def test_a_book_can_be_set_by_hand():
    market = markets(Simulator(NAMES))[0]
    market.show(bids=[("99", "1"), ("101.5", "2")], asks=[])
    assert truth(market) == ([(Decimal("101.5"), 2), (99, 1)], [])
    with pytest.raises(ValueError, match="more than this market's 2 decimals"):
        market.show(bids=[("1.001", "1")], asks=[])


@pytest.mark.parametrize(
    ("name", "advice"), [("binance:ethbtc", "like binance:ETH/BTC"), ("nyse:A/B", "choose from")]
)
def test_a_bad_name_gets_advice(name, advice):
    with pytest.raises(CrossbookError, match=advice):
        Simulator([name])
