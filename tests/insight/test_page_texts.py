"""The replay page in Chromium: finding a text, and showing what was sent."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.served import FACT, QUESTION, chat, filler, order_desk, run_json, saved, serve, tool_step
from threadview.langgraph import MemoryMiddleware
from threadview.langgraph.database import open_database

pytestmark = pytest.mark.service

LEFT_OF_WORD = """(node, word) => {
    const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
    while (!walker.nextNode().data.includes(word));
    const range = new Range(), start = walker.currentNode.data.indexOf(word);
    range.setStart(walker.currentNode, start);
    range.setEnd(walker.currentNode, start + word.length);
    return range.getBoundingClientRect().left;
}"""


def user(text):
    return {"role": "user", "content": text}


def blocks(page, position):
    """The texts of an opened message, by their titles."""
    page.click(f"#message-{position}")
    titles, texts = (
        page.locator(f"#message-{position} ~ {tag}").all_text_contents() for tag in ("h3", "pre")
    )
    return dict(zip(titles, texts, strict=True))


@pytest.mark.parametrize(
    "words", [["שלום", "Docker", "עובד"], ["Docker", "לא", "עובד"], ["مرحبا", "Python", "عالم"]]
)
def test_right_to_left_text_reads_from_the_right(visit, tmp_path, words):
    page = visit(saved(tmp_path, [user(" ".join(words))]), "--budget", 400)
    page.click("#message-0")
    for place in ("#message-0 .line", "#messages pre", "#question .quote"):
        lefts = [page.locator(place).evaluate(LEFT_OF_WORD, word) for word in words]
        assert lefts == sorted(lefts, reverse=True)


def test_each_line_has_its_own_direction_and_controls_are_spelled_out(visit, tmp_path):
    text = "open report\u202efdp.exe \x1b[31m now\nשלום עולם"
    page = visit(saved(tmp_path, {"name": "a\u202eb", "messages": [user(text)]}), "--budget", 400)
    page.click("#message-0")
    expect(page.locator("#messages pre [dir=ltr]")).to_have_text(r"open report\u202efdp.exe \x1b[31m now")
    expect(page.locator("#messages pre [dir=rtl]")).to_have_text("שלום עולם")
    assert "\u202e" not in page.inner_text("body") + page.title()


def test_the_page_and_explain_find_the_same_spellings(visit, tmp_path):
    arguments = json.dumps({"code": 'loss(reduction="mean")\nreturn x', "path": "C:\\logs\\new"})
    result = json.dumps({"city": "Zürich 🙂", "sum": "a+b (c)"})
    file = saved(tmp_path, [user("The cafe\u0301 is open."), *tool_step("c", result, arguments)])
    page = visit(file, "--budget", 900)
    present = [
        'reduction="mean"',
        r"reduction=\"mean\"",
        "C:\\logs\\new",
        '") return x',
        "CAFÉ",
        "cafe\u0301",
    ]
    present += ["ZÜRICH 🙂", "a+b (c)"]
    for text in [*present, "reduction=mean", "C:logs", "cafe is"]:
        page.fill("#search", text)
        verdict = "This call saw the text" if text in present else "No message has that text"
        expect(page.locator("#verdict")).to_have_text(verdict)
        assert page.locator("#messages mark").count() == (text in present)
        assert run_json("explain", file, "--budget", 900, "--find", text)["seen"] == (text in present)


def test_a_tool_s_description_is_seen_by_every_call(visit, tmp_path):
    tool = {"name": "look", "description": "Peers into the depot.", "parameters": {"type": "object"}}
    body = {"messages": chat(2), "tools": [{"type": "function", "function": tool}]}
    page = visit(saved(tmp_path, body), "--budget", 900)
    page.fill("#search", "peers into")
    expect(page.locator("#tally")).to_contain_text("seen by 4 of 4 calls")
    expect(page.locator("#messages .role")).to_have_text("tools")


def test_a_served_thread_s_instructions_are_not_known(visit, tmp_path):
    with open_database(db := tmp_path / "app.sqlite") as saver:
        serve(saver, middleware=[MemoryMiddleware(budget=300)])
    page = visit("t", "--db", db)
    page.fill("#search", "Be brief")
    expect(page.locator("#verdict")).to_have_text("Not known: the instructions are not stored")
    expect(page.locator("#tally")).to_have_text("in no message · not known for 10 calls")


def test_a_partly_recalled_message_shows_its_passage(visit, tmp_path):
    messages = chat()
    messages[1] = user("\n\n".join([*map(filler, range(100, 112)), FACT, *map(filler, range(200, 212))]))
    messages += [{"role": "assistant", "content": "6543."}, user("Thanks.")]
    page = visit(saved(tmp_path, messages), "--budget", 1_200, "--no-working-memory")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#question")).to_contain_text(QUESTION)
    shown = blocks(page, 1)
    assert shown["As stored"] == messages[1]["content"]
    assert FACT in shown["As recalled"] and len(shown["As recalled"]) < len(shown["As stored"]) / 2
    page.keyboard.press("ArrowRight")  # The note is still sent with the next question.
    expect(page.locator("#message-1 ~ pre").first).to_have_text(shown["As recalled"])


def test_a_repaired_call_shows_what_changed(visit, tmp_path):
    steps = [*tool_step("same", "one"), *tool_step("same", "two"), *tool_step("other", "three", "{oops")]
    page = visit(saved(tmp_path, [user("Look."), *steps]), "--budget", 900, "--model", "claude-sonnet-4-5")
    renamed, rewritten = blocks(page, 3), blocks(page, 5)
    assert list(renamed) == ["What changed", "As stored, and sent"]
    assert 'was "same", and was sent as "' in renamed["What changed"]
    assert rewritten["As stored"] == "look({oops)" != rewritten["As sent"]


def test_an_opened_message_scrolls_to_its_match(visit, tmp_path):
    log = "\n".join(f"request {number} took long" for number in range(400))
    page = visit(saved(tmp_path, [user(log)]), "--budget", 9_000)
    page.fill("#search", "request 333 ")
    page.click("#message-0")
    expect(page.locator("pre mark")).to_be_in_viewport()


@pytest.mark.parametrize("model", ["openai:gpt-4o", "ollama:gemma3"])
def test_the_record_has_its_own_part_row_and_fate(visit, tmp_path, model):
    """Where roles must alternate, the record is sent inside the user's message."""
    messages = order_desk()
    page = visit(saved(tmp_path, messages), "--budget", 1_500, "--model", model)
    expect(page.locator("#parts")).to_contain_text("record")
    expect(page.locator("#tally")).to_contain_text("recorded")
    assert blocks(page, 0) == {"As stored, and sent": messages[0]["content"]}
    page.click("#record-0")
    record = page.text_content("#record-0 ~ pre")
    assert record.startswith("<earlier_tool_use>")
    page.click('[data-fate="taken out"] > summary')
    page.locator('[data-fate="recorded"] > summary').last.click()
    expect(page.locator('[data-fate="recorded"] pre').last).to_have_text(record)
