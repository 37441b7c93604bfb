"""A market whose callbacks a test fires by hand."""

from crossbook.feeds.market import PLACES, Market, Trade
from crossbook.vwap import MarketVwap, Span

UNIT, SECOND = 10**PLACES, 10**9


def trade(id, price=None, size=1, time_s=None, **extra):
    """By default its price and its time in seconds are its id."""
    time_ns = int((id if time_s is None else time_s) * SECOND)
    return Trade(id, (price or id) * UNIT, size * UNIT, time_ns, True, **extra)


class Driver:
    def __init__(self, window, *, contiguous=True, venue="coinbase", now_s=10**6):
        self.market = Market(venue, "BTC-USD", "BTC/USD", contiguous)
        self.now_s = now_s
        self.vwap = MarketVwap(self.market, Span.parse(window), lambda: self.now_s * SECOND)
        self.values = []
        self.vwap.on_change.append(lambda added: self.values.append(self.vwap.value()))
        self.set_live(True)

    @property
    def ids(self):
        return [entry[0] for entry in self.vwap.window.entries]

    def stream(self, *trades):
        for each in trades:
            self._fire(self.market.on_trade, *(trade(each) if isinstance(each, int) else each))

    def page(self, *trades):
        self._fire(self.market.on_history, [trade(t) if isinstance(t, int) else t for t in trades])

    def heartbeat(self, last_id):
        self._fire(self.market.on_last_trade_id, last_id)

    def set_live(self, live):
        self.market.trades_live = live
        self._fire(self.market.on_trades_live, live)

    def reconnect(self):
        self.set_live(False)
        self.set_live(True)

    def tick(self, now_s):
        self.now_s = now_s
        self.vwap.tick(now_s * SECOND)

    def _fire(self, listeners, *arguments):
        for listener in listeners:
            listener(*arguments)
