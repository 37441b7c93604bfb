"""A gRPC server with health, reflection, a token and TLS, whose methods answer in bytes."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2

from crossbook.rpc import metrics
from crossbook.rpc.generated import POOL
from crossbook.runtime.exposure import Exposure, token_matches
from crossbook.web.listener import bind

CALLS_MAX = 10_000
REQUEST_BYTES_MAX = 64 * 1024
# An error can quote the request, and clients drop a status whose text is very long.
DETAILS_MAX = 500
# A client that has vanished is found by a ping, since a quiet stream may write nothing.
KEEPALIVE_MS = 30_000

_OPTIONS = (
    # With the default, a second server on the port would silently take half of the clients.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", REQUEST_BYTES_MAX),
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
)

# Reflection describes only what is in the pool.
for _module in (health_pb2, reflection_pb2):
    POOL.AddSerializedFile(_module.DESCRIPTOR.serialized_pb)

type Send = Callable[[bytes], Awaitable[None]]
type _Context = grpc.aio.ServicerContext[Any, bytes]


@dataclass(frozen=True)
class Service:
    """A service's methods by name, and the status that each kind of error is answered with.

    A unary method takes the request and returns the reply's bytes. A streaming one is a coroutine
    function of the request and a `Send`.
    """

    descriptor: ServiceDescriptor
    methods: Mapping[str, Callable[..., Any]]
    statuses: Mapping[type[Exception], grpc.StatusCode]


@contextlib.asynccontextmanager
async def serve(*services: Service, exposure: Exposure, port: int) -> AsyncIterator[str]:
    """Serve for as long as the block runs. Gives the address, such as `grpc://localhost:50051`."""
    # gRPC itself is content to bind some of a name's addresses, and does not say why one failed.
    with bind(exposure, port, "--grpc-port") as listener:
        each = (replace(listener, host=bound.getsockname()[0]) for bound in listener.sockets)
        addresses = [one.authority for one in each]
    credentials = _credentials(exposure)
    server = grpc.aio.server(
        handlers=[_handlers(service) for service in services],
        interceptors=[_RequireToken(exposure.token)] if exposure.token else [],
        options=_OPTIONS,
        maximum_concurrent_rpcs=CALLS_MAX,
    )
    names = [service.descriptor.full_name for service in services]
    healthy = health.aio.HealthServicer()
    for name in names:
        await healthy.set(name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(healthy, server)
    names += [health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection.enable_server_reflection(names, server, POOL)
    for address in addresses:
        if credentials:
            server.add_secure_port(address, credentials)
        else:
            server.add_insecure_port(address)
    await server.start()
    try:
        yield f"{'grpcs' if credentials else 'grpc'}://{listener.authority}"
    finally:
        # Streams never end by themselves, so there is nothing to wait for.
        await server.stop(grace=None)


def _credentials(exposure: Exposure) -> grpc.ServerCredentials | None:
    if not exposure.tls_cert or not exposure.tls_key:
        return None
    pair = exposure.tls_key.read_bytes(), exposure.tls_cert.read_bytes()
    return grpc.ssl_server_credentials([pair])


def _handlers(service: Service) -> grpc.GenericRpcHandler:
    handlers = {method.name: _handler(service, method) for method in service.descriptor.methods}
    return grpc.method_handlers_generic_handler(service.descriptor.full_name, handlers)


def _handler(service: Service, method: MethodDescriptor) -> grpc.RpcMethodHandler[Any, bytes]:
    answer, streams = service.methods[method.name], method.server_streaming
    calls, clients = metrics.CALLS.labels(method.name), metrics.CLIENTS.labels(method.name)

    async def call(request: Any, context: _Context) -> Any:
        calls.inc()
        try:
            with clients.track_inprogress():
                return await answer(request, context.write) if streams else answer(request)
        except tuple(service.statuses) as error:
            status = next(s for kind, s in service.statuses.items() if isinstance(error, kind))
            await context.abort(status, str(error)[:DETAILS_MAX])

    kind = grpc.unary_stream_rpc_method_handler if streams else grpc.unary_unary_rpc_method_handler
    return kind(call, GetMessageClass(method.input_type).FromString)


class _RequireToken(grpc.aio.ServerInterceptor):
    def __init__(self, token: str) -> None:
        self._token = token

    async def intercept_service(self, continuation: Any, handler_call_details: Any) -> Any:
        header = dict(handler_call_details.invocation_metadata).get("authorization", "")
        scheme, _, token = header.partition(" ")
        if scheme.lower() == "bearer" and token_matches(token, self._token):
            return await continuation(handler_call_details)
        return grpc.stream_stream_rpc_method_handler(_refuse)


async def _refuse(_requests: object, context: _Context) -> None:
    await context.abort(
        grpc.StatusCode.UNAUTHENTICATED, "send the server's token as `authorization: Bearer TOKEN`"
    )
