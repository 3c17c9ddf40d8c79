"""Chromium, kept off the network. A test file gets it with `from tests.browser import browser`."""

import shutil

import pytest

_OFFLINE = ["background-networking", "component-update", "sync", "quic"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", "--disable-gpu", *(f"--disable-{name}" for name in _OFFLINE)]
        flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost")
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


def page_within(browser, url, **options):
    """A page that can reach nothing but `url`."""
    page = browser.new_page(**options)
    page.set_default_timeout(120_000)
    page.route(lambda asked: not asked.startswith(url), lambda route: route.abort())
    return page
