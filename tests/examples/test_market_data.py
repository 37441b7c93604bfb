import asyncio
import subprocess
import sys
from pathlib import Path

from crossbook.simulation import Simulator
from tests.aggregator.rig import serving
from tests.support.waiting import eventually

EXAMPLE = Path(__file__).parents[2] / "examples/market_data.py"


async def run(*arguments):
    command = [sys.executable, EXAMPLE, *arguments]
    return await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)


async def test_it_prints_the_book_a_quote_and_the_vwap_across_venues():
    sim = Simulator(["coinbase:BTC/USD", "kraken:BTC/USD"], history=0)
    async with serving(sim, fees={"kraken": "0.01", "coinbase": "0"}) as rig:
        await rig.show("coinbase:BTC/USD", [("99", "1")], [("102", "5")])
        await rig.show("kraken:BTC/USD", [("98", "2")], [("100", "1")])
        await sim.subscribed("trades")
        sim["coinbase"].market("BTC/USD").trade("100", "1")
        sim["kraken"].market("BTC/USD").trade("104", "3")
        await eventually(lambda: rig.aggregator.instrument().vwap.value().count == 2)

        shown = await run(rig.address, "btc/usd", "2.5")
        unknown = await run(rig.address, "DOGE/USD")

    assert [" ".join(line.split()) for line in shown.stdout.splitlines()] == [
        "BTC/USD, spread 1",
        "ask 102 5 coinbase",
        "ask 100 1 kraken",
        "bid 99 1 coinbase",
        "bid 98 2 kraken",
        "buying 2.5 costs 254, of which 1 is fees",
        "1.5 on coinbase, up to 102",
        "1 on kraken, up to 100",
        "VWAP on all venues: 103 (incomplete)",
        "VWAP on coinbase: 100 (incomplete)",
        "VWAP on kraken: 104 (incomplete)",
    ]
    assert unknown.returncode == 1
    assert "there is no instrument 'DOGE/USD'" in unknown.stderr
