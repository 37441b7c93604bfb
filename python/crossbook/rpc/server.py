"""A gRPC server with health, reflection, a token and TLS, whose methods answer in bytes."""

import contextlib
import errno
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2

from crossbook.errors import CrossbookError
from crossbook.rpc.generated import POOL
from crossbook.runtime.exposure import Exposure, token_matches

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
    credentials = _credentials(exposure)
    hosts, port = _claim(exposure.host, port)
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
    for host in hosts:
        if credentials:
            server.add_secure_port(_join(host, port), credentials)
        else:
            server.add_insecure_port(_join(host, port))
    await server.start()
    try:
        yield f"{'grpcs' if credentials else 'grpc'}://{_join(exposure.host, port)}"
    finally:
        # Streams never end by themselves, so there is nothing to wait for.
        await server.stop(grace=None)


def _join(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _claim(host: str, port: int) -> tuple[list[str], int]:
    """The addresses to bind, and a port that is free on all of them.

    gRPC itself is content to bind some of a name's addresses, and does not say why one failed.
    """
    hosts = []
    for address in ("127.0.0.1", "::1") if host.lower() == "localhost" else (host,):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        try:
            with socket.create_server((address, port), family=family) as probe:
                port = probe.getsockname()[1]
            hosts.append(address)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise CrossbookError(
                    f"port {port} is in use; stop what listens there, or choose another --grpc-port"
                ) from error
            if not hosts:  # Otherwise this machine has no IPv6.
                raise CrossbookError(
                    f"cannot listen on {_join(host, port)}: {error.strerror}; "
                    "check --host and --grpc-port"
                ) from error
    return hosts, port


def _credentials(exposure: Exposure) -> grpc.ServerCredentials | None:
    if not exposure.tls_cert or not exposure.tls_key:
        return None
    try:
        # gRPC would report a bad file only as a failure to bind.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(exposure.tls_cert, exposure.tls_key, password="")
    except OSError as error:
        raise CrossbookError(
            f"cannot use {exposure.tls_cert} with {exposure.tls_key}: {error}; "
            "give a PEM certificate and its unencrypted key"
        ) from error
    pair = exposure.tls_key.read_bytes(), exposure.tls_cert.read_bytes()
    return grpc.ssl_server_credentials([pair])


def _handlers(service: Service) -> grpc.GenericRpcHandler:
    handlers = {method.name: _handler(service, method) for method in service.descriptor.methods}
    return grpc.method_handlers_generic_handler(service.descriptor.full_name, handlers)


def _handler(service: Service, method: MethodDescriptor) -> grpc.RpcMethodHandler[Any, bytes]:
    answer, streams = service.methods[method.name], method.server_streaming

    async def call(request: Any, context: _Context) -> Any:
        try:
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
