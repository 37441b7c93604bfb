"""Reaching a gRPC server by URL, and saying why a call failed."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import grpc

from crossbook.errors import CrossbookError
from crossbook.runtime.exposure import is_loopback

DEFAULT_PORT = 50051


@dataclass(frozen=True)
class Endpoint:
    """A server at `grpc://HOST:PORT`, or `grpcs://HOST:PORT` with TLS."""

    address: str
    token: str | None = field(default=None, repr=False)
    tls_ca: Path | None = None

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        """What each call must send."""
        return (("authorization", f"Bearer {self.token}"),) if self.token else ()

    def channel(self) -> grpc.aio.Channel:
        """A channel to use in `async with`. It connects at the first call."""
        try:
            url = urlsplit(self.address if "://" in self.address else f"grpc://{self.address}")
            target = url.netloc if url.port else f"{url.netloc}:{DEFAULT_PORT}"
            if url.scheme not in ("grpc", "grpcs") or not url.hostname:
                raise ValueError(url.scheme)
        except ValueError as error:
            raise CrossbookError(
                f"{self.address!r} is no address; write grpc://HOST:PORT, or grpcs:// for TLS"
            ) from error
        options = (
            # A small window makes the server skip to the newest book while this client is busy.
            ("grpc.http2.bdp_probe", 0),
            ("grpc.enable_http_proxy", int(not is_loopback(url.hostname))),
        )
        if url.scheme == "grpcs":
            roots = self.tls_ca.read_bytes() if self.tls_ca else None
            return grpc.aio.secure_channel(target, grpc.ssl_channel_credentials(roots), options)
        if self.tls_ca:
            raise CrossbookError(f"--tls-ca needs TLS; write grpcs://{target}")
        return grpc.aio.insecure_channel(target, options)

    def explain(self, error: grpc.aio.AioRpcError) -> str:
        """The cause of a failed call and its remedy, in one line."""
        details = " ".join((error.details() or error.code().name).split())
        match error.code():
            case grpc.StatusCode.UNAVAILABLE:
                cause = re.sub(r".*ipv[46]:\S+ ", "", details)
                return (
                    f"no server at {self.address} ({cause}); "
                    "start `crossbook aggregate`, or check --server-address"
                )
            case grpc.StatusCode.UNAUTHENTICATED:
                return f"{self.address} refused the call; give its token with --token"
            case _:
                return details
