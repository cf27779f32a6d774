"""Chromium, which `.ci/browser` installs, for the tests of the replay page."""

import shutil

import pytest

from tests.support.served import run


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "Chromium is not installed. On Debian, run .ci/browser."
    quiet = [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens the page for `replay` with these arguments. It must raise no error and fetch nothing."""
    path, faults = tmp_path / "replay.html", []
    page = browser.new_page()
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on(
        "request", lambda request: request.url.startswith(tmp_path.as_uri()) or faults.append(request.url)
    )

    def open_page(*arguments):
        assert run("replay", *arguments, "--html", path).exit_code == 0
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert not faults
