"""The CPU time of whole commands."""

import resource
import subprocess
import sys

EMPTY_APP = """
import typer
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
@app.command()
def main(argument: str = typer.Argument("")):
    {}
app()
"""
"""The floor of a command: a Typer app that does nothing but the line put in its place."""


def child_ms(*arguments, check=None):
    """Of `python ARGUMENTS`, whose output must pass `check`."""

    def used_ms():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return 1e3 * (usage.ru_utime + usage.ru_stime)

    before = used_ms()
    command = [sys.executable, *map(str, arguments)]
    child = subprocess.run(command, capture_output=True, check=False)
    assert child.returncode == 0, child.stderr.decode()
    assert check is None or check(child.stdout), child.stdout[:1000]
    return used_ms() - before
