"""S5: a raw frame to the consolidated top 10, in process, against the faster peer."""

import json
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean

from benches import frames
from benches.harness import compare, cpu_seconds, interleave, run_peer
from crossbook.feeds.market import Market
from crossbook.feeds.stream import Stream


def ours(workload):
    venue, base, quote, snapshot, texts = workload
    market = Market(venue, base + quote, f"{base}/{quote}")
    top = frames.Top(market)
    if snapshot:
        market.book.restore(venue, snapshot.encode(), None, 0)
    feed = Stream.of(venue, [market]).feed
    timed = [(text.encode(), at * 100_000_000) for at, text in enumerate(texts)]

    def work():
        for frame, received_ns in timed:
            feed(frame, received_ns)

    return {"seconds": cpu_seconds(work), "top": top.levels()}


def ours_at_length(workload):
    """The mean of several runs, which together take about as long as one of a peer's."""
    runs = [ours(workload) for _ in range(10)]
    return {"seconds": fmean(run["seconds"] for run in runs), "top": runs[-1]["top"]}


def measure(label, workload, target):
    # ccxt has no handler for Bitstamp's whole books.
    peers = ["cryptofeed", "ccxt"] if workload.venue == "binance" else ["cryptofeed"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "workload.json")
        path.write_text(json.dumps(workload))
        sides = interleave(
            partial(ours_at_length, workload),
            *(partial(run_peer, "books", peer, path) for peer in peers),
        )
    assert all(run["top"] == sides[0][0]["top"] for side in sides for run in side), label
    mine, *theirs = ([len(workload.frames) / run["seconds"] for run in side] for side in sides)
    rates, peer = max(zip(theirs, peers, strict=True), key=lambda pair: sum(pair[0]))
    size_kb = sum(map(len, workload.frames)) / len(workload.frames) / 1000
    compare(f"{label}, {size_kb:.1f} kB", mine, peer, rates, "/s", at_least=target)


def main():
    measure("Binance diffs", frames.binance_diffs(5000, 42), 20)
    measure("Binance diffs", frames.binance_diffs(500, 750), 20)
    measure("Binance diffs", frames.binance_diffs(30_000, 2), 10)
    measure("Bitstamp 100 levels", frames.bitstamp_books(1500), 20)
    if recorded := frames.recorded_binance("binance-btcusdt-2024", "BTC", "USDT"):
        measure("recorded BTCUSDT diffs", recorded, 20)
