"""Keeping the ladder on the terminal up to date, and reconnecting when the server goes."""

import asyncio
import contextlib

import grpc
from rich.console import Console
from rich.live import Live

from crossbook.aggregator.watch import ladder
from crossbook.aggregator.watch.remote import Remote
from crossbook.errors import CrossbookError
from crossbook.rpc.client import Endpoint
from crossbook.rpc.generated import market_data_pb2 as v1
from crossbook.runtime.backoff import Backoff
from crossbook.runtime.service import background

FRAMES_PER_S = 10


class Screen:
    """The latest of what the server has sent, drawn a few times a second."""

    def __init__(self, endpoint: Endpoint, request: v1.BookRequest) -> None:
        self._endpoint, self._request = endpoint, request
        self._request.max_rate = request.max_rate or FRAMES_PER_S
        self._book: v1.Book | None = None
        self._vwap: v1.Vwap | None = None
        self._problem = ""
        self._backoff = Backoff(0.25, 4)

    async def run(self) -> None:
        """Draw until cancelled. Only a failure before the first book is raised."""
        async with background(self._draw()):
            while True:
                try:
                    await self._follow()
                except CrossbookError as error:
                    if self._book is None:
                        raise
                    self._problem, self._vwap = f"reconnecting; {error}", None
                await asyncio.sleep(self._backoff.next_s())

    async def _follow(self) -> None:
        async with self._endpoint.channel() as channel:
            remote = Remote(self._endpoint, channel)
            async with background(self._follow_vwap(remote)):
                async for book in remote.books(self._request):
                    self._book, self._problem = book, ""
                    self._backoff.reset()

    async def _follow_vwap(self, remote: Remote) -> None:
        request = v1.VwapRequest(instrument=self._request.instrument, max_rate=FRAMES_PER_S)
        # A classic server has no VWAP, and any other failure also ends the stream of books.
        with contextlib.suppress(grpc.aio.AioRpcError):
            async for vwap in remote.vwaps(request):
                self._vwap = vwap

    async def _draw(self) -> None:
        console, drawn = Console(), None
        with Live(console=console, screen=True, auto_refresh=False) as live:
            while True:
                book, vwap, problem, size = self._book, self._vwap, self._problem, console.size
                if book is not None and drawn != (drawn := (book, vwap, problem, size)):
                    live.update(ladder.draw(book, vwap, problem, *size), refresh=True)
                await asyncio.sleep(1 / FRAMES_PER_S)
