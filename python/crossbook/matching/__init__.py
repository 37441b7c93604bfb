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

__all__ = [
    "Closed",
    "Cost",
    "DepthLevel",
    "Fill",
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
]
