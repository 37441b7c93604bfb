"""One instrument's VWAP across venues."""

from collections.abc import Iterable, Sequence
from functools import partial

from crossbook.vwap.market import MarketVwap
from crossbook.vwap.source import VwapSource
from crossbook.vwap.span import Span
from crossbook.vwap.window import Entry


class CombinedVwap(VwapSource):
    """The newest trades of all its parts, ordered by venue time, then market, then id."""

    def __init__(self, instrument: str, span: Span, parts: Iterable[MarketVwap] = ()) -> None:
        super().__init__(span, instrument)
        self.parts: list[MarketVwap] = []
        for part in parts:
            self.include(part)

    def include(self, part: MarketVwap) -> None:
        """Follow one more market, whose window has the same span."""
        assert part.window.span == self.window.span
        self.parts.append(part)
        part.on_change.append(partial(self._take, part))
        self._take(part, [*part.window.entries])

    @property
    def complete(self) -> bool:
        """Whether every venue's trades are known for as far back as this window reaches."""
        window = self.window
        if window.span.duration_ns:
            start_ns = window.cutoff_ns
        elif window.at_capacity:
            start_ns = window.entries[0][1] - 1
        else:
            return False
        return not window.overflowed and all(part.knows_since(start_ns) for part in self.parts)

    def _take(self, part: MarketVwap, added: Sequence[Entry]) -> None:
        name = part.market.name
        entries = [((ns, name, id), ns, notional, size) for id, ns, notional, size in added]
        self._settle(self.window.add_all(entries))
