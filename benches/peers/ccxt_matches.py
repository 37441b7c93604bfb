"""ccxt.pro's handler for Coinbase `match` frames. It keeps the trades, and computes no VWAP."""

import asyncio
import json
import sys
from pathlib import Path

from ccxt.pro import coinbaseexchange

from benches.harness import cpu_seconds


async def main(path):
    frames = Path(path).read_text().splitlines()
    exchange = coinbaseexchange()
    market = {"id": "BTC-USD", "symbol": "BTC/USD", "base": "BTC", "quote": "USD", "spot": True}
    exchange.set_markets([market | {"type": "spot", "maker": 0.004, "taker": 0.006}])
    # An unconnected client: frames are handed to it directly.
    handle = exchange.client("ws://127.0.0.1").handle_text_or_binary_message

    def work():
        for frame in frames:
            handle(frame)

    seconds = cpu_seconds(work)
    newest = [(trade["price"], trade["amount"]) for trade in exchange.trades["BTC/USD"][-200:]]
    print(json.dumps({"rate": len(frames) / seconds, "newest": newest}))
    await exchange.close()


asyncio.run(main(sys.argv[1]))
