"""The examples in the docs that need venues or a server."""

import asyncio
import re
import sys

from crossbook.simulation import Simulator
from tests.aggregator.rig import serving
from tests.support.processes import Service
from tests.support.reference import ROOT


async def run_example(page, old, new, pattern):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert old in code  # Or it would run against real venues.
    with Service(code.replace(old, new), program=[sys.executable, "-uc"]) as example:
        await asyncio.to_thread(example.wait_for, pattern)


async def test_the_python_client():
    async with serving(Simulator(["okx:ETH/BTC"], levels=5, history=0)) as rig:
        address = rig.address.removeprefix("grpc://")
        await run_example("grpc.md", "localhost:50051", address, r"\[\('okx', '0\.")


async def test_the_loop_over_books():
    async with Simulator(["binance:ETH/BTC", "bitstamp:ETH/BTC"], levels=20, history=0) as sim:
        simulated = f"depth=5, ws_urls={sim.ws_urls}, rest_urls={sim.rest_urls}"
        await run_example("market-data.md", "depth=5", simulated, r"Level\(venue='bi")
