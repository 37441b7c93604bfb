"""Where a server listens and who may call it, the same for HTTP and gRPC."""

import hmac
import ipaddress
from dataclasses import dataclass, field
from pathlib import Path

from crossbook.errors import CrossbookError


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach `host`."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def token_matches(presented: str | None, expected: str | None) -> bool:
    """Compare two tokens in constant time. A missing one matches nothing."""
    if not presented or not expected:
        return False
    return hmac.compare_digest(ascii(presented), ascii(expected))


@dataclass(frozen=True)
class Exposure:
    """A host to listen on, with its token and TLS files. `localhost` is IPv4 and IPv6 loopback."""

    host: str = "localhost"
    token: str | None = field(default=None, repr=False)
    tls_cert: Path | None = None
    tls_key: Path | None = None

    def __post_init__(self) -> None:
        if not self.token and not is_loopback(self.host):
            raise CrossbookError(
                f"other machines can reach {self.host}; set --token, or listen on localhost"
            )
        if (self.tls_cert is None) != (self.tls_key is None):
            raise CrossbookError("TLS needs both --tls-cert and --tls-key")
