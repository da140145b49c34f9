"""Fixtures that drive the system's Chromium. To use them, put this in a folder's conftest.py:

    from tests.browsing import browser, new_page, page  # noqa: F401

While Playwright runs, it holds the thread's event loop. So the browser lasts for one module, and
such a module can have no async tests.
"""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

DESKTOP = {"viewport": {"width": 1280, "height": 900}}
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}

_NAMES = "chromium", "chromium-browser", "google-chrome"


def launch(playwright):
    """Without a Chromium on PATH, it takes the one from `playwright install chromium`."""
    return playwright.chromium.launch(
        executable_path=next(filter(None, map(shutil.which, _NAMES)), None)
    )


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=15_000)
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def new_page(browser, stack):
    """Makes a page with its own cookies. A script error or a breach of the CSP fails the test."""
    contexts, errors = [], []

    def note(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    def make(**options):
        context = browser.new_context(**{"base_url": stack.url("shop"), **DESKTOP, **options})
        context.set_default_timeout(15_000)
        context.on("weberror", lambda error: errors.append(str(error.error)))
        context.on("console", note)
        contexts.append(context)
        return context.new_page()

    yield make
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def page(new_page):
    return new_page()
