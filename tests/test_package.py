"""What holds for every command and every public name."""

import subprocess
import sys

import pytest
import typer

import crossbook
from crossbook.cli import app

SERVERS = {"redis", "grpc", "uvicorn", "starlette", "websockets", "httpx2", "uvloop", "asyncio"}
HEAVY = SERVERS | {"numpy", "pyarrow", "plotly", "prometheus_client"}


def commands(command, path="crossbook"):
    yield pytest.param(command, id=path)
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{path} {name}")


@pytest.mark.parametrize("command", list(commands(typer.main.get_command(app))))
def test_help_has_an_example_and_the_environment_can_set_each_option(command):
    assert "crossbook " in command.epilog
    options = {it.name: it.envvar for it in command.params if it.param_type_name == "option"}
    unset = {name for name, variable in options.items() if not variable}
    if command.callback and command.callback.__module__ == "crossbook.cli.trading":
        # A stray variable must not become part of an order.
        assert options.keys() - unset == {"url", "token", "as_json"}
    else:
        assert unset <= {"version"}


@pytest.mark.parametrize(
    "code", ["from crossbook import OrderBook, Exchange", "import crossbook.cli"]
)
def test_importing_loads_no_heavy_library(code):
    report = f"{code}\nimport sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", report], text=True).split()

    assert "crossbook._core" in loaded
    assert HEAVY.intersection(loaded) == set()


def test_every_public_name_is_there_and_documented():
    assert [name for name in crossbook.__all__ if not getattr(crossbook, name).__doc__] == []
