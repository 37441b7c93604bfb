"""`crossbook export`."""

import csv
import gzip
from decimal import Decimal

import pytest
from pyarrow import parquet

from crossbook.aggregator.export import tables
from tests.aggregator.rig import write_capture
from tests.support.processes import crossbook

START_NS = 1_700_000_000 * 10**9
TINY, HUGE = "0.000000000000000001", "99999999999999999999.5"


@pytest.fixture
def capture(tmp_path):
    events = [
        (0.5, "ETH-BTC", "book", TINY, HUGE),
        (0.6, "ETH-BTC", "book", TINY, HUGE),
        (0.7, "SOL-BTC", "trade", "3.426e-5", "2.50"),
        (2, "ETH-BTC", "book", "1", "3"),
        (2.1, "ETH-BTC", "book", "2", "3"),
        (3, "SOL-BTC", "trade", "1", "1"),
    ]
    return write_capture(tmp_path / "capture.jsonl", events)


def test_books_as_parquet_are_exact_with_a_row_for_each_change(capture, tmp_path):
    out = tmp_path / "books.PARQUET"
    assert "3 rows" in crossbook("export", "books", capture, "--depth", 2, "--out", out).stderr
    first, *_ = parquet.read_table(out).to_pylist()
    assert len(first) == 5 + 2 * 2 * 3
    assert {name: value for name, value in first.items() if value is not None} == {
        "time_ns": START_NS + 500_000_000,
        "instrument": "ETH/BTC",
        "live": "okx",
        "spread": Decimal("99999999999999999999.499999999999999999"),
        "complete": True,
        "bid_venue_1": "okx",
        "bid_price_1": Decimal(TINY),
        "bid_size_1": 1,
        "ask_venue_1": "okx",
        "ask_price_1": Decimal(HUGE),
        "ask_size_1": 2,
    }


def test_an_interval_samples_the_book_as_it_stood(capture):
    done = crossbook("export", "books", capture, "okx:eth/btc", "--interval", "1s")
    rows = csv.DictReader(done.stdout.splitlines())
    samples = [((int(row["time_ns"]) - START_NS) / 10**9, row["bid_price_1"]) for row in rows]
    assert samples == [(1, TINY), (2, "1"), (3, "2")]


def test_trades_as_gzipped_csv(capture, tmp_path):
    crossbook("export", "trades", capture, "--out", tmp_path / "trades.csv.gz")
    at_ns = START_NS + 700_000_000
    assert gzip.decompress((tmp_path / "trades.csv.gz").read_bytes()).decode().splitlines()[:2] == [
        "receive_time_ns,venue_time_ns,instrument,venue,id,side,price,size,block",
        f"{at_ns},{at_ns},SOL/BTC,okx,3,sell,0.00003426,2.5,false",
    ]


@pytest.mark.parametrize("name", ["table.csv", "table.parquet"])
def test_text_stays_text_over_many_batches(tmp_path, monkeypatch, name):
    monkeypatch.setattr(tables, "BATCH_BYTES", 64)
    path, text = tmp_path / name, '=1,"2"\n'
    with tables.open_table(path, {"text": "text", "number": "integer"}) as table:
        for number in range(50):
            table.add(b"%b,%d\n" % (table.cell(text), number))
    if name.endswith(".csv"):
        with path.open(newline="") as file:
            assert list(csv.reader(file))[1:] == [["'" + text, str(n)] for n in range(50)]
    else:
        assert parquet.read_table(path).to_pydict() == {"text": [text] * 50, "number": [*range(50)]}


def test_a_failed_export_keeps_the_older_file(tmp_path):
    (tmp_path / "old.csv").write_text("kept")
    with pytest.raises(KeyboardInterrupt), tables.open_table(tmp_path / "old.csv", {"a": "text"}):
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.csv": "kept"}
