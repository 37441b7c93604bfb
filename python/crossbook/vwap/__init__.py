"""Volume-weighted average prices over sliding windows, from exact running sums."""

from crossbook.vwap.combined import CombinedVwap
from crossbook.vwap.market import MarketVwap
from crossbook.vwap.source import VwapSource, VwapValue
from crossbook.vwap.span import Span
from crossbook.vwap.standalone import Vwap

__all__ = ["CombinedVwap", "MarketVwap", "Span", "Vwap", "VwapSource", "VwapValue"]
