"""What a live VWAP offers, whether it is one venue's or several venues'."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from crossbook.feeds.market import PLACES
from crossbook.vwap.span import Span
from crossbook.vwap.window import Entry, Window


@dataclass(frozen=True)
class VwapValue:
    """A window at one moment."""

    instrument: str
    venue: str | None
    """None for a window across venues."""
    symbol: str | None
    window: str
    vwap: Decimal | None
    """To 28 significant digits. None if the window is empty."""
    count: int
    sum_price_size: Decimal
    sum_size: Decimal
    time_ns: int | None
    """The venue's time of the newest trade."""
    complete: bool
    """Whether the window is known to hold every trade that belongs in it."""

    def as_json(self) -> dict[str, object]:
        """The fields, with decimals as plain strings."""
        return {
            name: f"{value:f}" if isinstance(value, Decimal) else value
            for name, value in vars(self).items()
        }


class VwapSource(ABC):
    """A window that follows live trades."""

    def __init__(
        self, span: Span, instrument: str, venue: str | None = None, symbol: str | None = None
    ) -> None:
        self.instrument, self.venue, self.symbol = instrument, venue, symbol
        self.window = Window(span, PLACES)
        self.on_change: list[Callable[[Sequence[Entry]], object]] = []
        """Called when the value or its completeness changes, with any trades that came in."""
        self._was_complete = False

    @property
    @abstractmethod
    def complete(self) -> bool:
        """Whether the window is known to hold every trade that belongs in it."""

    def tick(self, now_ns: int) -> None:
        """Let time pass. Call it a few times a second."""
        self._settle((), expired=self.window.advance(now_ns))

    def value(self) -> VwapValue:
        """The window now."""
        window = self.window
        return VwapValue(
            self.instrument,
            self.venue,
            self.symbol,
            str(window.span),
            window.vwap(),
            len(window.entries),
            window.sum_price_size,
            window.sum_size,
            window.entries[-1][1] if window.entries else None,
            self.complete,
        )

    def _settle(self, added: Sequence[Entry], *, expired: bool = False) -> None:
        """Tell the listeners, if anything has changed."""
        complete = self.complete
        if added or expired or complete != self._was_complete:
            self._was_complete = complete
            for listener in self.on_change:
                listener(added)
