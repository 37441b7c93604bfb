"""The command line's start-up, against an empty Typer app."""

import tempfile
from functools import partial
from pathlib import Path

from benches.children import EMPTY_APP, child_ms
from benches.harness import compare, interleave
from tests.support.engine import EngineProcess

FETCH = "import httpx2; print(httpx2.get(argument, trust_env=False, verify=False).text)"


def time_command(label, arguments, check, floor_line="pass", *floor_arguments):
    ours, floor = interleave(
        partial(child_ms, "-m", "crossbook", *arguments, check=check),
        partial(child_ms, "-c", EMPTY_APP.format(floor_line), *floor_arguments),
    )
    compare(label, ours, "floor", floor, " ms", at_most=2)


def main():
    time_command("--version", ["--version"], lambda out: out.startswith(b"crossbook "))
    for arguments, shown in ((["--help"], b"aggregate"), (["engine", "--help"], b"--redis")):
        label = " ".join(arguments)
        time_command(label, arguments, lambda out, shown=shown: shown in out, "pass", "--help")
    with tempfile.TemporaryDirectory() as folder, EngineProcess(Path(folder)) as engine:
        for start, count in ((0, 10), (10, 100)):
            for number in range(start, count):
                engine.post("/v1/pairs", base=f"COIN{number}", quote="USD")
            time_command(
                f"pair list, {count} pairs",
                ["pair", "list", "--url", engine.url],
                lambda out, count=count: out.count(b"-USD") == count,
                *(FETCH, f"{engine.url}/v1/pairs"),
            )
