"""Chromium, for the page's tests. Without it they are skipped, but not in CI."""

import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if path is None and not os.environ.get("JITSNE_REQUIRE_BROWSER"):
        pytest.skip("Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    """Open a document. Any request, dialog or error of its script fails the test."""
    mishaps, file = [], tmp_path / "map.html"

    def show(document, width=1200, height=700, **options):
        file.write_text(document, "utf-8")
        context = browser.new_context(
            viewport={"width": width, "height": height}, offline=True, **options
        )
        page = stack.enter_context(context).new_page()
        page.on(
            "request",
            lambda r: (
                r.url.startswith((file.as_uri(), "blob:", "data:"))
                or mishaps.append(r.url)
            ),
        )
        page.on("console", lambda m: m.type == "error" and mishaps.append(m.text))
        page.on("pageerror", lambda error: mishaps.append(error))
        page.on("dialog", lambda dialog: (mishaps.append(dialog), dialog.dismiss()))
        page.goto(file.as_uri())
        for frame in page.frames[1:] or page.frames:
            frame.wait_for_selector("body[data-ready]")
        return page

    with ExitStack() as stack:
        yield show
    assert not mishaps
