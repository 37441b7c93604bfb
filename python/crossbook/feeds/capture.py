"""Reading a capture: JSON lines, gzipped or not."""

import codecs
import contextlib
import gzip
import io
import json
import logging
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

from crossbook._core.feeds import parse_records
from crossbook.feeds.errors import FeedError
from crossbook.feeds.venues.base import Channels, Listing

log = logging.getLogger(__name__)

VERSION = 1
"""Of the records that crossbook adds to the plain format."""
STOPPED = b"stopped"
"""The data of the `close` record that ends a recording, as against a connection that was lost."""
_CHUNK_BYTES = 1 << 18
_LINE_BYTES_MAX = 1 << 27

type Row = tuple[int, str, str, str, bytes, int, int | None]


class Record(NamedTuple):
    """A line of a capture."""

    t: int
    venue: str
    kind: str
    url: str
    data: bytes
    connection: int = 0
    status: int | None = None


def read(path: Path) -> Iterator[Record]:
    """Each record, in order."""
    for batch in read_batches(path):
        yield from map(Record._make, batch)


def read_batches(path: Path) -> Iterator[list[Row]]:
    """The records as plain tuples, some hundreds at a time. An end that was cut off is dropped."""
    count = 0
    try:
        with path.open("rb") as file:
            source = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            for lines in _whole_lines(source):
                batch: list[Row] = []
                try:
                    parse_records(lines.removeprefix(codecs.BOM_UTF8), batch)
                except ValueError as error:
                    if not lines.endswith(b"\n") and count:
                        raise EOFError from error
                    raise FeedError(
                        f"{path}: record {count + len(batch) + 1} is not valid ({error});"
                        " a capture has JSON lines with t, venue, kind, url and data"
                    ) from error
                count += len(batch)
                yield batch
    except EOFError:
        log.warning("%s is cut short; its %d whole records are used", path, count)
    except (OSError, zlib.error) as error:
        raise FeedError(
            f"cannot read {path}: {getattr(error, 'strerror', None) or error}"
        ) from error
    if not count:
        raise FeedError(f"{path} has no records; make a capture with crossbook record")


def _whole_lines(source: io.BufferedIOBase) -> Iterator[bytes]:
    partial = bytearray()
    while chunk := source.read1(_CHUNK_BYTES):
        if end := chunk.rfind(b"\n") + 1:
            yield b"".join((partial, memoryview(chunk)[:end]))
            partial.clear()
        partial += memoryview(chunk)[end:]
        if len(partial) > _LINE_BYTES_MAX:
            raise OSError(f"a line is longer than {_LINE_BYTES_MAX >> 20} MiB")
    yield bytes(partial)


class Opening(NamedTuple):
    """The data of an `open` record: what a connection subscribed to."""

    listings: list[Listing]
    channels: Channels
    shown_depth: int
    continued: bool = False
    """Whether the connection is older, and is stated again at the head of a rotated file."""

    def encode(self) -> bytes:
        """As JSON."""
        markets = {row.symbol: [row.base, row.quote] for row in self.listings}
        rest = {"shown_depth": self.shown_depth, "continued": self.continued}
        return json.dumps(
            {"version": VERSION, "markets": markets} | self.channels._asdict() | rest
        ).encode()

    @classmethod
    def parse(cls, data: bytes) -> Self:
        """Undo `encode`, or raise ValueError."""
        with contextlib.suppress(LookupError, TypeError, AttributeError, json.JSONDecodeError):
            fields = json.loads(data)
            if fields["version"] > VERSION:
                raise ValueError(f"it has format version {fields['version']}; upgrade crossbook")
            listings = [Listing(symbol, *assets) for symbol, assets in fields["markets"].items()]
            channels = Channels(fields["depth"], fields["trades"])
            return cls(listings, channels, abs(int(fields["shown_depth"])), fields["continued"])
        raise ValueError("it has an open record that crossbook did not write")
