"""What the API's tests share."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx2

from crossbook.engine.http.gateway import HttpSettings, serve_engine
from crossbook.engine.service import Engine
from crossbook.engine.settings import EngineSettings

TOKENS = {"public": "market-data", "usual": "s3cret/+(x)?>~", "admin": "the-boss"}
NO_ID = "00000000-0000-4000-8000-000000000002"


def order(user, pair, side, price, quantity, **terms):
    amounts = {"price": str(price), "quantity": str(quantity)}
    return {"user_id": user, "pair": pair, "side": side, **amounts, **terms}


def place(engine, *arguments, **terms):
    return engine.post("/v1/orders", **order(*arguments, **terms))


def failure(response):
    return response.status_code, response.json()["error"]["reason"]


def socket_url(url):
    return url.replace("http", "ws", 1) + "/v1/ws"


@contextlib.asynccontextmanager
async def in_process(folder, *more_routes, **settings):
    """An engine on the test's own event loop, for tests that lower a limit or reach inside."""
    engine = Engine(EngineSettings(folder=folder, **settings))
    async with (
        serve_engine(engine, HttpSettings(port=0), more_routes) as url,
        httpx2.AsyncClient(base_url=url, timeout=30, trust_env=False) as http,
    ):
        await http.post("/v1/pairs", json={"base": "BTC", "quote": "USD"})
        yield SimpleNamespace(engine=engine, url=url, http=http)


@contextlib.contextmanager
def faulty_proxy(engine, *faults):
    """Meets each request with the next fault: "lose" the engine's answer, or give a status."""
    faults = list(faults)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            fault = faults.pop(0) if faults else None
            if isinstance(fault, int):
                return self.send_error(fault)
            reply = engine.http.request(self.command, self.path, content=body)
            if fault != "lose":
                self.send_response(reply.status_code)
                self.end_headers()
                self.wfile.write(reply.content)

        do_GET = do_DELETE = do_PATCH = do_POST  # noqa: N815

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()
    assert not faults
