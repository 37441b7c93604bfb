"""An engine in a process of its own."""

import signal

import httpx2

from tests.support.processes import Service, free_port
from tests.support.waiting import wait_until


class EngineProcess:
    """`crossbook engine` on `folder`. `kill` and `start` keep the port and the options."""

    def __init__(self, folder, *options, **settings):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx2.Client(base_url=self.url, timeout=30, trust_env=False, verify=False)
        self._arguments = ("engine", "--data", folder, "--http-port", self.port, *options)
        self._settings = settings
        self.service = None

    def start(self, *, wait=True):
        """Start it, and wait until it takes orders."""
        if self.service:
            self.service.__exit__(None)
        self.service = Service(*self._arguments, **self._settings)
        if wait:
            wait_until(self.is_ready, timeout_s=60)
        return self

    def is_ready(self):
        assert self.service.process.poll() is None, self.service.stderr
        try:
            return self.http.get("/readyz").is_success
        except httpx2.TransportError:
            return False

    def kill(self):
        self.service.stop(signal.SIGKILL)

    def stop(self):
        """Stop it cleanly, and return the exit status."""
        return self.service.stop()

    def get(self, path, **query):
        """The JSON of a request that must succeed."""
        return self.http.get(path, params=query).raise_for_status().json()

    def post(self, path, **body):
        """The JSON of a request that must succeed."""
        return self.http.post(path, json=body).raise_for_status().json()

    def __enter__(self):
        return self.start()

    def __exit__(self, *failure):
        self.http.close()
        self.service.__exit__(*failure)
