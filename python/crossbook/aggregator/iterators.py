"""Books, trades and VWAP in a `for` or `async for` loop, live or replayed, with no server."""

from collections.abc import Mapping
from datetime import timedelta
from os import PathLike
from typing import TypedDict, Unpack

from crossbook.aggregator.book import Book
from crossbook.aggregator.consolidation import DEPTH_DEFAULT
from crossbook.aggregator.instrument import BookTopic, Instrument
from crossbook.aggregator.numbers import Number
from crossbook.aggregator.service import AggregatorSettings
from crossbook.aggregator.trades import Trade
from crossbook.aggregator.updates import Emit, Updates
from crossbook.rpc.generated import market_data_pb2 as v1
from crossbook.vwap import Span, VwapValue


class Source(TypedDict, total=False):
    """Where the data comes from."""

    replay: str | PathLike[str]
    """A capture to play in place of the venues. With no names, all its markets are taken."""
    speed: float
    """The replay's pace: 1 is real time. By default it goes flat out."""
    aliases: Mapping[str, str]
    """Assets to treat as others, such as `{"USDT": "USD"}`."""
    ws_urls: Mapping[str, str]
    """By venue, a scheme, host and port to use in place of its own."""
    rest_urls: Mapping[str, str]
    feed_depth: int
    engine_token: str
    exit_on_error: bool


def books(
    *names: str,
    depth: int = DEPTH_DEFAULT,
    grouping: Number | None = None,
    **source: Unpack[Source],
) -> Updates[Book]:
    """The consolidated book of each instrument among `VENUE:SYMBOL` names, whenever it changes.

    A replay gives every change. Live, a slow loop skips to each instrument's newest book.
    """

    def follow(instrument: Instrument, emit: Emit[Book]) -> None:
        topic = BookTopic(instrument, depth, (), grouping)

        def changed() -> None:
            if topic.refresh():
                emit(Book(v1.Book.FromString(topic.message())))

        instrument.on_book.append(changed)

    settings = AggregatorSettings(depth=depth, trades=False, aliases=source.pop("aliases", {}))
    return Updates(names, source, settings, follow, key=lambda book: book.instrument)


def trades(*names: str, **source: Unpack[Source]) -> Updates[Trade]:
    """Each trade of the `VENUE:SYMBOL` names, once. Live, a loop far behind gets TooSlowError."""

    def follow(instrument: Instrument, emit: Emit[Trade]) -> None:
        instrument.tape.on_trade.append(emit)

    settings = AggregatorSettings(books=False, vwap=False, aliases=source.pop("aliases", {}))
    return Updates(names, source, settings, follow, key=None)


def vwaps(
    *names: str,
    window: int | str | timedelta = 200,
    per_venue: bool = False,
    **source: Unpack[Source],
) -> Updates[VwapValue]:
    """Each instrument's VWAP across venues, or each venue's own, whenever it changes.

    `window` is a number of trades or a time such as `"5m"`. Live, a slow loop skips to the newest.
    """

    def follow(instrument: Instrument, emit: Emit[VwapValue]) -> None:
        instrument.on_vwap.append(
            lambda vwap: emit(vwap.value()) if (vwap.venue is not None) == per_venue else None
        )

    aliases = source.pop("aliases", {})
    settings = AggregatorSettings(books=False, window=Span.parse(window), aliases=aliases)
    return Updates(names, source, settings, follow, lambda v: (v.instrument, v.venue, v.symbol))
