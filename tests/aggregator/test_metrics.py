from prometheus_client import REGISTRY

from crossbook.rpc.generated import market_data_pb2 as v1
from crossbook.simulation import Simulator
from tests.aggregator.rig import read_until, serving
from tests.support.waiting import eventually


def counts():
    labels = {"method": "StreamBook"}
    return (
        REGISTRY.get_sample_value("crossbook_grpc_calls_total", labels),
        REGISTRY.get_sample_value("crossbook_grpc_clients", labels),
        REGISTRY.get_sample_value("crossbook_publish_seconds_count"),
    )


async def test_a_stream_is_counted_and_timed_until_its_client_leaves():
    async with serving(Simulator(["okx:BTC/USD"], history=0)) as rig:
        calls, clients, timed = counts()
        call = rig.v1.StreamBook(v1.BookRequest())
        await call.read()
        assert counts() == (calls + 1, clients + 1, timed)
        await rig.show("okx:BTC/USD", [("1", "1")], [("2", "1")])
        await read_until(call, lambda book: book.spread == "1")
        call.cancel()
        await eventually(lambda: counts() == (calls + 1, clients, timed + 1))
