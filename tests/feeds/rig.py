"""Feeds on simulated venues, with an auditor of every book that is shown as live."""

import asyncio
import contextlib
from decimal import Decimal

from crossbook.feeds.live.feeds import LiveFeeds
from crossbook.feeds.settings import FeedSettings
from crossbook.runtime.service import background
from crossbook.simulation import Simulator
from tests.support.waiting import PATIENCE_S, eventually

VENUES = ["binance", "bitstamp", "bybit", "coinbase", "kraken", "okx"]
DEPTH = 10


def settings_for(simulator, **others):
    return FeedSettings(ws_urls=simulator.ws_urls, rest_urls=simulator.rest_urls, **others)


def shown(market):
    return tuple(
        tuple((Decimal(price), Decimal(size)) for price, size in side)
        for side in market.book.top(DEPTH)
    )


class Audit:
    """What one market's listeners were told, beside what its venue really had."""

    def __init__(self, market, truth):
        self.market, self.truth = market, truth
        self.states, self.reasons, self.trades, self.wrong = [], [], [], []
        self._true_books = {self._true_book()}
        truth.listeners.insert(0, lambda trades: self._true_books.add(self._true_book()))
        market.on_book.append(self._on_book)
        market.on_trade.append(lambda *trade: self.trades.append(trade))

    def _true_book(self):
        return tuple(self.truth.bids(DEPTH)), tuple(self.truth.asks(DEPTH))

    def _on_book(self):
        book = self.market.book
        if book.state != "syncing" and self.states[-1:] != [book.state]:
            self.states.append(book.state)
            self.reasons += [book.reason] if book.reason else []
        if book.state == "live" and shown(self.market) not in self._true_books:
            self.wrong.append(shown(self.market))

    def is_current(self):
        return self.market.book.state == "live" and shown(self.market) == self._true_book()


class Rig:
    def __init__(self, simulator, feeds):
        self.simulator, self.feeds = simulator, feeds
        self.audits = [
            Audit(market, simulator[market.venue].market(market.instrument))
            for market in feeds.markets
        ]

    async def step_until(self, condition):
        async with asyncio.timeout(PATIENCE_S):
            while not condition():
                self.simulator.step()
                await asyncio.sleep(0.02)

    async def settle(self):
        """Wait until every book is live and equals its venue's."""
        await self.step_until(lambda: all(at.market.book.state == "live" for at in self.audits))
        await eventually(lambda: all(audit.is_current() for audit in self.audits))


@contextlib.asynccontextmanager
async def running(*names, prepare=lambda simulator: None, levels=30, recorder=None, **settings):
    """Run feeds until the block ends, and then check that no wrong book was ever live."""
    async with Simulator(names, levels=levels, history=20, heartbeat_s=0.1) as simulator:
        prepare(simulator)
        feeds = await LiveFeeds.open(names, settings_for(simulator, **settings), recorder=recorder)
        rig = Rig(simulator, feeds)
        async with background(feeds.run()):
            yield rig
    assert not any(audit.wrong for audit in rig.audits)
