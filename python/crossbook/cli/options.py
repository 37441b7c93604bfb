"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(flag: str, help: str, **settings: Any) -> Any:
    """An option that the environment can also set: `--http-port` is `CROSSBOOK_HTTP_PORT`."""
    variable = "CROSSBOOK_" + flag.removeprefix("--").replace("-", "_").upper()
    return typer.Option(flag, help=help, envvar=variable, **settings)


def port(flag: str, help: str) -> Any:
    """An option for a port to listen on."""
    return option(flag, f"{help} 0 picks a free one.", min=0, max=65535, metavar="PORT")


Json = Annotated[bool, option("--json", "Print JSON.")]
LogJson = Annotated[bool, option("--log-json", "Write logs as JSON lines.")]
Host = Annotated[str, option("--host", "Address to listen on. Any but loopback needs --token.")]
Token = Annotated[str | None, option("--token", "Bearer token that callers must present.")]
TlsCert = Annotated[
    Path | None, option("--tls-cert", "Serve TLS with this PEM chain.", exists=True, dir_okay=False)
]
TlsKey = Annotated[
    Path | None, option("--tls-key", "The PEM key of --tls-cert.", exists=True, dir_okay=False)
]
