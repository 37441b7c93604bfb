"""VWAP values as lines on standard output."""

import asyncio
import contextlib
import json
import sys
from collections.abc import AsyncIterator, Sequence
from functools import partial

from crossbook.runtime.service import background
from crossbook.vwap.source import VwapSource
from crossbook.vwap.window import Entry

DEFAULT_VENUE = "coinbase"


class Printer:
    """Writes once for each turn of the event loop, so a burst of trades is one system call."""

    def __init__(self, *, as_json: bool) -> None:
        self._as_json = as_json
        self._lines: list[str] = []
        self._wake = asyncio.Event()
        self._counts: dict[str, int] = {}

    def follow(self, source: VwapSource) -> None:
        """Print a source's values from now on."""
        if self._as_json:
            source.on_change.append(partial(self._json, source))
        else:
            name = f"{source.venue}:{source.symbol}" if source.venue else f"all:{source.instrument}"
            label = name.removeprefix(f"{DEFAULT_VENUE}:")
            source.on_change.append(partial(self._text, source, label))

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Write for as long as the block runs, and then what is left."""
        try:
            async with background(self._run()):
                yield
        finally:
            self._flush()

    def _json(self, source: VwapSource, added: Sequence[Entry]) -> None:
        self._lines.append(json.dumps(source.value().as_json()) + "\n")
        self._wake.set()

    def _text(self, source: VwapSource, label: str, added: Sequence[Entry]) -> None:
        count = len(source.window.entries)
        if not added and count == self._counts.get(label, 0):
            return  # Only the completeness has changed, and the next line will show that.
        self._counts[label] = count
        vwap = source.window.vwap()
        value = "no trades" if vwap is None else f"{vwap:f}"
        self._lines.append(f"VWAP[{label}]: {value}{'' if source.complete else ' (incomplete)'}\n")
        self._wake.set()

    async def _run(self) -> None:
        while await self._wake.wait():
            self._flush()

    def _flush(self) -> None:
        self._wake.clear()
        text = "".join(self._lines)
        self._lines.clear()
        sys.stdout.write(text)
        sys.stdout.flush()
