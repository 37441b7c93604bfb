"""Listening, tokens, TLS, health and reflection."""

import asyncio
import json
import shutil
import socket

import grpc
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from crossbook.errors import CrossbookError
from crossbook.rpc.client import Endpoint
from crossbook.rpc.generated import market_data_pb2 as v1
from crossbook.rpc.generated.market_data_pb2_grpc import MarketDataStub
from crossbook.rpc.generated.orderbook_pb2 import Empty
from crossbook.rpc.server import serve
from crossbook.runtime.exposure import Exposure
from crossbook.simulation import Simulator
from tests.aggregator.rig import serving


def one_market(exposure=None):
    return serving(Simulator(["okx:ETH/BTC"], levels=5, history=0), exposure=exposure)


async def test_a_port_in_use_is_an_error():
    async with serve(exposure=Exposure(), port=0) as address:
        with pytest.raises(CrossbookError, match="in use"):
            async with serve(exposure=Exposure(), port=int(address.rpartition(":")[2])):
                pass


async def test_so_is_one_in_use_on_only_one_loopback_address():
    other = socket.create_server(("127.0.0.1", 0), reuse_port=True)
    with other, pytest.raises(CrossbookError, match="in use"):
        async with serve(exposure=Exposure(), port=other.getsockname()[1]):
            pass


async def test_every_call_needs_the_token():
    async with (
        one_market(Exposure(token="sesame")) as rig,
        Endpoint(rig.address).channel() as channel,
    ):
        for token in (None, "sesam"):
            metadata = Endpoint(rig.address, token).metadata
            for call in (
                rig.v1.GetBook(v1.BookRequest(), metadata=metadata),
                rig.classic.BookSummary(Empty(), metadata=metadata),
                health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()),
                reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo(),
            ):
                assert await call.code() == grpc.StatusCode.UNAUTHENTICATED
        book = await rig.v1.GetBook(v1.BookRequest(), metadata=Endpoint("", "sesame").metadata)
        assert book.bids


async def test_tls(tmp_path):
    ca, (trusted, cert, key) = trustme.CA(), (tmp_path / name for name in ("ca", "cert", "key"))
    issued = ca.issue_cert("localhost")
    ca.cert_pem.write_to_path(trusted)
    issued.cert_chain_pems[0].write_to_path(cert)
    issued.private_key_pem.write_to_path(key)
    async with one_market(Exposure(tls_cert=cert, tls_key=key)) as rig:
        async with Endpoint(rig.address, tls_ca=trusted).channel() as channel:
            assert (await MarketDataStub(channel).GetBook(v1.BookRequest())).bids
        async with Endpoint(rig.address.replace("grpcs", "grpc")).channel() as channel:
            call = MarketDataStub(channel).GetBook(v1.BookRequest())
            assert await call.code() == grpc.StatusCode.UNAVAILABLE
    with pytest.raises(CrossbookError, match="unencrypted key"):
        async with serve(exposure=Exposure(tls_cert=trusted, tls_key=key), port=0):
            pass


async def test_health_and_reflection_know_both_services():
    async with one_market() as rig, Endpoint(rig.address).channel() as channel:
        reflect = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo()
        for name in ("crossbook.v1.MarketData", "orderbook.OrderbookAggregator"):
            request = health_pb2.HealthCheckRequest(service=name)
            reply = await health_pb2_grpc.HealthStub(channel).Check(request)
            assert reply.status == reply.SERVING
            await reflect.write(reflection_pb2.ServerReflectionRequest(file_containing_symbol=name))
            assert (await reflect.read()).file_descriptor_response.file_descriptor_proto


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not installed")
async def test_grpcurl_needs_no_proto_files():
    async with one_market(Exposure(token="sesame")) as rig:

        async def grpcurl(*words, data="{}"):
            options = ["-plaintext", "-H", "authorization: Bearer sesame", "-d", data]
            process = await asyncio.create_subprocess_exec(
                *("grpcurl", *options, rig.address.removeprefix("grpc://"), *words),
                stdout=asyncio.subprocess.PIPE,
            )
            return (await process.communicate())[0].decode()

        assert "orderbook.OrderbookAggregator" in await grpcurl("list")
        assert "rpc StreamCandles" in await grpcurl("describe")
        assert json.loads(await grpcurl("grpc.health.v1.Health/Check")) == {"status": "SERVING"}
        book = json.loads(await grpcurl("crossbook.v1.MarketData/GetBook", data='{"depth": 1}'))
        assert [level["venue"] for level in book["bids"]] == ["okx"]
