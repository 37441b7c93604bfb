"""One order book with price-time priority, driven an order, a table or a file at a time."""

from crossbook._core.matching import (
    Closed,
    Cost,
    DepthLevel,
    Fill,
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
)
from crossbook.matching.tables import BadValueError, MatchResult, match_table

__all__ = [
    "BadValueError",
    "Closed",
    "Cost",
    "DepthLevel",
    "Fill",
    "MatchResult",
    "OpenOrder",
    "OrderBook",
    "QueuePlace",
    "Report",
    "SelfTrade",
    "Side",
    "State",
    "StateChange",
    "Status",
    "TimeInForce",
    "Uncrossing",
    "match_table",
]
