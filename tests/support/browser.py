"""A real browser for tests. Import `browser` and `page` into a test module to use them."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@contextmanager
def chromium():
    """The system's Chromium, or else the one that `playwright install chromium` fetches."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        if not path and not Path(playwright.chromium.executable_path).exists():
            pytest.skip("Chromium is not installed")
        launched = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        yield launched
        launched.close()


# Playwright runs an event loop while it is open, which would break later tests that start theirs.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A fresh tab. A script error in it fails the test."""
    with browser.new_context(viewport={"width": 1100, "height": 760}) as context:
        tab, errors = context.new_page(), []
        tab.on("pageerror", lambda error: errors.append(error))
        yield tab
    assert not errors


def assert_accessible(page):
    """Run all of axe-core's default rules, WCAG A and AA among them, on the page as it stands."""
    results = Axe().run(page)
    assert not results.violations_count, results.generate_report()
