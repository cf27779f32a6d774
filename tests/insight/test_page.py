"""The replay page in Chromium, which `.ci/browser` installs."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.served import chat, run, saved, serve
from threadview.langgraph import MemoryMiddleware
from threadview.langgraph.database import open_database

pytestmark = pytest.mark.service

HOSTILE = "</script><img src=x onerror=\"document.title='run'\"><b>bold</b>"


@pytest.fixture(scope="module")
def browser():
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
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def open_page(*arguments):
        assert run("replay", *arguments, "--html", path).exit_code == 0
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert not faults


def test_calls_are_chosen_by_keyboard_and_by_pointer(visit, tmp_path):
    page = visit(saved(tmp_path, chat()), "--budget", 400, "--budget", 9_000)
    expect(page.locator("#call-title")).to_have_text("Call 22 of 22", use_inner_text=True)
    expect(page.locator('[data-fate="recalled"] >> nth=0')).to_contain_text("6543", use_inner_text=True)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#call-title")).to_have_text("Call 21 of 22", use_inner_text=True)
    page.press('[data-fate="left out"] > summary', "Enter")
    expect(page.locator("#messages ol li >> nth=0")).to_contain_text("6543", use_inner_text=True)
    page.press("#chart", "Home")
    expect(page.locator("#tally")).to_have_text("2 sent", use_inner_text=True)
    page.click("#chart")
    expect(page.locator("#call-title")).to_have_text("Call 11 of 22", use_inner_text=True)
    page.get_by_role("button", name="9,000").press("Enter")
    expect(page.locator("#tally")).to_have_text("22 sent", use_inner_text=True)


def test_search_says_which_calls_saw_the_text(visit, tmp_path):
    page = visit(saved(tmp_path, chat()), "--budget", 400)
    page.keyboard.press("/")
    page.keyboard.type("PORT 6543.")
    expect(page.locator("#messages-title")).to_have_text("This call saw the text", use_inner_text=True)
    expect(page.locator("mark >> nth=0")).to_have_text("port 6543.", use_inner_text=True)
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#messages-title")).to_have_text(
        "This call did not see the text", use_inner_text=True
    )
    page.fill("#search", "([")
    expect(page.locator("#messages-title")).to_have_text("No message has that text", use_inner_text=True)


def test_message_text_stays_text(visit, tmp_path):
    messages = [{"role": "user", "name": HOSTILE, "content": HOSTILE}]
    page = visit(saved(tmp_path, {"name": HOSTILE, "messages": messages}), "--budget", 400)
    page.fill("#search", "<img")
    page.click("summary")
    expect(page.locator("pre").first).to_have_text(HOSTILE, use_inner_text=True)
    assert page.inner_text("#name") == HOSTILE
    assert page.locator("img, b").count() == 0 and page.title() != "run"


def test_light_and_dark_and_a_narrow_screen(visit):
    page = visit("--example", "--budget", 1_000)

    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.click("#theme")
    assert background() == light
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_served_thread_shows_its_bills(visit, tmp_path):
    with open_database(db := tmp_path / "app.sqlite") as saver:
        _, model = serve(saver, middleware=[MemoryMiddleware(budget=300)])
    page = visit("t", "--db", db)
    expect(page.locator("#about")).to_contain_text("as they were sent", use_inner_text=True)
    assert page.inner_text("#facts dd >> nth=0") == str(model.bills[-1])
    assert page.get_attribute("#plot .bill", "d").count("M") == len(model.bills)


def test_two_thousand_calls_make_a_small_document(visit, tmp_path):
    page = visit(saved(tmp_path, chat(1_998)), "--budget", 400, "--no-recall")
    expect(page.locator("#call-title")).to_have_text("Call 2,000 of 2,000", use_inner_text=True)
    page.fill("#search", "garden")
    assert page.locator("*").count() < 1_500
    page.get_by_role("button", name="Show more").click()
    assert page.locator("#messages summary").count() == 200
