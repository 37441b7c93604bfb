"""Writing a capture."""

import asyncio
import functools
import gzip
import json
import logging
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from crossbook.feeds.errors import FeedError

log = logging.getLogger(__name__)

_FLUSH_S = 0.5
_WAITING_BYTES_MAX = 1 << 28
_COMPRESSION = 2
_quoted = json.encoder.encode_basestring


class Recorder:
    """Appends records, and syncs them twice a second.

    Each flush is a whole gzip member, so a file whose writer was killed is valid up to the last.
    """

    def __init__(
        self, path: Path, *, rotate_bytes: int | None = None, rotate_s: float | None = None
    ) -> None:
        self.on_rotate: list[Callable[[], object]] = []
        """Called as a new file begins, to write whatever lets it be replayed by itself."""
        self._path = path
        self._rotate_bytes, self._rotate_s = rotate_bytes, rotate_s
        self._lines: list[str] = []
        self._waiting_bytes = self._parts = 0

    def write(
        self,
        t: int,
        venue: str,
        kind: str,
        url: str,
        data: bytes,
        connection: int = 0,
        status: int | None = None,
    ) -> None:
        """Add a record."""
        self._waiting_bytes += len(data)
        if self._waiting_bytes > _WAITING_BYTES_MAX:
            raise FeedError(f"the disk of {self._path} cannot keep up; record fewer markets")
        head = _head(venue, kind, url, connection, status)
        self._lines.append(f'{{"t":{t},{head}{_quoted(data.decode(errors="replace"))}}}\n')

    async def run(self) -> None:
        """Write until cancelled, and then write what is left."""
        try:
            while True:
                with self._create() as file:
                    await self._fill(file)
        except OSError as error:
            raise FeedError(
                f"cannot write {error.filename or self._path}: {error.strerror}"
            ) from error

    def _create(self) -> BinaryIO:
        path = self._path
        self._parts += 1
        if self._rotate_bytes or self._rotate_s:
            stem, dot, suffixes = path.name.partition(".")
            path = path.with_name(f"{stem}-{self._parts:05}{dot}{suffixes}")
        try:
            file = path.open("xb")
        except FileExistsError:
            raise FeedError(f"{path} exists; move it, or choose another --out") from None
        log.info("recording to %s", path)
        return file

    async def _fill(self, file: BinaryIO) -> None:
        deadline = time.monotonic() + (self._rotate_s or float("inf"))
        flushing: asyncio.Future[None] | None = None
        is_full = False
        try:
            while not is_full:
                await asyncio.sleep(_FLUSH_S)
                lines = self._take()
                is_full = time.monotonic() >= deadline or file.tell() >= (
                    self._rotate_bytes or 1 << 63
                )
                for tell in self.on_rotate if is_full else ():
                    tell()
                flushing = asyncio.create_task(asyncio.to_thread(self._flush, file, lines))
                await asyncio.shield(flushing)
        except asyncio.CancelledError:
            if flushing:
                await flushing
            self._flush(file, self._take())
            raise

    def _take(self) -> list[str]:
        lines, self._lines, self._waiting_bytes = self._lines, [], 0
        return lines

    def _flush(self, file: BinaryIO, lines: list[str]) -> None:
        if lines:
            text = "".join(lines).encode()
            file.write(text if self._path.suffix == ".jsonl" else gzip.compress(text, _COMPRESSION))
            file.flush()
            os.fsync(file.fileno())


@functools.lru_cache(maxsize=1024)
def _head(venue: str, kind: str, url: str, connection: int, status: int | None) -> str:
    fields = {"venue": venue, "kind": kind, "url": url, "connection": connection, "status": status}
    stated = {name: value for name, value in fields.items() if value}
    return json.dumps(stated, separators=(",", ":"))[1:-1] + ',"data":'
