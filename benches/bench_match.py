"""`crossbook match`, against a process that only reads the same file."""

import gzip
import tempfile
from functools import partial
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet

from benches.children import child_ms
from benches.harness import compare, cpu_seconds, interleave
from benches.matching import as_table
from benches.workloads import OPERATIONS, standard
from crossbook.matching import match_table

# The floor: an empty Typer app's imports, and then Arrow reading the file into columns.
READERS = {
    "csv": "import typer, sys, pyarrow.csv as c; c.read_csv(sys.argv[1])",
    "parquet": "import typer, sys, pyarrow.parquet as p; p.ParquetFile(sys.argv[1]).read()",
}


def has_lines(count):
    return lambda output: output.count(b"\n") == count


def write(table, path):
    if path.suffix == ".parquet":
        return pyarrow.parquet.write_table(table, path)
    with (gzip.open if path.suffix == ".gz" else open)(path, "wb") as file:
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(quoting_style="none"))


def main():
    whole = as_table(standard(3 * OPERATIONS))
    with tempfile.TemporaryDirectory() as folder:
        for rows in (1_000, len(whole) // 10, len(whole)):
            table = whole[:rows]
            lines = len(match_table(table).fills) + 1
            core_ms = 1e3 * cpu_seconds(partial(match_table, table))
            for suffix in ("csv", "csv.gz", "parquet"):
                write(table, path := Path(folder, f"orders.{suffix}"))
                ours, floor = interleave(
                    partial(child_ms, "-m", "crossbook", "match", path, check=has_lines(lines)),
                    partial(child_ms, "-c", READERS[suffix.removesuffix(".gz")], path),
                    repeats=3,
                )
                beyond_core = [it - core_ms for it in ours]
                label = f"{rows:,} rows, {suffix}, less matching"
                compare(label, beyond_core, "floor", floor, " ms", at_most=2)
