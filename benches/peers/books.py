"""Times cryptofeed and ccxt.pro from a frame to one venue's top ten. Neither consolidates."""

import asyncio
import json
import sys
import time
from pathlib import Path

import uvloop


async def cryptofeed(venue, base, quote, snapshot, frames):
    from cryptofeed.defines import L2_BOOK
    from cryptofeed.exchanges import Binance, Bitstamp
    from cryptofeed.symbols import Symbols

    top = None

    async def on_book(update, received):
        nonlocal top
        bids, asks = update.book.bids, update.book.asks
        top = [bids.index(at) for at in range(10)], [asks.index(at) for at in range(10)]

    async def read(*arguments, **settings):
        return snapshot

    pair, symbol = f"{base}-{quote}", base + quote
    Symbols.set(venue.upper(), {pair: symbol if venue == "binance" else symbol.lower()}, {})
    kind = Binance if venue == "binance" else Bitstamp
    feed = kind(symbols=[pair], channels=[L2_BOOK], callbacks={L2_BOOK: on_book})
    if snapshot:
        feed.http_conn.read = read
        await feed._snapshot(symbol)
    start = time.process_time()
    for frame in frames:
        await feed.message_handler(frame, None, 0.0)
    return time.process_time() - start, top


def ccxt_binance(base, quote):
    import ccxt.pro

    exchange = ccxt.pro.binance()
    names = {"id": base + quote, "lowercaseId": (base + quote).lower(), "symbol": f"{base}/{quote}"}
    kind = {"type": "spot", "spot": True, "contract": False, "option": False, "linear": None}
    exchange.set_markets([names | kind | {"base": base, "quote": quote, "active": True}])
    return exchange, names["symbol"]


async def ccxt(venue, base, quote, snapshot, frames):
    exchange, symbol = ccxt_binance(base, quote)
    client = exchange.client("ws://127.0.0.1/stream")
    snapshot = json.loads(snapshot)
    book = exchange.orderbooks[symbol] = exchange.order_book()
    book.reset(exchange.parse_order_book(snapshot, symbol) | {"nonce": snapshot["lastUpdateId"]})
    frames = unwrapped(frames)
    start = time.process_time()
    for frame in frames:
        client.handle_text_or_binary_message(frame)
        top = book["bids"][:10], book["asks"][:10]
    seconds = time.process_time() - start
    await exchange.close()
    return seconds, top


def unwrapped(frames):
    """As Binance sends them on the address that ccxt uses."""
    return [frame[frame.index('"data":') + 7 : -1] for frame in frames]


async def ccxt_socket(port, last_id):
    exchange, symbol = ccxt_binance("BTC", "USDT")
    exchange.urls["api"]["public"] = f"http://127.0.0.1:{port}/api/v3"
    exchange.urls["api"]["ws"]["spot"] = f"ws://127.0.0.1:{port}/ws"
    exchange.get_ws_url = lambda *kind: f"ws://127.0.0.1:{port}"
    exchange.stream = lambda *subscription: "stream"
    book = await exchange.watch_order_book(symbol, 5000)
    print("ready", flush=True)
    start = time.process_time()
    while book["nonce"] < last_id:
        book = await exchange.watch_order_book(symbol, 5000)
    seconds = time.process_time() - start
    top = book["bids"][:10], book["asks"][:10]
    await exchange.close()
    return seconds, top


async def main(name, *arguments):
    if name == "ccxt_socket":
        seconds, top = await asyncio.wait_for(ccxt_socket(*map(int, arguments)), 120)
    else:
        workload = json.loads(Path(arguments[0]).read_text())
        seconds, top = await {"cryptofeed": cryptofeed, "ccxt": ccxt}[name](*workload)
    top = [[[float(price), float(size)] for price, size in side] for side in top]
    print(json.dumps({"seconds": seconds, "top": top}))


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
