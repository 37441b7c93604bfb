"""A page on another site, in a real Chromium, against an engine with no token."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from tests.api.rig import TOKENS, place
from tests.support.waiting import wait_until

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")

TRY_EVERYTHING = """async ([engine, base, user]) => {
    const add = `${engine}/add_pair?price_ticker=${base}&ref_ticker=new`;
    const load = (tag, src) => new Promise(done => {
        const settings = {referrerPolicy: "no-referrer", onload: done, onerror: done, src};
        document.body.append(Object.assign(document.createElement(tag), settings));
    });
    const cancel = {method: "POST", mode: "no-cors", body: JSON.stringify({user_id: user})};
    await Promise.allSettled([
        ...["img", "script", "iframe"].map(tag => load(tag, add)),
        fetch(add, {mode: "no-cors", referrerPolicy: "no-referrer"}),
        fetch(`${engine}/v1/cancel_all`, cancel),
    ]);
    return fetch(`${engine}/v1/users/${user}/orders`).then(it => it.text(), () => "");
}"""
OPEN_SOCKET = """([engine, token]) => new Promise(done => {
    const encoded = btoa(token).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
    const url = engine.replace("http", "ws") + "/v1/ws";
    const socket = new WebSocket(url, ["crossbook", "bearer." + encoded]);
    socket.onmessage = () => done(true);
    socket.onerror = () => done(false);
})"""


class BlankPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("content-type", "text/html")
        self.end_headers()
        self.wfile.write(b"<body>another site</body>")

    def log_message(self, *arguments):
        pass


def refusals(engine):
    lines = engine.http.get("/metrics").text.splitlines()
    return sum(float(it.split()[-1]) for it in lines if "_count{" in it and '"403"' in it)


def test_another_site_can_neither_act_nor_read(engine, guarded, pair, base, ann):
    place(engine, ann, pair, "buy", 1, 1)
    before = engine.get("/v1/pairs")["sequence"]
    add = f"{engine.url}/add_pair?price_ticker={base}&ref_ticker=new"
    # One name leads to loopback, as it would after DNS rebinding, and no other leads anywhere.
    rules = "MAP other.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    # Not every browser has Chromium's own protection, so the engine must do without it.
    flags = [f"--host-resolver-rules={rules}", "--disable-features=LocalNetworkAccessChecks"]
    with ThreadingHTTPServer(("127.0.0.1", 0), BlankPage) as site, sync_playwright() as playwright:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        page, rebound = browser.new_page(), f"http://other.test:{engine.port}"

        for address, target in [
            (f"http://other.test:{site.server_port}", engine.url),
            (f"http://127.0.0.1:{site.server_port}", engine.url),
            (rebound, rebound),
        ]:
            page.goto(address)
            refused = refusals(engine)
            assert ann not in page.evaluate(TRY_EVERYTHING, [target, base, ann])
            assert not page.evaluate(OPEN_SOCKET, [target, "x"])
            wait_until(lambda refused=refused: refusals(engine) >= refused + 6)

        for link, text in ((add, "cross_site"), (f"{engine.url}/docs", "crossbook engine")):
            page.goto(f"http://other.test:{site.server_port}")
            with page.expect_navigation():
                page.evaluate("link => { location = link }", link)
            assert text in page.content()
        assert engine.get("/v1/pairs")["sequence"] == before

        # The same calls work from the engine's own pages, so it was the guard that stopped them.
        assert page.evaluate(OPEN_SOCKET, [engine.url, "x"])
        assert '"orders":[]' in page.evaluate(TRY_EVERYTHING, [engine.url, base, ann])
        assert engine.get(f"/v1/pairs/{base}-NEW")
        page.goto(guarded.url)
        assert page.evaluate(OPEN_SOCKET, [guarded.url, TOKENS["usual"]])
        assert not page.evaluate(OPEN_SOCKET, [guarded.url, "wrong"])
        browser.close()
        site.shutdown()
