import asyncio

from crossbook.simulation import Firehose
from tests.simulation.clients import client, get


async def test_prepared_frames_come_from_another_process_flat_out_or_paced():
    frames = [f'{{"n": {number}}}' for number in range(500)]
    with Firehose("binance:BTC/USDT", rest={"/api/v3/depth": b"[1]"}) as hose:
        assert (await get(hose, "binance", "/api/v3/depth?symbol=BTCUSDT&limit=9")).json() == [1]
        assert "BTCUSDT" in (await get(hose, "binance", "/api/v3/exchangeInfo")).text
        async with client(hose, "binance", "/ws/btcusdt@depth") as socket:
            for rate in (None, 20_000):
                sent_ns = await asyncio.to_thread(hose.send, frames, rate)
                assert [await socket.socket.recv() for _ in frames] == frames
                assert len(sent_ns) == len(frames)
                assert sent_ns == sorted(sent_ns)
