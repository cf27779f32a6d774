"""The replay page in Chromium: choosing a call, and keeping the reader's place."""

import pytest
from playwright.sync_api import expect

from tests.support.served import QUESTION, chat, saved, serve
from threadview.langgraph import MemoryMiddleware
from threadview.langgraph.database import open_database

pytestmark = pytest.mark.service

FORGETFUL = ["--no-working-memory"]
PHONE = {"width": 380, "height": 700}
HOSTILE = "</script><img src=x onerror=\"document.title='run'\"><b>bold</b>"


def test_calls_are_chosen_by_keyboard_and_by_pointer(visit, tmp_path):
    page = visit(saved(tmp_path, chat()), "--budget", 400, "--budget", 9_000, *FORGETFUL)
    page.get_by_role("button", name="400", exact=True).click()
    expect(page.locator("#call-title")).to_have_text("Call 22 of 22")
    expect(page.locator('[data-fate="recalled"] >> nth=0')).to_contain_text("6543")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#call-title")).to_have_text("Call 21 of 22")
    page.press('[data-fate="taken out"] > summary', "Enter")
    expect(page.locator("#messages ol li >> nth=0")).to_contain_text("6543")
    page.press("#chart", "Home")
    expect(page.locator("#tally")).to_have_text("2 sent")
    page.click("#chart")
    expect(page.locator("#call-title")).to_have_text("Call 11 of 22")
    page.get_by_role("button", name="9,000").press("Enter")
    expect(page.locator("#tally")).to_have_text("22 sent")


def test_search_says_which_calls_saw_the_text(visit, tmp_path):
    page = visit(saved(tmp_path, chat()), "--budget", 400, *FORGETFUL)
    page.keyboard.press("/")
    page.keyboard.type("PORT 6543.")
    expect(page.locator("#verdict")).to_have_text("This call saw the text")
    expect(page.locator("mark >> nth=0")).to_have_text("port 6543.")
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#verdict")).to_contain_text("This call did not see the text. Last seen in call")
    page.click("#verdict button")
    expect(page.locator("#verdict")).to_have_text("This call saw the text")
    page.fill("#search", "([")
    expect(page.locator("#verdict")).to_have_text("No message has that text")


def test_message_text_stays_text(visit, tmp_path):
    messages = [{"role": "user", "name": HOSTILE, "content": HOSTILE}]
    page = visit(saved(tmp_path, {"name": HOSTILE, "messages": messages}), "--budget", 400)
    page.fill("#search", "<img")
    page.click("#messages summary")
    expect(page.locator("pre").first).to_have_text(HOSTILE)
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
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_served_thread_shows_its_bills(visit, tmp_path):
    with open_database(db := tmp_path / "app.sqlite") as saver:
        _, model = serve(saver, middleware=[MemoryMiddleware(budget=300)])
    page = visit("t", "--db", db)
    expect(page.locator("#about")).to_contain_text("as they were sent")
    assert page.inner_text("#facts dd >> nth=0") == str(model.bills[-1])
    assert page.get_attribute("#plot .bill", "d").count("M") == len(model.bills)


def test_two_thousand_calls_make_a_small_document(visit, tmp_path):
    page = visit(saved(tmp_path, chat(1_998)), "--budget", 400, "--no-recall")
    expect(page.locator("#call-title")).to_have_text("Call 2,000 of 2,000")
    page.fill("#search", "garden")
    assert page.locator("*").count() < 1_500
    page.get_by_role("button", name="Show more").click()
    assert page.locator("#messages summary").count() == 200


def test_the_question_is_beside_the_chart_and_one_press_from_its_row(visit, tmp_path):
    page = visit(saved(tmp_path, chat(200)), "--budget", 90_000)
    chart, question = (page.locator(name).bounding_box() for name in ("#chart", "#question"))
    assert question["x"] > chart["x"] + chart["width"] and abs(question["y"] - chart["y"]) < chart["height"]
    expect(page.locator("#question")).to_contain_text(QUESTION)
    expect(page.locator("#messages summary").last).to_contain_text(QUESTION)
    page.focus("#chart")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#message-403")).to_be_focused()
    expect(page.locator("#message-403")).to_be_in_viewport()


def test_stepping_keeps_the_open_message_the_focus_and_the_place(visit, tmp_path):
    page = visit(saved(tmp_path, chat(120)), "--budget", 2_500, "--no-recall", *FORGETFUL)
    page.press("#chart", "Home")
    for _ in range(2):
        page.press("#chart", "PageUp")
    message = page.locator("#message-31")
    message.press("Enter")
    message.evaluate("node => node.scrollIntoView({block: 'center'})")
    place, fates = message.bounding_box()["y"], set()
    for _ in range(45):
        page.keyboard.press("ArrowRight")
        fates.add(message.locator(".fate").inner_text())
        assert message.bounding_box()["y"] == pytest.approx(place, abs=2)
    assert fates == {"sent", "left out"}
    expect(message).to_be_focused()
    expect(page.locator("#message-31 ~ pre")).to_contain_text("Item 14 on the agenda")


def test_on_a_phone_the_verdict_stays_on_screen(visit, tmp_path):
    page = visit(saved(tmp_path, chat(60)), "--budget", 2_000, "--budget", 4_000)
    page.set_viewport_size(PHONE)
    page.fill("#search", "garden")
    for name in ("#verdict", "#chart", "#question"):
        expect(page.locator(name)).to_be_in_viewport(ratio=1)
    page.locator("#messages summary").last.scroll_into_view_if_needed()
    for name in ("#verdict", "#previous"):
        expect(page.locator(name)).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
