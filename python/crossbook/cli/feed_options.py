"""The options that `aggregate`, `vwap` and `record` share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crossbook.cli.options import option

if TYPE_CHECKING:
    from crossbook.feeds.settings import FeedSettings


class FeedErrorPolicy(StrEnum):
    """What to do when a venue fails."""

    RECONNECT = "reconnect"
    EXIT = "exit"


WsUrls = Annotated[
    list[str] | None,
    option("--ws-url", "Replace a venue's WebSocket scheme, host and port.", metavar="VENUE=URL"),
]
RestUrls = Annotated[
    list[str] | None,
    option("--rest-url", "Replace a venue's REST scheme, host and port.", metavar="VENUE=URL"),
]
EngineToken = Annotated[
    str | None, option("--engine-token", "Token of the engine that is the venue crossbook.")
]
FeedDepth = Annotated[
    int, option("--feed-depth", "Levels a side to subscribe to, where offered.", min=1, max=5000)
]
PingIntervalMs = Annotated[
    int, option("--ping-interval-ms", "Time between pings to a venue.", min=1, max=20_000)
]
OnFeedError = Annotated[
    FeedErrorPolicy,
    option("--on-feed-error", "When a venue fails: reconnect, or exit 1.", case_sensitive=False),
]
Replay = Annotated[
    Path | None, option("--replay", "Play this capture in place of live venues.", metavar="FILE")
]
Speed = Annotated[
    float, option("--speed", "Pace of --replay: 1 is real time, 0 is flat out.", min=0)
]


def connection_settings(
    ws_url: WsUrls = None,
    rest_url: RestUrls = None,
    engine_token: EngineToken = None,
    ping_interval_ms: PingIntervalMs = 5000,
    on_feed_error: OnFeedError = FeedErrorPolicy.RECONNECT,
) -> FeedSettings:
    """How to reach the venues. A command takes these options through `grouped`."""
    from crossbook.feeds.settings import FeedSettings

    return FeedSettings(
        ws_urls=_by_venue("--ws-url", ws_url),
        rest_urls=_by_venue("--rest-url", rest_url),
        exit_on_error=on_feed_error is FeedErrorPolicy.EXIT,
        ping_interval_s=ping_interval_ms / 1000,
        engine_token=engine_token,
    )


def _by_venue(flag: str, pairs: list[str] | None) -> dict[str, str]:
    urls = {}
    for pair in pairs or []:
        venue, _, url = pair.partition("=")
        if not url:
            raise typer.BadParameter("write it as VENUE=URL", param_hint=flag)
        urls[venue.strip().lower()] = url.strip()
    return urls
