"""The examples in the docs that need an engine."""

import os
import re
import shlex
import subprocess

import pytest

from tests.support.engine import EngineProcess
from tests.support.pages import blocks, console_steps
from tests.support.processes import CROSSBOOK
from tests.support.reference import ROOT
from tests.support.waiting import wait_until


def aimed_at(engine, example):
    return example.replace("localhost:3000", f"127.0.0.1:{engine.port}")


@pytest.mark.parametrize("page", ["running-a-market", "classic-protocol", "http-api", "client"])
def test_each_command_prints_what_the_page_shows(page, tmp_path, redis_server):
    steps = console_steps(ROOT / f"docs/{page}.md")
    assert steps

    with EngineProcess(tmp_path / "data", "--redis", redis_server.url) as engine:
        environment = {"CROSSBOOK_URL": engine.url, "CROSSBOOK_DATA": str(engine.folder)}
        setup = f"""crossbook() {{ {shlex.join(CROSSBOOK)} "$@"; }}
            redis-cli() {{ command redis-cli -p {redis_server.port} "$@"; }}
        """

        def type_in(command):
            shell = ["bash", "-ec", setup + aimed_at(engine, command)]
            return subprocess.check_output(shell, env=os.environ | environment, text=True)

        for command, pattern in steps:
            if command.startswith("PAIR="):
                environment["PAIR"] = type_in(f"{command}; printf %s $PAIR")
            elif command.startswith("curl"):
                # A person types more slowly than the engine takes an order from Redis.
                wait_until(lambda it=command, wanted=pattern: re.fullmatch(wanted, type_in(it)))
            else:
                assert re.match(pattern, type_in(command)), command


def test_the_clients_example_prints_what_its_comments_show(tmp_path, capsys):
    [code] = blocks(ROOT / "docs/client.md", "python")

    with EngineProcess(tmp_path) as engine:
        exec(aimed_at(engine, code), {})
        assert capsys.readouterr().out.splitlines() == re.findall(r"  # (.*)", code)
