"""Streaming an order file through a book, in bounded memory."""

import csv
import gzip
import io
import itertools
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from crossbook._core.matching import FileRun
from crossbook.errors import CrossbookError
from crossbook.matching.header import REQUIRED, field_of, read_header

CHUNK_BYTES = 1 << 18
PARQUET_BATCH_ROWS = 1 << 16
# How far down the header may be, below titles and empty rows.
HEADER_LINE_MAX = 100
HEADER_BYTES_MAX = 1 << 16
SEPARATORS = ",;\t|"


@dataclass
class Summary:
    """What has been done so far."""

    rows: int = 0
    fills: int = 0
    refusals: int = 0
    ignored_columns: list[str] = field(default_factory=list)


type Names = list[str]
type Steps = Iterator[None]


def match_file(
    source: io.BufferedReader,
    fills: BinaryIO,
    refusals: BinaryIO | None = None,
    *,
    tick_size: str = "1",
    lot_size: str = "1",
    on_progress: Callable[[Summary], None] = lambda summary: None,
) -> Summary:
    """Match CSV, gzipped CSV or Parquet, and write the fills and refusals as CSV.

    A bad value raises CrossbookError, once the results of the rows before it are written.
    """
    run = FileRun(tick_size, lot_size)
    names, steps = (_parquet if source.peek(4).startswith(b"PAR1") else _csv)(source, run)
    summary = Summary(ignored_columns=[it for it in names if it.strip() and not field_of(it)])
    has_time = "time" in map(field_of, names)
    fills.write(b"maker_id,taker_id,price,quantity,row" + (b",time\n" if has_time else b"\n"))
    if refusals:
        refusals.write(b"row,order_id,reason\n")

    def write() -> None:
        new_fills, new_refusals = run.take()
        fills.write(new_fills)
        if refusals:
            refusals.write(new_refusals)
        summary.rows = run.rows
        summary.fills += new_fills.count(b"\n")
        summary.refusals += new_refusals.count(b"\n")
        on_progress(summary)

    try:
        for _ in steps:
            write()
    except CrossbookError:
        write()
        raise
    return summary


def _csv(source: io.BufferedReader, run: FileRun) -> tuple[Names, Steps]:
    stream = gzip.GzipFile(fileobj=source) if source.peek(2).startswith(b"\x1f\x8b") else source

    def read() -> bytes:
        try:
            return stream.read(CHUNK_BYTES)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise CrossbookError(f"the gzip data is damaged or cut short: {error}") from error

    def steps() -> Steps:
        # Rows are numbered by line feeds, which the files of old Macs lack.
        has_bare_returns = lines[number - 1].endswith(b"\r")
        for chunk in itertools.chain([b"".join(lines[number:])], iter(read, b""), [b"\n"]):
            if chunk:
                run.apply_csv(chunk.replace(b"\r", b"\n") if has_bare_returns else chunk)
                yield
        run.apply_csv(b"")

    lines = read().splitlines(keepends=True)
    number, separator, names = _find_header(lines)
    run.start_csv(ord(separator), read_header(names), number)
    return names, steps()


def _find_header(lines: list[bytes]) -> tuple[int, str, Names]:
    """The line number, separator and cells of the first line that names the most columns."""
    best, most = None, 0
    for number, line in enumerate(lines[:HEADER_LINE_MAX], 1):
        text = line[:HEADER_BYTES_MAX].decode("utf-8-sig", "replace").rstrip("\r\n")
        for separator in SEPARATORS:
            names = next(csv.reader([text], delimiter=separator))
            known = len(set(REQUIRED).intersection(map(field_of, names)))
            if known > most:
                best, most = (number, separator, names), known
        if most == len(REQUIRED):
            break
    if best is None or b"\0" in lines[best[0] - 1]:
        raise CrossbookError(
            f"found no header with {', '.join(REQUIRED)}; give CSV in UTF-8, gzipped or not,"
            " or Parquet"
        )
    return best


def _parquet(source: io.BufferedReader, run: FileRun) -> tuple[Names, Steps]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from crossbook.matching.columns import batches

    def unreadable(error: Exception) -> CrossbookError:
        return CrossbookError(f"the Parquet data cannot be read: {str(error).strip()!r}")

    def steps(fields: dict[str, str]) -> Steps:
        try:
            for batch in file.iter_batches(PARQUET_BATCH_ROWS, columns=list(fields)):
                table = {fields[name]: batch[name] for name in fields}
                # A time is repeated in the fills as it would be written. As text, a duration
                # would lose its unit, so it stays to be counted in nanoseconds, as expiries are.
                if "time" in table and not pa.types.is_duration(table["time"].type):
                    table["time"] = table["time"].cast(pa.string())
                for columns, rows in batches(pa.table(table)):
                    run.apply(columns, rows)
                    yield
        except (pa.ArrowException, OSError) as error:
            raise unreadable(error) from error

    try:
        file = pq.ParquetFile(source, buffer_size=CHUNK_BYTES, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise unreadable(error) from error
    names = file.schema_arrow.names
    known = zip(names, read_header(names), strict=True)
    return names, steps({name: field for name, field in known if field})
