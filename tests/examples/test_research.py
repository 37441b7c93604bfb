import re
import runpy
import sys
from pathlib import Path

from crossbook import OrderBook
from tests.aggregator.rig import write_capture

EXAMPLE = Path(__file__).parents[2] / "examples/research.py"


def test_it_matches_a_table_and_replays_a_capture(tmp_path, monkeypatch, capsys):
    books = [(at, "BTC-USD", "book", "100", ask) for at, ask in enumerate(["101", "105", "102"])]
    trades = [(3, "BTC-USD", "trade", "100", "1"), (4, "BTC-USD", "trade", "104", "3")]
    capture = write_capture(tmp_path / "day.jsonl", books + trades)
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), str(capture)])

    example = runpy.run_path(str(EXAMPLE), run_name="__main__")

    book, lots = OrderBook(), 0
    columns = [column.tolist() for column in example["made_up_orders"](100_000).values()]
    for action, order_id, side, price, quantity in zip(*columns, strict=True):
        terms = (price, quantity) if action == "limit" else (quantity,)
        lots += getattr(book, action)(order_id, side, *terms).filled
    shown = capsys.readouterr().out
    assert re.search(rf"100,000 orders made [\d,]+ fills of {lots:,} lots", shown)
    assert f"{len(book):,} rest, at {book.best_bid} to {book.best_ask}" in shown
    assert "BTC/USD: 3 books, median spread 2\n" in shown
    assert "BTC/USD: VWAP 103 over the last 2 trades" in shown
