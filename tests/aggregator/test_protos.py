"""The core's bytes, the generated code and the .proto files all agree."""

import math
import subprocess
import sys

from crossbook._core.consolidation import View
from crossbook._core.feeds import Book
from crossbook.rpc.generated import market_data_pb2 as v1
from crossbook.rpc.generated import orderbook_pb2 as classic
from tests.support.reference import ROOT


def three_venues():
    live, stale = Book(), Book()
    live.replace([("0.3", "9007199254740993")], [("0.2", "0.000000000000000001")], 7, 5)
    stale.invalidate("gap")
    view = View("ETH/BTC", [("c", "C", Book()), ("b", "B", stale), ("a", "A", live)], 10)
    view.refresh()
    return view


def test_the_cores_book_is_what_protoc_would_write():
    expected = v1.Book(
        instrument="ETH/BTC",
        sequence=2**63,
        time_ns=9,
        bids=[v1.Level(venue="a", price="0.3", size="9007199254740993")],
        asks=[v1.Level(venue="a", price="0.2", size="0.000000000000000001")],
        spread="-0.1",
        crossed=True,
        feeds=[
            v1.Feed(
                venue="a",
                symbol="A",
                state=v1.FEED_STATE_LIVE,
                venue_time_ns=5,
                receive_time_ns=7,
                complete=True,
            ),
            v1.Feed(venue="b", symbol="B", state=v1.FEED_STATE_STALE),
            v1.Feed(venue="c", symbol="C", state=v1.FEED_STATE_SYNCING),
        ],
        heartbeat=True,
    )
    # A field added to the .proto file must be added here, and so to the core.
    for message in (expected, expected.bids[0], expected.feeds[0]):
        assert len(message.ListFields()) == len(message.DESCRIPTOR.fields)
    assert three_venues().message(2**63, 9, True) == expected.SerializeToString()


def test_the_cores_summary_rounds_each_number_once():
    assert 0.2 - 0.3 != -0.1
    expected = classic.Summary(
        spread=-0.1,
        bids=[classic.Level(exchange="a", price=0.3, amount=9007199254740992.0)],
        asks=[classic.Level(exchange="a", price=0.2, amount=1e-18)],
    )
    assert three_venues().summary() == expected.SerializeToString()


def test_an_empty_summary_has_no_spread():
    assert math.isnan(classic.Summary.FromString(View("ETH/BTC", [], 10).summary()).spread)


def test_the_generated_code_is_up_to_date():
    subprocess.run([sys.executable, ROOT / "scripts/generate_protos.py", "--check"], check=True)


def test_a_users_own_orderbook_module_can_be_imported_too(tmp_path):
    theirs = (ROOT / "proto/orderbook.proto").read_text() + 'option go_package = "theirs";'
    (tmp_path / "orderbook.proto").write_text(theirs)
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--python_out=.", "orderbook.proto"]
    subprocess.run(protoc, cwd=tmp_path, check=True)
    both = "import orderbook_pb2, crossbook.rpc.generated.orderbook_pb2"
    subprocess.run([sys.executable, "-c", both], cwd=tmp_path, check=True)
