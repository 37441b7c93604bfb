"""Claiming a port and TLS files early, so that a mistake in them shows before any slow start."""

import contextlib
import errno
import socket
import ssl
from collections.abc import Iterator
from dataclasses import dataclass

from crossbook.errors import CrossbookError
from crossbook.runtime.exposure import Exposure


@dataclass(frozen=True)
class Listener:
    """Sockets that are bound to one port. They refuse connections until a server takes them."""

    host: str
    port: int
    sockets: list[socket.socket]
    tls: ssl.SSLContext | None

    @property
    def authority(self) -> str:
        """The host and port, as a URL spells them."""
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def url(self) -> str:
        """Such as `http://localhost:3000`."""
        return f"{'https' if self.tls else 'http'}://{self.authority}"


@contextlib.contextmanager
def bind(exposure: Exposure, port: int, flag: str = "--http-port") -> Iterator[Listener]:
    """Hold `port`, or a free one if it is 0. `flag` is the option that an error points to."""
    tls, host = _tls_context(exposure), exposure.host
    sockets: list[socket.socket] = []
    with contextlib.ExitStack() as stack:
        for address in ("127.0.0.1", "::1") if host.lower() == "localhost" else (host,):
            try:
                family = socket.AF_INET6 if ":" in address else socket.AF_INET
                bound = stack.enter_context(socket.socket(family))
                bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                bound.bind((address, port))
            except OSError as error:
                if sockets and error.errno != errno.EADDRINUSE:
                    continue  # This machine has no IPv6.
                raise cannot_listen(error, host, port, flag) from error
            port = bound.getsockname()[1]
            sockets.append(bound)
        yield Listener(host, port, sockets, tls)


def cannot_listen(error: OSError, host: str, port: int, flag: str) -> CrossbookError:
    """`error`, with its remedy."""
    if error.errno == errno.EADDRINUSE:
        return CrossbookError(
            f"port {port} is in use; stop what listens there, or choose another {flag}"
        )
    return CrossbookError(
        f"cannot listen on {host}, port {port}: {error.strerror}; check --host and {flag}"
    )


def _tls_context(exposure: Exposure) -> ssl.SSLContext | None:
    if not exposure.tls_cert:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(exposure.tls_cert, exposure.tls_key, password="")
    except OSError as error:
        raise CrossbookError(
            f"cannot use {exposure.tls_cert} with {exposure.tls_key}: {error}; "
            "give a PEM certificate and its unencrypted key"
        ) from error
    return context
