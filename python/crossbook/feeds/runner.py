"""Opening feeds, live or from a capture."""

from collections.abc import Iterable

from crossbook.feeds.settings import FeedSettings
from crossbook.feeds.source import Feeds


async def open_feeds(
    names: Iterable[str], settings: FeedSettings, *, books: bool = True, trades: bool = True
) -> Feeds:
    """The feeds of these `VENUE:SYMBOL` names, checked but not yet running.

    A replay with no names takes every market in its capture.
    """
    # A replay has no use for the network libraries, which are slow to import.
    if settings.replay:
        from crossbook.feeds.replay import Replay

        return Replay(settings.replay, names, speed=settings.speed)
    from crossbook.feeds.live.feeds import LiveFeeds

    return await LiveFeeds.open(names, settings, books=books, trades=trades)
