"""The files under deploy/, as far as they can be checked with no Docker engine or systemd."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import typer
import yaml

from crossbook.cli import app
from crossbook.client import Client
from tests.support.engine import EngineProcess
from tests.support.redis_server import RedisServer
from tests.support.reference import ROOT
from tests.support.waiting import wait_until

DEPLOY = ROOT / "deploy"
UNIT = DEPLOY / "crossbook-engine.service"
SECRETS = {"CROSSBOOK_TOKEN": "token", "REDIS_PASSWORD": "password"}


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def parsed(name, *arguments):
    """A command's settings, as the real command line reads them."""
    return typer.main.get_command(app).commands[name].make_context(name, [*arguments]).params


def test_the_images_command_and_variables_are_understood(monkeypatch):
    text = (DEPLOY / "Dockerfile").read_text()
    for name, value in re.findall(r"(CROSSBOOK_\w+)=(\S+)", text):
        monkeypatch.setenv(name, value)
    settings = parsed(*json.loads(re.search(r"^CMD (.*)", text, re.MULTILINE)[1]))
    assert f"VOLUME {settings['data']}\n" in text
    assert f"EXPOSE {settings['http_port']} " in text
    assert settings["host"] == "0.0.0.0"


def test_the_units_engine_keeps_its_data_where_it_may_write():
    unit = dict(re.findall(r"^(\w+)=(.*)", UNIT.read_text(), re.MULTILINE))
    settings = parsed(*shlex.split(unit["ExecStart"])[1:])
    assert str(settings["data"]) == f"/var/lib/{unit['StateDirectory']}"


@needs("systemd-analyze")
def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    # It insists that the program exists.
    copy = tmp_path / UNIT.name
    copy.write_text(UNIT.read_text().replace("/opt/crossbook/bin/crossbook", sys.executable))
    checked = subprocess.run(["systemd-analyze", "verify", copy], capture_output=True, text=True)
    assert checked.returncode == 0
    assert UNIT.name not in checked.stderr


@needs("docker-compose")
def test_compose_accepts_the_file_only_with_its_secrets():
    def config(env):
        command = ["docker-compose", "--env-file", os.devnull, "config", "--quiet"]
        env = {"PATH": os.environ["PATH"], **env}
        return subprocess.run(command, cwd=DEPLOY, env=env, capture_output=True, text=True)

    accepted = config(SECRETS)
    assert (accepted.returncode, accepted.stderr) == (0, "")
    assert "CROSSBOOK_TOKEN" in config({"REDIS_PASSWORD": "password"}).stderr


def test_composes_commands_fail_over_as_plain_processes(tmp_path):
    text = (DEPLOY / "compose.yaml").read_text()
    services = yaml.safe_load(re.sub(r"\$\{(\w+).*?\}", lambda m: SECRETS[m[1]], text))["services"]
    redis = RedisServer(tmp_path / "redis", *shlex.split(services["redis"]["command"])[1:])

    def process(name):
        service, address = services[name], f"@127.0.0.1:{redis.port}"
        env = {k: v.replace("@redis:6379", address) for k, v in service["environment"].items()}
        settings = parsed(*shlex.split(service["command"]))
        host_port, port = service["ports"][0].split(":")[1:]
        assert settings["advertise_url"] == f"http://localhost:{host_port}"
        assert str(settings["http_port"]) == port == service["healthcheck"]["test"][-1]
        engine = EngineProcess(tmp_path / name, env=env)
        engine.http.headers["authorization"] = "Bearer token"
        return engine

    def is_healthy(engine):
        check = [
            sys.executable,
            *services["standby"]["healthcheck"]["test"][2:-1],
            str(engine.port),
        ]
        return not subprocess.run(check, env=os.environ | SECRETS, capture_output=True).returncode

    first, second = process("engine"), process("standby")
    client = Client([first.url, second.url], token="token")
    with redis, first, second.start(wait=False).service, client:
        wait_until(lambda: is_healthy(second))
        assert not second.is_ready()
        client.add_pair("BTC", "USD")
        client.limit("alice", "BTC-USD", "buy", 100, 1)
        first.kill()
        assert not is_healthy(first)
        assert client.limit("bob", "BTC-USD", "sell", 100, 1).order.status == "filled"
        assert all("message" in json.loads(line) for line in second.service.stderr.splitlines())
