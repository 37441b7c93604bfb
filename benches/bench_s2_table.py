"""S2: matching, one Python call for the whole table."""

from functools import partial

import numpy as np
import polars as pl

from benches.harness import REPEATS, compare, interleave
from benches.matching import PEER, as_table, peer, table_rate
from benches.workloads import standard
from crossbook.matching import match_table


def main():
    operations = standard()
    arrow = as_table(operations)
    words = ("action", "side")
    tables = {
        "Arrow, strings": arrow,
        "pandas, strings": arrow.to_pandas(),
        "pandas, categories": arrow.to_pandas().astype(dict.fromkeys(words, "category")),
        "Polars, strings": pl.from_arrow(arrow),
        "NumPy, strings": {
            name: np.array(arrow[name], dtype=str if name in words else None)
            for name in arrow.column_names
        },
    }
    expected = match_table(arrow)
    assert all(match_table(table).fills == expected.fills for table in tables.values())
    measures = [partial(table_rate, table, rows=len(arrow)) for table in tables.values()]
    # A turn of ours takes a thirtieth of a second, so it needs more of them than most.
    with peer(operations, expected.book) as peer_rate:
        theirs, *ours = interleave(peer_rate, *measures, repeats=3 * REPEATS)
    for label, rates in zip(tables, ours, strict=True):
        compare(label, rates, PEER, theirs, "/s", at_least=3.6)
