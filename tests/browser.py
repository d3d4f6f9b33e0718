"""Chromium for tests and for the manual's pictures."""

import shutil
from contextlib import contextmanager

import pytest


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    if (program := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        playwright.expect.set_options(timeout=60_000)
        browser = driver.chromium.launch(executable_path=program, args=["--no-proxy-server"])
        yield browser
        browser.close()


@contextmanager
def visiting(browser, server, role="review", **options):
    """A logged-in page. It fails if a script breaks, the content security policy bites, or another host is asked."""
    faults = []

    def check_request(request):
        if not request.url.startswith(server.url):
            faults.append(request.url)

    def check_message(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    with browser.new_context(base_url=server.url, **options) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", check_request)
        page.on("console", check_message)
        if role:
            page.goto(f"/login?token={server.tokens[role]}")
        yield page
    assert faults == []
