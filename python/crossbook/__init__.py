"""Order matching, consolidated order books and VWAP, exact and on a Rust core."""

from importlib import import_module
from typing import TYPE_CHECKING

from crossbook.errors import CrossbookError
from crossbook.matching import (
    BadValueError,
    Closed,
    Cost,
    DepthLevel,
    Fill,
    MatchResult,
    OpenOrder,
    OrderBook,
    QueuePlace,
    Report,
    SelfTrade,
    Side,
    State,
    StateChange,
    Status,
    TimeInForce,
    Uncrossing,
    match_table,
)

if TYPE_CHECKING:
    from crossbook.aggregator.consolidation import ConsolidatedBook
    from crossbook.aggregator.errors import TooSlowError
    from crossbook.aggregator.iterators import books, trades, vwaps
    from crossbook.client import AsyncClient, AsyncShardedClient, Client, ShardedClient
    from crossbook.exchange import Exchange, RefusedError
    from crossbook.vwap import Vwap, VwapValue

__all__ = [
    "AsyncClient",
    "AsyncShardedClient",
    "BadValueError",
    "Client",
    "Closed",
    "ConsolidatedBook",
    "Cost",
    "CrossbookError",
    "DepthLevel",
    "Exchange",
    "Fill",
    "MatchResult",
    "OpenOrder",
    "OrderBook",
    "QueuePlace",
    "RefusedError",
    "Report",
    "SelfTrade",
    "ShardedClient",
    "Side",
    "State",
    "StateChange",
    "Status",
    "TimeInForce",
    "TooSlowError",
    "Uncrossing",
    "Vwap",
    "VwapValue",
    "books",
    "match_table",
    "trades",
    "vwaps",
]

# These load on first use, so that `import crossbook` brings in no server library.
_LAZY = {
    "AsyncClient": "crossbook.client",
    "AsyncShardedClient": "crossbook.client",
    "Client": "crossbook.client",
    "ConsolidatedBook": "crossbook.aggregator.consolidation",
    "Exchange": "crossbook.exchange",
    "RefusedError": "crossbook.exchange",
    "ShardedClient": "crossbook.client",
    "TooSlowError": "crossbook.aggregator.errors",
    "Vwap": "crossbook.vwap",
    "VwapValue": "crossbook.vwap",
    "books": "crossbook.aggregator.iterators",
    "trades": "crossbook.aggregator.iterators",
    "vwaps": "crossbook.aggregator.iterators",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'crossbook' has no attribute {name!r}")
        return getattr(import_module(_LAZY[name]), name)

    def __dir__() -> list[str]:
        return __all__
