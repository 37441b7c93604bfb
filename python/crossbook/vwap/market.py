"""One market's VWAP: its stream and its REST history joined by trade id."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from crossbook.feeds.market import PLACES, RENUMBERED_AFTER_NS, Market, Trade
from crossbook.vwap.coverage import Coverage, Run
from crossbook.vwap.source import VwapSource
from crossbook.vwap.span import Span
from crossbook.vwap.window import Entry, Window

log = logging.getLogger(__name__)


class Gap(NamedTuple):
    """Missing trades. The last two fields only tell one gap from another."""

    before_id: int | None
    """The id to page back from, or None if the venue's latest trades must be looked at."""
    known_from_id: int | None
    connected_ns: int


class MarketVwap(VwapSource):
    """Listens to `market` from now on, and knows what it has missed. It does no I/O."""

    def __init__(self, market: Market, span: Span, now_ns: Callable[[], int]) -> None:
        super().__init__(span, market.instrument, market.venue, market.symbol)
        self.market = market
        self.coverage = Coverage()
        self._now_ns = now_ns
        self._ids_jump = not market.contiguous_ids
        self._announced_id = self._paged_id = -1
        self._newest_ns = 0
        self._begin_connection()
        market.on_trade.append(self._on_trade)
        market.on_history.append(self._on_history)
        market.on_last_trade_id.append(self._on_last_trade_id)
        market.on_trades_live.append(self._on_trades_live)

    def restore(self, entries: Sequence[Entry], runs: Iterable[Run]) -> None:
        """Take in a window that was saved earlier."""
        self.window.advance(self._now_ns())
        added = self.window.add_all(entries)
        self._cover(*runs)
        self._newest_ns = max([self._newest_ns, *(entry[1] for entry in added)])
        self._settle(added)

    @property
    def complete(self) -> bool:
        """Whether the window is known to hold every trade that belongs in it."""
        return self.knows_since(self.window.cutoff_ns) and not self.window.overflowed

    def knows_since(self, time_ns: int) -> bool:
        """Whether no trade after `time_ns` is missing, as far back as the window has room."""
        if not self.market.trades_live or self._announced_id > self._last_id:
            return False
        if not self._current:
            # Silence on a working stream says that there were no trades.
            return self._connected_ns <= time_ns
        newest = self.coverage.runs[-1]
        if self.window.at_capacity and newest.first_id <= self.window.entries[0][0]:
            return True
        return newest.since_ns <= time_ns

    def gap(self) -> Gap | None:
        """The newest trades that the window lacks, if the stream is up and it lacks any."""
        if not self.market.trades_live or self.knows_since(self.window.cutoff_ns):
            return None
        known_from = self.coverage.runs[-1].first_id if self.coverage.runs else None
        before_id: int | None
        if self._announced_id > self._last_id:
            before_id = self._announced_id + 1
        elif known_from is None or not self._current:
            before_id = None
        elif self._ids_jump:
            # Only a page that overlaps the known trades shows that the two meet.
            before_id = known_from + 1 if known_from <= self._paged_id else None
        else:
            before_id = known_from
        return Gap(before_id, known_from, self._connected_ns)

    def _begin_connection(self) -> None:
        self._connected_ns = self._now_ns()
        self._current = False
        """Whether anything since connecting has shown which trade is the latest."""
        self._stream_id: int | None = None
        """The id of a recent trade on this connection."""
        self._streaming: Run | None = None
        """The newest run, if the stream's next trade would extend it."""

    def _on_trade(
        self, id: int, price: int, size: int, time_ns: int, bought: bool, fills: int, block: bool
    ) -> None:
        """The quick path, for the trade that comes next in order."""
        run = self._streaming
        if (
            run is None
            or (id - fills != run.last_id and not (self._ids_jump and id > run.last_id))
            or block
            or not size
        ):
            return self._on_unusual_trade(Trade(id, price, size, time_ns, bought, fills, block))
        run.last_id = id
        self._newest_ns = time_ns
        entry = (id, time_ns, price * size, size)
        if self.window.append(entry):
            for listener in self.on_change:
                listener((entry,))
            if not self._was_complete:
                self._was_complete = self.complete

    def _on_unusual_trade(self, trade: Trade) -> None:
        if self._is_renumbered(trade):
            log.warning(
                "%s has restarted its trade ids, so its window starts again", self.market.name
            )
            self.window, self.coverage = Window(self.window.span, PLACES), Coverage()
            self._announced_id = self._paged_id = -1
            self._begin_connection()
        added = self._admit([trade])
        run = Run(trade.id - trade.fills + 1, trade.id, trade.time_ns)
        # Where ids jump a loss cannot be seen, so the connection vouches for all since it opened.
        if self._ids_jump and self._stream_id is None:
            run.since_ns = min(run.since_ns, self._connected_ns)
        elif self._ids_jump and self._stream_id is not None:
            run.first_id, run.last_id = sorted((self._stream_id, trade.id))
        self._stream_id = max(trade.id, self._stream_id or 0)
        self._current = True
        self._cover(run)
        self._settle(added)

    def _is_renumbered(self, trade: Trade) -> bool:
        """Whether an old id has come with a new time, and is not a trade that is held already."""
        if (
            trade.id > self._last_id
            or not 0 < self._newest_ns < trade.time_ns - RENUMBERED_AFTER_NS
        ):
            return False
        amounts = trade.price * trade.size, trade.size
        return all(entry[2:] != amounts for entry in self.window.between(trade.id, trade.id))

    def _on_history(self, page: list[Trade]) -> None:
        if not page:
            return
        self._current |= page[-1].id >= self._last_id
        self._paged_id = max(self._paged_id, page[-1].id)
        added = self._admit(page)
        self._cover(Run(page[0].id - page[0].fills + 1, page[-1].id, page[0].time_ns))
        self._settle(added)

    def _on_last_trade_id(self, trade_id: int) -> None:
        self._announced_id = trade_id
        self._current |= trade_id == self._last_id >= 0
        self._settle(())

    def _on_trades_live(self, live: bool) -> None:
        self._begin_connection()
        self._settle(())

    def _admit(self, trades: list[Trade]) -> list[Entry]:
        if trades[-1].id > self._last_id:
            self._newest_ns = max(self._newest_ns, trades[-1].time_ns)
        return self.window.add_all([*filter(None, map(self._uncounted, trades))])

    def _uncounted(self, trade: Trade) -> Entry | None:
        """Whatever part of a trade should count and, as far as ids tell, has not yet."""
        key, size, first_id = trade.id, trade.size, trade.id - trade.fills + 1
        if not self._ids_jump:
            # A venue can merge fills at one price on its stream, and list them singly over REST.
            key = self.coverage.missing_at_or_below(trade.id)
            if trade.fills > 1:
                size -= sum(entry[3] for entry in self.window.between(first_id, trade.id))
        if key < first_id or size <= 0 or trade.block:
            return None
        return key, trade.time_ns, trade.price * size, size

    def _cover(self, *runs: Run) -> None:
        """Account for `runs`, and see if the stream's next trade can take the quick path."""
        for run in runs:
            self.coverage.add(run)
        self._streaming = None
        if self._stream_id is not None:
            newest = self.coverage.runs[-1]
            # A restored window can hold trades that no run vouches for.
            if newest.first_id <= self._stream_id and self.window.ends_before(newest.last_id + 1):
                self._streaming = newest

    @property
    def _last_id(self) -> int:
        return self.coverage.runs[-1].last_id if self.coverage.runs else -1
