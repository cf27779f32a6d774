"""The replay page in Chromium: what each budget costs and lacks, for one conversation and for a folder."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.served import chat, order_desk, run, run_json, saved

pytestmark = pytest.mark.service

OPTIONS = ["--model", "openai:gpt-4o", "--no-working-memory", "--no-recall"]
BUDGETS = ["--budget", 1_200, "--budget", 2_400]


def table(page, name):
    rows = page.locator(f"{name} tbody tr").all()
    return [list(filter(None, row.locator("th, td").all_text_contents())) for row in rows]


def test_the_figures_and_the_advice_are_the_terminal_s(visit, tmp_path):
    arguments = [saved(tmp_path, order_desk()), *BUDGETS, *OPTIONS]
    page, printed = visit(*arguments), run("replay", *arguments).stdout
    lines = [re.split(r"\s{2,}", line) for line in printed.splitlines()]
    rows = table(page, "#scores")
    assert len(rows) == 4 and all(row[:-2] in lines for row in rows)
    assert page.inner_text("#advice") in " ".join(printed.split())
    for row, trial in zip(rows[1:], run_json("replay", *arguments)["budgets"], strict=False):
        own = trial["methods"]["threadview"]
        assert row[2].startswith("$") and row[-2:] == [f"{own['peak']:,}", f"{own['total']:,}"]
    expect(page.locator("#facts")).to_contain_text("Cost with threadview$0.")
    expect(page.locator("#overview")).to_contain_text("does not measure task success")


def test_the_plot_places_each_budget_and_chooses_it(visit, tmp_path):
    page = visit(saved(tmp_path, order_desk()), "--budget", 1_200, "--budget", 90_000, *OPTIONS)
    small, large = (dot.bounding_box() for dot in page.locator(".dot.threadview").all())
    assert small["y"] > large["y"] and small["x"] < large["x"]
    page.get_by_role("button", name="90,000").click()
    page.locator(".dot.threadview").first.dispatch_event("click")
    expect(page.locator('#budgets [aria-pressed="true"]')).to_have_text("1,200")
    expect(page.locator("#of")).to_contain_text("of 1,200 tokens")


def test_an_ungrounded_step_opens_its_call_and_leads_to_what_it_lacked(visit, tmp_path):
    arguments = [saved(tmp_path, order_desk()), "--budget", 1_600, *OPTIONS]
    page = visit(*arguments)
    expect(page.locator("#steps-title")).to_have_text("1 of 1 step would have lacked something")
    page.click("#steps button")
    expect(page.locator("#call-title")).to_have_text("Call 32 of 33")
    expect(page.locator("#verdict")).to_have_text("Its step would have lacked 1 thing")
    last = run_json("explain", *arguments, "--call", 32, "--find", "PX-7390")["last_seen"]
    expect(page.locator(".need .value")).to_have_text("PX-7390")
    expect(page.locator(".need p")).to_have_text(
        f"Last stood in message 2, which was left out. Last sent in call {last}."
    )
    page.get_by_role("button", name="message 2", exact=True).click()
    expect(page.locator("#message-2 ~ pre mark")).to_have_text("PX-7390")
    expect(page.locator("#message-2 ~ pre mark")).to_be_in_viewport()


def test_a_folder_has_an_index_that_leads_to_each_conversation(visit, tmp_path):
    (folder := tmp_path / "sessions").mkdir()
    saved(folder, order_desk(), "<i>depot #1.json")
    saved(folder, chat(3), "garden.json")
    page = visit(folder, *BUDGETS, *OPTIONS)
    page.get_by_role("button", name="2,400").click()
    depot, garden = table(page, "#conversations")
    assert "<i>depot #1" in depot[0] and "garden" in garden[0] and depot[-1] == "1 of 1"
    page.click("#conversations a >> nth=0")
    expect(page.locator("#of")).to_contain_text("of 2,400 tokens")
    assert table(page, "#scores")[2][2] == depot[4]
    page.click("#index")
    expect(page.locator("#name")).to_have_text("2 conversations")
    written = [tmp_path / "replay-pages", *(tmp_path / "replay-pages").iterdir()]
    assert len(written) == 3 and not any(path.stat().st_mode & 0o077 for path in written)


def test_a_folder_s_dollar_columns_hold_no_ratio_and_mark_a_partial_bill(visit, tmp_path):
    (folder := tmp_path / "sessions").mkdir()
    billed = chat(9)
    next(one for one in billed if one["role"] == "assistant")["usage"] = {"prompt_tokens": 50}
    saved(folder, {"model": "gpt-4o", "messages": billed}, "priced.json")
    saved(folder, chat(3), "unpriced.json")
    priced, unpriced = table(visit(folder, "--budget", 2_000), "#conversations")
    assert priced[2].endswith("(partial)") and priced[3].startswith("$")
    assert unpriced[2:5] == ["-", "no price", "no price"]
