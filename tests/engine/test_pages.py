"""The terminal sessions in the engine's pages, typed into a shell."""

import os
import re
import shlex
import subprocess

import pytest

from tests.support.engine import EngineProcess
from tests.support.processes import CROSSBOOK
from tests.support.reference import ROOT
from tests.support.waiting import wait_until


@pytest.mark.parametrize("page", ["running-a-market.md", "classic-protocol.md"])
def test_each_command_prints_what_the_page_shows(page, tmp_path, redis_server):
    blocks = re.findall(r"^```console\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks), re.M)
    assert steps

    with EngineProcess(tmp_path / "data", "--redis", redis_server.url) as engine:
        environment = {"CROSSBOOK_URL": engine.url, "CROSSBOOK_DATA": str(engine.folder)}
        setup = f"""crossbook() {{ {shlex.join(CROSSBOOK)} "$@"; }}
            redis-cli() {{ command redis-cli -p {redis_server.port} "$@"; }}
        """

        def type_in(command):
            command = command.replace("localhost:3000", f"127.0.0.1:{engine.port}")
            shell = ["bash", "-ec", setup + command]
            return subprocess.check_output(shell, env=os.environ | environment, text=True)

        for command, shown in steps:
            pattern = re.escape(shown.strip()).replace("…", ".*")
            if command.startswith("PAIR="):
                environment["PAIR"] = type_in(f"{command}; printf %s $PAIR")
            elif command.startswith("curl"):
                # A person types more slowly than the engine takes an order from Redis.
                wait_until(lambda it=command, wanted=pattern: re.match(wanted, type_in(it)))
            else:
                assert re.match(pattern, type_in(command)), command
