# mypy: ignore-errors
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Side(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SIDE_UNSPECIFIED: _ClassVar[Side]
    SIDE_BUY: _ClassVar[Side]
    SIDE_SELL: _ClassVar[Side]

class FeedState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FEED_STATE_UNSPECIFIED: _ClassVar[FeedState]
    FEED_STATE_SYNCING: _ClassVar[FeedState]
    FEED_STATE_LIVE: _ClassVar[FeedState]
    FEED_STATE_STALE: _ClassVar[FeedState]
SIDE_UNSPECIFIED: Side
SIDE_BUY: Side
SIDE_SELL: Side
FEED_STATE_UNSPECIFIED: FeedState
FEED_STATE_SYNCING: FeedState
FEED_STATE_LIVE: FeedState
FEED_STATE_STALE: FeedState

class Feed(_message.Message):
    __slots__ = ("venue", "symbol", "state", "venue_time_ns", "receive_time_ns", "complete")
    VENUE_FIELD_NUMBER: _ClassVar[int]
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    VENUE_TIME_NS_FIELD_NUMBER: _ClassVar[int]
    RECEIVE_TIME_NS_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    venue: str
    symbol: str
    state: FeedState
    venue_time_ns: int
    receive_time_ns: int
    complete: bool
    def __init__(self, venue: _Optional[str] = ..., symbol: _Optional[str] = ..., state: _Optional[_Union[FeedState, str]] = ..., venue_time_ns: _Optional[int] = ..., receive_time_ns: _Optional[int] = ..., complete: _Optional[bool] = ...) -> None: ...

class ListInstrumentsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListInstrumentsResponse(_message.Message):
    __slots__ = ("instruments",)
    INSTRUMENTS_FIELD_NUMBER: _ClassVar[int]
    instruments: _containers.RepeatedCompositeFieldContainer[Instrument]
    def __init__(self, instruments: _Optional[_Iterable[_Union[Instrument, _Mapping]]] = ...) -> None: ...

class Instrument(_message.Message):
    __slots__ = ("name", "base", "quote", "venues")
    NAME_FIELD_NUMBER: _ClassVar[int]
    BASE_FIELD_NUMBER: _ClassVar[int]
    QUOTE_FIELD_NUMBER: _ClassVar[int]
    VENUES_FIELD_NUMBER: _ClassVar[int]
    name: str
    base: str
    quote: str
    venues: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., base: _Optional[str] = ..., quote: _Optional[str] = ..., venues: _Optional[_Iterable[str]] = ...) -> None: ...

class ListFeedsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListFeedsResponse(_message.Message):
    __slots__ = ("instruments",)
    INSTRUMENTS_FIELD_NUMBER: _ClassVar[int]
    instruments: _containers.RepeatedCompositeFieldContainer[InstrumentFeeds]
    def __init__(self, instruments: _Optional[_Iterable[_Union[InstrumentFeeds, _Mapping]]] = ...) -> None: ...

class InstrumentFeeds(_message.Message):
    __slots__ = ("instrument", "feeds")
    INSTRUMENT_FIELD_NUMBER: _ClassVar[int]
    FEEDS_FIELD_NUMBER: _ClassVar[int]
    instrument: str
    feeds: _containers.RepeatedCompositeFieldContainer[Feed]
    def __init__(self, instrument: _Optional[str] = ..., feeds: _Optional[_Iterable[_Union[Feed, _Mapping]]] = ...) -> None: ...

class BookRequest(_message.Message):
    __slots__ = ("instrument", "depth", "venues", "grouping", "max_rate")
    INSTRUMENT_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    VENUES_FIELD_NUMBER: _ClassVar[int]
    GROUPING_FIELD_NUMBER: _ClassVar[int]
    MAX_RATE_FIELD_NUMBER: _ClassVar[int]
    instrument: str
    depth: int
    venues: _containers.RepeatedScalarFieldContainer[str]
    grouping: str
    max_rate: float
    def __init__(self, instrument: _Optional[str] = ..., depth: _Optional[int] = ..., venues: _Optional[_Iterable[str]] = ..., grouping: _Optional[str] = ..., max_rate: _Optional[float] = ...) -> None: ...

class Book(_message.Message):
    __slots__ = ("instrument", "sequence", "time_ns", "bids", "asks", "spread", "crossed", "feeds", "heartbeat")
    INSTRUMENT_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    BIDS_FIELD_NUMBER: _ClassVar[int]
    ASKS_FIELD_NUMBER: _ClassVar[int]
    SPREAD_FIELD_NUMBER: _ClassVar[int]
    CROSSED_FIELD_NUMBER: _ClassVar[int]
    FEEDS_FIELD_NUMBER: _ClassVar[int]
    HEARTBEAT_FIELD_NUMBER: _ClassVar[int]
    instrument: str
    sequence: int
    time_ns: int
    bids: _containers.RepeatedCompositeFieldContainer[Level]
    asks: _containers.RepeatedCompositeFieldContainer[Level]
    spread: str
    crossed: bool
    feeds: _containers.RepeatedCompositeFieldContainer[Feed]
    heartbeat: bool
    def __init__(self, instrument: _Optional[str] = ..., sequence: _Optional[int] = ..., time_ns: _Optional[int] = ..., bids: _Optional[_Iterable[_Union[Level, _Mapping]]] = ..., asks: _Optional[_Iterable[_Union[Level, _Mapping]]] = ..., spread: _Optional[str] = ..., crossed: _Optional[bool] = ..., feeds: _Optional[_Iterable[_Union[Feed, _Mapping]]] = ..., heartbeat: _Optional[bool] = ...) -> None: ...

class Level(_message.Message):
    __slots__ = ("venue", "price", "size")
    VENUE_FIELD_NUMBER: _ClassVar[int]
    PRICE_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    venue: str
    price: str
    size: str
    def __init__(self, venue: _Optional[str] = ..., price: _Optional[str] = ..., size: _Optional[str] = ...) -> None: ...

class QuoteRequest(_message.Message):
    __slots__ = ("instrument", "side", "quantity", "total", "venues", "fees")
    class FeesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    INSTRUMENT_FIELD_NUMBER: _ClassVar[int]
    SIDE_FIELD_NUMBER: _ClassVar[int]
    QUANTITY_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    VENUES_FIELD_NUMBER: _ClassVar[int]
    FEES_FIELD_NUMBER: _ClassVar[int]
    instrument: str
    side: Side
    quantity: str
    total: str
    venues: _containers.RepeatedScalarFieldContainer[str]
    fees: _containers.ScalarMap[str, str]
    def __init__(self, instrument: _Optional[str] = ..., side: _Optional[_Union[Side, str]] = ..., quantity: _Optional[str] = ..., total: _Optional[str] = ..., venues: _Optional[_Iterable[str]] = ..., fees: _Optional[_Mapping[str, str]] = ...) -> None: ...

class QuoteResponse(_message.Message):
    __slots__ = ("instrument", "sequence", "time_ns", "side", "filled", "quantity", "notional", "fee", "total", "average_price", "effective_price", "best_price", "slippage", "slippage_bps", "legs", "warnings")
    INSTRUMENT_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    SIDE_FIELD_NUMBER: _ClassVar[int]
    FILLED_FIELD_NUMBER: _ClassVar[int]
    QUANTITY_FIELD_NUMBER: _ClassVar[int]
    NOTIONAL_FIELD_NUMBER: _ClassVar[int]
    FEE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    AVERAGE_PRICE_FIELD_NUMBER: _ClassVar[int]
    EFFECTIVE_PRICE_FIELD_NUMBER: _ClassVar[int]
    BEST_PRICE_FIELD_NUMBER: _ClassVar[int]
    SLIPPAGE_FIELD_NUMBER: _ClassVar[int]
    SLIPPAGE_BPS_FIELD_NUMBER: _ClassVar[int]
    LEGS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    instrument: str
    sequence: int
    time_ns: int
    side: Side
    filled: bool
    quantity: str
    notional: str
    fee: str
    total: str
    average_price: str
    effective_price: str
    best_price: str
    slippage: str
    slippage_bps: str
    legs: _containers.RepeatedCompositeFieldContainer[QuoteLeg]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, instrument: _Optional[str] = ..., sequence: _Optional[int] = ..., time_ns: _Optional[int] = ..., side: _Optional[_Union[Side, str]] = ..., filled: _Optional[bool] = ..., quantity: _Optional[str] = ..., notional: _Optional[str] = ..., fee: _Optional[str] = ..., total: _Optional[str] = ..., average_price: _Optional[str] = ..., effective_price: _Optional[str] = ..., best_price: _Optional[str] = ..., slippage: _Optional[str] = ..., slippage_bps: _Optional[str] = ..., legs: _Optional[_Iterable[_Union[QuoteLeg, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class QuoteLeg(_message.Message):
    __slots__ = ("venue", "symbol", "quantity", "notional", "fee", "worst_price", "fee_rate", "fee_unset")
    VENUE_FIELD_NUMBER: _ClassVar[int]
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    QUANTITY_FIELD_NUMBER: _ClassVar[int]
    NOTIONAL_FIELD_NUMBER: _ClassVar[int]
    FEE_FIELD_NUMBER: _ClassVar[int]
    WORST_PRICE_FIELD_NUMBER: _ClassVar[int]
    FEE_RATE_FIELD_NUMBER: _ClassVar[int]
    FEE_UNSET_FIELD_NUMBER: _ClassVar[int]
    venue: str
    symbol: str
    quantity: str
    notional: str
    fee: str
    worst_price: str
    fee_rate: str
    fee_unset: bool
    def __init__(self, venue: _Optional[str] = ..., symbol: _Optional[str] = ..., quantity: _Optional[str] = ..., notional: _Optional[str] = ..., fee: _Optional[str] = ..., worst_price: _Optional[str] = ..., fee_rate: _Optional[str] = ..., fee_unset: _Optional[bool] = ...) -> None: ...

class TradesRequest(_message.Message):
    __slots__ = ("instrument", "venues")
    INSTRUMENT_FIELD_NUMBER: _ClassVar[int]
    VENUES_FIELD_NUMBER: _ClassVar[int]
    instrument: str
    venues: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, instrument: _Optional[str] = ..., venues: _Optional[_Iterable[str]] = ...) -> None: ...

class Trades(_message.Message):
    __slots__ = ("instrument", "trades", "heartbeat", "interrupted")
    INSTRUMENT_FIELD_NUMBER: _ClassVar[int]
    TRADES_FIELD_NUMBER: _ClassVar[int]
    HEARTBEAT_FIELD_NUMBER: _ClassVar[int]
    INTERRUPTED_FIELD_NUMBER: _ClassVar[int]
    instrument: str
    trades: _containers.RepeatedCompositeFieldContainer[Trade]
    heartbeat: bool
    interrupted: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, instrument: _Optional[str] = ..., trades: _Optional[_Iterable[_Union[Trade, _Mapping]]] = ..., heartbeat: _Optional[bool] = ..., interrupted: _Optional[_Iterable[str]] = ...) -> None: ...

class Trade(_message.Message):
    __slots__ = ("venue", "symbol", "id", "price", "size", "side", "venue_time_ns", "receive_time_ns", "block")
    VENUE_FIELD_NUMBER: _ClassVar[int]
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    PRICE_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    SIDE_FIELD_NUMBER: _ClassVar[int]
    VENUE_TIME_NS_FIELD_NUMBER: _ClassVar[int]
    RECEIVE_TIME_NS_FIELD_NUMBER: _ClassVar[int]
    BLOCK_FIELD_NUMBER: _ClassVar[int]
    venue: str
    symbol: str
    id: str
    price: str
    size: str
    side: Side
    venue_time_ns: int
    receive_time_ns: int
    block: bool
    def __init__(self, venue: _Optional[str] = ..., symbol: _Optional[str] = ..., id: _Optional[str] = ..., price: _Optional[str] = ..., size: _Optional[str] = ..., side: _Optional[_Union[Side, str]] = ..., venue_time_ns: _Optional[int] = ..., receive_time_ns: _Optional[int] = ..., block: _Optional[bool] = ...) -> None: ...

class VwapRequest(_message.Message):
    __slots__ = ("instrument", "max_rate")
    INSTRUMENT_FIELD_NUMBER: _ClassVar[int]
    MAX_RATE_FIELD_NUMBER: _ClassVar[int]
    instrument: str
    max_rate: float
    def __init__(self, instrument: _Optional[str] = ..., max_rate: _Optional[float] = ...) -> None: ...

class Vwap(_message.Message):
    __slots__ = ("instrument", "window", "time_ns", "overall", "venues", "heartbeat")
    INSTRUMENT_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    OVERALL_FIELD_NUMBER: _ClassVar[int]
    VENUES_FIELD_NUMBER: _ClassVar[int]
    HEARTBEAT_FIELD_NUMBER: _ClassVar[int]
    instrument: str
    window: str
    time_ns: int
    overall: VwapValue
    venues: _containers.RepeatedCompositeFieldContainer[VwapValue]
    heartbeat: bool
    def __init__(self, instrument: _Optional[str] = ..., window: _Optional[str] = ..., time_ns: _Optional[int] = ..., overall: _Optional[_Union[VwapValue, _Mapping]] = ..., venues: _Optional[_Iterable[_Union[VwapValue, _Mapping]]] = ..., heartbeat: _Optional[bool] = ...) -> None: ...

class VwapValue(_message.Message):
    __slots__ = ("venue", "symbol", "vwap", "count", "sum_price_size", "sum_size", "complete")
    VENUE_FIELD_NUMBER: _ClassVar[int]
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    VWAP_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SUM_PRICE_SIZE_FIELD_NUMBER: _ClassVar[int]
    SUM_SIZE_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    venue: str
    symbol: str
    vwap: str
    count: int
    sum_price_size: str
    sum_size: str
    complete: bool
    def __init__(self, venue: _Optional[str] = ..., symbol: _Optional[str] = ..., vwap: _Optional[str] = ..., count: _Optional[int] = ..., sum_price_size: _Optional[str] = ..., sum_size: _Optional[str] = ..., complete: _Optional[bool] = ...) -> None: ...

class CandlesRequest(_message.Message):
    __slots__ = ("instrument", "venues", "interval_s", "max_rate")
    INSTRUMENT_FIELD_NUMBER: _ClassVar[int]
    VENUES_FIELD_NUMBER: _ClassVar[int]
    INTERVAL_S_FIELD_NUMBER: _ClassVar[int]
    MAX_RATE_FIELD_NUMBER: _ClassVar[int]
    instrument: str
    venues: _containers.RepeatedScalarFieldContainer[str]
    interval_s: int
    max_rate: float
    def __init__(self, instrument: _Optional[str] = ..., venues: _Optional[_Iterable[str]] = ..., interval_s: _Optional[int] = ..., max_rate: _Optional[float] = ...) -> None: ...

class Candles(_message.Message):
    __slots__ = ("instrument", "candles", "heartbeat")
    INSTRUMENT_FIELD_NUMBER: _ClassVar[int]
    CANDLES_FIELD_NUMBER: _ClassVar[int]
    HEARTBEAT_FIELD_NUMBER: _ClassVar[int]
    instrument: str
    candles: _containers.RepeatedCompositeFieldContainer[Candle]
    heartbeat: bool
    def __init__(self, instrument: _Optional[str] = ..., candles: _Optional[_Iterable[_Union[Candle, _Mapping]]] = ..., heartbeat: _Optional[bool] = ...) -> None: ...

class Candle(_message.Message):
    __slots__ = ("start_time_ns", "open", "high", "low", "close", "volume", "notional", "count", "closed", "complete")
    START_TIME_NS_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    CLOSE_FIELD_NUMBER: _ClassVar[int]
    VOLUME_FIELD_NUMBER: _ClassVar[int]
    NOTIONAL_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    CLOSED_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    start_time_ns: int
    open: str
    high: str
    low: str
    close: str
    volume: str
    notional: str
    count: int
    closed: bool
    complete: bool
    def __init__(self, start_time_ns: _Optional[int] = ..., open: _Optional[str] = ..., high: _Optional[str] = ..., low: _Optional[str] = ..., close: _Optional[str] = ..., volume: _Optional[str] = ..., notional: _Optional[str] = ..., count: _Optional[int] = ..., closed: _Optional[bool] = ..., complete: _Optional[bool] = ...) -> None: ...
