"""The examples in the docs that need an engine."""

import re
import shlex
import subprocess

import pytest
from typer.testing import CliRunner

from crossbook.cli import app
from tests.support.engine import EngineProcess
from tests.support.reference import ROOT


def blocks(page, language, engine):
    text = (ROOT / "docs" / page).read_text().replace("localhost:3000", f"127.0.0.1:{engine.port}")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def sessions(page, engine):
    """Each command, and a pattern for what it prints."""
    [block] = blocks(page, "console", engine)
    for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
        yield shlex.split(command), re.escape(shown.strip()).replace("…", ".*")


@pytest.fixture
def fresh(tmp_path):
    with EngineProcess(tmp_path) as engine:
        yield engine


def test_examples_print_what_they_show(fresh, capsys):
    curls, commands = (list(sessions(page, fresh)) for page in ("http-api.md", "client.md"))
    [code] = blocks("client.md", "python", fresh)
    assert curls
    assert commands

    for command, shown in curls:
        assert re.fullmatch(shown, subprocess.check_output([*command, "-s"], text=True))
    for command, shown in commands:
        result = CliRunner().invoke(app, [*command[1:], "--url", fresh.url], catch_exceptions=False)
        assert result.exit_code == 0
        assert re.match(shown, result.stdout)
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"  # (.*)", code)
