"""The page in Chromium, against real servers."""

import re
import signal

import pytest
from playwright.sync_api import expect

from crossbook.client import Client
from tests.aggregator.rig import write_capture
from tests.support.engine import EngineProcess
from tests.support.processes import Service
from tests.support.waiting import wait_until

MARKUP = "<img src=x onerror=alert(1)>"


def rows(page, selector):
    """The visible text of each row that has any."""
    texts = (" ".join(text.split()) for text in page.locator(f"{selector} tr").all_inner_texts())
    return [text for text in texts if text]


def send(page, outcome):
    """Press Enter in the ticket, and again if a slow machine had made the page stale."""

    def attempt():
        page.keyboard.press("Enter")
        expect(page.locator("[name=send]")).to_be_enabled()
        note = page.locator("#ticket-note").inner_text()
        assert note.startswith((outcome, "Not sent")), note
        return note.startswith(outcome)

    wait_until(attempt)


@pytest.fixture
def engine(tmp_path):
    with EngineProcess(tmp_path, "--dashboard-trading") as engine, Client(engine.url) as client:
        engine.client = client
        yield engine


def test_the_demo_shows_every_panel_in_both_schemes_and_on_a_phone(page, tmp_path):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    ports = ("--http-port", 0, "--grpc-port", 0)
    with Service("demo", *ports, env={"TMPDIR": str(tmp_path)}) as demo:
        url = demo.wait_for(r"Dashboard +(\S+)\n", timeout_s=90)[1]
        page.goto(url)
        expect(page.locator("#status")).to_have_text("Live")
        expect(page.locator("#origin")).to_have_text("Simulated prices")
        expect(page.locator("#feeds tbody")).to_contain_text("crossbooklive")
        expect(page.locator("#quote tbody")).to_contain_text(re.compile(r"with fees[\d,.]+"))
        expect(page.locator(".chart .js-line")).to_have_count(4)
        expect(page.locator("main .panel:visible")).to_have_count(9)
        colours = page.locator("#feeds td.venue").evaluate_all(
            "cells => cells.map(cell => getComputedStyle(cell).color)"
        )
        assert len(set(colours)) == 5
        expect(page.locator("#bids")).not_to_have_text(page.locator("#bids").text_content())

        expect(page.locator("body")).to_have_css("background-color", "rgb(241, 243, 246)")
        page.emulate_media(color_scheme="dark")
        expect(page.locator("body")).to_have_css("background-color", "rgb(11, 14, 19)")
        line = page.locator("#price-chart .js-line").first
        expect(line).to_have_css("stroke", "rgb(110, 163, 255)")

        page.set_viewport_size({"width": 360, "height": 740})
        wait_until(lambda: page.evaluate("document.documentElement.scrollWidth") == 360)

        page.get_by_label("Market", exact=True).select_option(label="ETH-USD")
        expect(page.locator("#state")).to_have_text("open")
        expect(page.locator("#quote")).to_be_hidden()
        page.reload()
        expect(page).to_have_title("ETH-USD · crossbook")
    assert all(each.startswith(url) for each in asked)


def test_trading_by_keyboard_is_exact_and_markup_stays_text(plain_page, engine):
    page, keys = plain_page, plain_page.keyboard
    page.goto(engine.url)
    expect(page.locator("#no-markets")).to_contain_text("crossbook pair add")
    pair = engine.client.add_pair("<b>x</b>", "<i>&amp;", tick_size="0.01", lot_size="0.1").pair
    engine.client.limit("maker", pair, "buy", "90071992547409.93", "0.1")
    expect(page.locator("#bid")).to_have_text("90,071,992,547,409.93")

    for _ in range(10):
        keys.press("Tab")
        if page.evaluate("document.activeElement.name") == "side":
            break
    keys.press("ArrowRight")
    for text in (MARKUP, "", "90071992547409.93", "0.35"):
        keys.press("Tab")
        keys.type(text)
    send(page, "Refused: ")
    keys.press("Backspace")
    send(page, "Order open: 0.1 of 0.3 filled.")

    expect(page.locator("#orders tbody tr")).to_have_count(1)
    expect(page.locator("#vwap")).to_have_text("90,071,992,547,409.9300")
    assert rows(page, "#orders tbody") == [f"sell {pair} 90,071,992,547,409.93 0.2 Cancel"]
    assert rows(page, "#asks") == ["90,071,992,547,409.93 0.2 0.2"]
    assert rows(page, "#tape tbody")[0].endswith("90,071,992,547,409.93 ▾ 0.1")
    assert rows(page, "#pairs tbody") == [f"{pair} open 0.01 0.1"]
    assert page.locator("#orders-user").inner_text() == MARKUP
    assert page.locator("body b, body i, main img").count() == 0
    assert len(engine.client.open_orders(MARKUP)) == 1

    for _ in range(3):
        keys.press("Tab")
        if page.evaluate("document.activeElement.textContent") == "Cancel":
            break
    keys.press("Enter")
    expect(page.locator("#orders-note")).to_have_text("None.")
    expect(page.locator("#orders h2")).to_be_focused()
    assert engine.client.open_orders(MARKUP) == []


def test_an_order_counts_once_and_a_restart_shows_as_stale(plain_page, engine):
    page = plain_page
    engine.client.add_pair("BTC", "USD")
    page.goto(engine.url)
    page.get_by_label("Price", exact=True).fill("100")
    page.get_by_label("Quantity").fill("2")

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page.route(re.compile(r"/orders\?$"), lose_the_answer, times=1)
    send(page, "Outcome unknown")
    send(page, "Order open: 0 of 2 filled")
    expect(page.locator("#bid")).to_have_text("100")
    page.get_by_label("Price", exact=True).clear()
    assert len(engine.client.open_orders("you")) == 1

    engine.kill()
    expect(page.locator("#status")).to_have_text("Stale")
    expect(page.get_by_role("alert")).to_contain_text("the server does not answer")
    expect(page.locator("main")).to_have_css("filter", "grayscale(1)")
    page.locator("#bids tr").first.click()
    page.get_by_label("Quantity").fill("5")
    expect(page.get_by_label("Price", exact=True)).to_have_value("100")
    send(page, "Not sent")

    engine.start()
    engine.client.limit("other", "BTC-USD", "buy", 101, 1)
    expect(page.locator("#bid")).to_have_text("101")
    expect(page.locator("#status")).to_have_text("Live")
    expect(page.get_by_role("alert")).to_be_hidden()

    # A server that hangs gives no error at first.
    engine.service.process.send_signal(signal.SIGSTOP)
    expect(page.locator("#status")).to_have_text("Stale")
    engine.service.process.send_signal(signal.SIGCONT)
    engine.client.update_pair("BTC-USD", state="halted")
    expect(page.locator("#status")).to_have_text("Live, halted")


def test_it_asks_for_the_token_and_keeps_it_out_of_urls(plain_page, tmp_path):
    page, asked = plain_page, []
    page.on("request", lambda request: asked.append(request.url))
    options = ("--token", "s3cret", "--public-token", "s3en", "--dashboard-trading")
    engine = EngineProcess(tmp_path, *options)
    engine.http.headers["authorization"] = "Bearer s3cret"

    def enter(token):
        expect(page.get_by_label("Token")).to_be_focused()
        page.keyboard.type(token + "\n")

    with engine:
        engine.post("/v1/pairs", base="BTC", quote="USD")
        page.goto(engine.url)
        enter("wrong")
        expect(page.locator("#login-note")).to_have_text("The server refused that token.")
        expect(page.locator("main")).to_be_hidden()
        enter("s3en")
        expect(page.locator("#status")).to_have_text("Live")
        expect(page.locator("#ticket:visible, #orders:visible")).to_have_count(0)

        page.evaluate("sessionStorage.clear()")
        enter("s3cret")
        expect(page.locator("#ticket")).to_be_visible()
        page.reload()
        expect(page.locator("#ticket")).to_be_visible()
    assert not any("s3" in url for url in [*asked, page.url])


def test_an_aggregator_shows_its_own_panels(plain_page, tmp_path):
    page = plain_page
    events = [(0, "BTC-USD", "book", "100", "100.5"), (1, "BTC-USD", "trade", "100", "1")]
    capture = write_capture(tmp_path / "day.jsonl", events)
    with Service("aggregate", "--replay", capture, "--speed", 0, "--grpc-port", 0) as aggregator:
        page.goto(aggregator.wait_for(r"HTTP on (\S+)\n")[1])
        expect(page.locator("#last")).to_have_text("100.0")
        expect(page.locator("#origin")).to_have_text("Replay")
        expect(page.locator("#spread")).to_have_text("Spread 0.5 (49.88 bps)")
        assert rows(page, "#asks") + rows(page, "#bids") == ["okx 100.5 2 2", "okx 100.0 1 1"]
        expect(page.locator("#ticket:visible, #pairs:visible, nav a")).to_have_count(0)

        page.get_by_label("Size to fill").fill("1.5")
        expect(page.locator("#quote-note")).to_contain_text("only 1 can be sold")
        assert rows(page, "#quote tbody")[0] == "Total with fees 150.750 100.000"
        page.get_by_label("Size to fill").fill("lots")
        expect(page.locator("#quote tbody tr")).to_have_count(0)
        expect(page.locator("#quote-note")).to_contain_text("lots")
