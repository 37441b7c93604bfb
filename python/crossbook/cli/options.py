"""Options that several commands share."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

REDIS_URL = "redis://localhost:6379"

type _Command = Callable[..., None]


def option(flag: str, help: str, **settings: Any) -> Any:
    """An option that the environment can also set: `--http-port` is `CROSSBOOK_HTTP_PORT`."""
    variable = "CROSSBOOK_" + flag.removeprefix("--").replace("-", "_").upper()
    return typer.Option(flag, help=help, envvar=variable, **settings)


def port(flag: str, help: str) -> Any:
    """An option for a port to listen on."""
    return option(flag, f"{help} 0 picks a free one.", min=0, max=65535, metavar="PORT")


def grouped(**groups: Callable[..., object]) -> Callable[[_Command], _Command]:
    """Let commands share options: each keyword names a parameter of the command, and its maker.

    The command line gets the maker's parameters in that one's place, and the command what it makes.
    """
    options = {name: _parameters(make) for name, make in groups.items()}

    def decorate(command: _Command) -> _Command:
        @functools.wraps(command, assigned=("__module__", "__name__", "__doc__"))
        def run(**values: Any) -> None:
            for name, make in groups.items():
                values[name] = make(**{it.name: values.pop(it.name) for it in options[name]})
            command(**values)

        spread = [it for own in _parameters(command) for it in options.get(own.name, [own])]
        run.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
        return run

    return decorate


def _parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    # An annotation may name what is imported only for type checking.
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    return [it.replace(kind=it.KEYWORD_ONLY) for it in signature.parameters.values()]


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
