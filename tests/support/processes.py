"""Running `crossbook` as a user does."""

import os
import random
import re
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.waiting import PATIENCE_S, wait_until

CROSSBOOK = [sys.executable, "-m", "crossbook"]
_ports = random.SystemRandom()


def free_port():
    """A port below the kernel's ephemeral range, so it stays free while its server restarts."""
    while True:
        port = _ports.randrange(10_000, 32_000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


def crossbook(*arguments, env=None, **settings):
    """Run a command to its end."""
    return subprocess.run(
        [*CROSSBOOK, *map(str, arguments)],
        env=os.environ | (env or {}),
        **{"capture_output": True, "text": True, "timeout": 120} | settings,
    )


class Service:
    """A command in the background. Leaving the `with` block kills it."""

    def __init__(self, *arguments, program=CROSSBOOK, env=None, **settings):
        self._folder = tempfile.TemporaryDirectory()
        self._stdout, self._stderr = (Path(self._folder.name, name) for name in ("out", "err"))
        with self._stdout.open("w") as stdout, self._stderr.open("w") as stderr:
            self.process = subprocess.Popen(
                [*map(str, program), *map(str, arguments)],
                env=os.environ | (env or {}),
                **{"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr} | settings,
            )

    @property
    def stdout(self):
        return self._stdout.read_text()

    @property
    def stderr(self):
        return self._stderr.read_text()

    def wait_for(self, pattern, timeout_s=PATIENCE_S):
        """Return the match once `pattern` is in the output or the log."""

        def search():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.stdout + self.stderr)
            assert match or not ended, f"ended without printing {pattern!r}:\n{self.stderr}"
            return match

        return wait_until(search, timeout_s)

    def stop(self, number=signal.SIGTERM):
        """Send a signal and return the exit status."""
        self.process.send_signal(number)
        return self.process.wait(PATIENCE_S)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.stop(signal.SIGKILL)
        # pytest shows this when the test has failed.
        print(self.stderr[-4000:] if failure[0] or "PYTEST_VERSION" in os.environ else "", end="")
        self._folder.cleanup()
