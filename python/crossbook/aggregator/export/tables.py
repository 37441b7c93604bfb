"""Writing rows to CSV or Parquet, a batch at a time."""

import contextlib
import gzip
import io
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, Literal

from crossbook.errors import CrossbookError
from crossbook.feeds.market import PLACES
from crossbook.runtime.spreadsheets import as_text

BATCH_BYTES = 8 * 1024 * 1024

type Columns = Mapping[str, Literal["text", "integer", "id", "decimal", "boolean"]]


class Table:
    """Takes rows as CSV lines, which is how the core makes them."""

    def __init__(self, write: Callable[[bytes], object], *, for_spreadsheets: bool) -> None:
        self.row_count = 0
        self._write, self._for_spreadsheets = write, for_spreadsheets
        self._batch = bytearray()

    def cell(self, text: str) -> bytes:
        """`text` as one cell, which no spreadsheet takes for a formula."""
        if self._for_spreadsheets:
            text = as_text(text)
        if any(character in text for character in ',"\r\n'):
            text = '"' + text.replace('"', '""') + '"'
        return text.encode()

    def add(self, line: bytes) -> None:
        """Add a row, which ends with a newline."""
        self.row_count += 1
        self._batch += line
        if len(self._batch) >= BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        """Write the rows that are waiting."""
        batch, self._batch = self._batch, bytearray()
        if batch:
            self._write(bytes(batch))


@contextlib.contextmanager
def open_table(path: Path | None, columns: Columns) -> Iterator[Table]:
    """A table in the format that the file's name says, or CSV on stdout.

    The file appears, or replaces an older one, only if the block ends without an error.
    """
    name = path.name.lower() if path else ".csv"
    if not name.endswith((".parquet", ".csv", ".csv.gz")):
        raise CrossbookError(f"cannot tell the format of {path}; end it .parquet, .csv or .csv.gz")
    with contextlib.ExitStack() as stack:
        file: Any = stack.enter_context(_replacing(path)) if path else sys.stdout.buffer
        if name.endswith(".parquet"):
            table = Table(stack.enter_context(_parquet(file, columns)), for_spreadsheets=False)
        else:
            if name.endswith(".gz"):
                file = stack.enter_context(gzip.GzipFile("", "wb", compresslevel=1, fileobj=file))
            file.write(",".join(columns).encode() + b"\n")
            table = Table(file.write, for_spreadsheets=True)
        yield table
        table.flush()


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise CrossbookError(f"cannot write {path}: {error.strerror}; check --out") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


@contextlib.contextmanager
def _parquet(file: IO[bytes], columns: Columns) -> Iterator[Callable[[bytes], None]]:
    import pyarrow as pa
    from pyarrow import csv, parquet

    types = {
        "text": pa.string(),
        "integer": pa.int64(),
        "id": pa.uint64(),
        "decimal": pa.decimal128(38, PLACES),
        "boolean": pa.bool_(),
    }
    schema = pa.schema([(name, types[kind]) for name, kind in columns.items()])
    options = (
        csv.ReadOptions(column_names=schema.names, block_size=2 * BATCH_BYTES),
        csv.ParseOptions(newlines_in_values=True),
        csv.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True),
    )
    with parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        yield lambda lines: writer.write_table(csv.read_csv(io.BytesIO(lines), *options))
