"""The aggregator's values as crossbook.v1 messages. The core makes the books' own."""

import functools
from collections.abc import Iterable

from crossbook.aggregator.candles import Candle
from crossbook.aggregator.instrument import Instrument
from crossbook.aggregator.numbers import text
from crossbook.aggregator.quote import Leg, Quote
from crossbook.aggregator.trades import BATCH_MAX, Trade
from crossbook.rpc.generated import market_data_pb2 as v1
from crossbook.vwap import VwapValue

SIDES = {"buy": v1.SIDE_BUY, "sell": v1.SIDE_SELL}


def describe(instrument: Instrument) -> v1.Instrument:
    """An instrument's names."""
    base, _, quote_asset = instrument.name.partition("/")
    return v1.Instrument(
        name=instrument.name, base=base, quote=quote_asset, venues=instrument.venues
    )


def quote(instrument: Instrument, side: v1.Side, quoted: Quote) -> v1.QuoteResponse:
    """A quote that has just been made."""
    return v1.QuoteResponse(
        instrument=instrument.name,
        sequence=instrument.sequence,
        time_ns=instrument.now_ns(),
        side=side,
        filled=quoted.filled,
        quantity=text(quoted.quantity),
        notional=text(quoted.notional),
        fee=text(quoted.fee),
        total=text(quoted.total),
        average_price=text(quoted.average_price),
        effective_price=text(quoted.effective_price),
        best_price=text(quoted.best_price),
        slippage=text(quoted.slippage),
        slippage_bps=text(quoted.slippage_bps),
        legs=map(_leg, quoted.legs),
        warnings=quoted.warnings,
    )


def _leg(leg: Leg) -> v1.QuoteLeg:
    return v1.QuoteLeg(
        venue=leg.venue,
        symbol=leg.symbol,
        quantity=text(leg.quantity),
        notional=text(leg.notional),
        fee=text(leg.fee),
        worst_price=text(leg.worst_price),
        fee_rate=text(leg.fee_rate),
        fee_unset=leg.fee_unset,
    )


def trades(
    instrument: str, batch: Iterable[Trade], interrupted: list[str], *, heartbeat: bool
) -> bytes:
    """A serialised `Trades`. Messages written end to end are one, with all their trades."""
    head = v1.Trades(instrument=instrument, heartbeat=heartbeat, interrupted=interrupted)
    return head.SerializeToString() + b"".join(map(_trade, batch))


@functools.lru_cache(BATCH_MAX)  # Every client is sent the same trades.
def _trade(trade: Trade) -> bytes:
    message = v1.Trade(
        venue=trade.venue,
        symbol=trade.symbol,
        id=str(trade.id),
        price=text(trade.price),
        size=text(trade.size),
        side=SIDES[trade.side],
        venue_time_ns=trade.venue_time_ns,
        receive_time_ns=trade.receive_time_ns,
        block=trade.block,
    )
    return v1.Trades(trades=[message]).SerializeToString()


def vwap(instrument: Instrument, *, heartbeat: bool = False) -> v1.Vwap:
    """An instrument's VWAP now, across venues and on each."""
    overall = instrument.vwap.value()
    return v1.Vwap(
        instrument=instrument.name,
        window=overall.window,
        time_ns=instrument.now_ns(),
        overall=_vwap_value(overall),
        venues=[_vwap_value(part.value()) for part in instrument.vwap.parts],
        heartbeat=heartbeat,
    )


def _vwap_value(value: VwapValue) -> v1.VwapValue:
    return v1.VwapValue(
        venue=value.venue,
        symbol=value.symbol,
        vwap=text(value.vwap),
        count=value.count,
        sum_price_size=text(value.sum_price_size),
        sum_size=text(value.sum_size),
        complete=value.complete,
    )


def candles(instrument: str, changed: Iterable[Candle], *, heartbeat: bool = False) -> v1.Candles:
    """Some candles as they are now."""
    return v1.Candles(instrument=instrument, candles=map(_candle, changed), heartbeat=heartbeat)


def _candle(candle: Candle) -> v1.Candle:
    return v1.Candle(
        start_time_ns=candle.start_time_ns,
        open=text(candle.first.price),
        high=text(candle.high),
        low=text(candle.low),
        close=text(candle.last.price),
        volume=text(candle.volume),
        notional=text(candle.notional),
        count=candle.count,
        closed=candle.closed,
        complete=candle.complete,
    )
