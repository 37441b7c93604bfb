import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.waiting import PATIENCE_S

expect.set_options(timeout=1000 * PATIENCE_S)


# Playwright holds an event loop for as long as it runs, so it must end with the module.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """A page that must raise no error and break no rule of its policy."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Failed to load resource" in m.text or faults.append(m.text))
        yield page
    assert faults == []


@pytest.fixture
def plain_page(page):
    """One with no charts, whose library takes long to start."""
    page.route("**/plotly.js", lambda route: route.fulfill(content_type="text/javascript"))
    return page
