"""Whole threads whose provider refuses a call, or sends a bill that is far from the estimate."""

import json

import pytest

from threadview import ContextTooLarge, Memory
from threadview.tokens.calibration import Calibration
from threadview.tokens.meter import meter_for

CLAUDE = "claude-sonnet-4-5"
LINK = {"type": "file", "url": "https://example.com/a.pdf?key=secret", "mime_type": "application/pdf"}
WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search"}


def user(content):
    return {"role": "user", "content": content}


def chat(turns):
    reply = {"role": "assistant", "content": "That is clear. " * 5}
    return [m for n in range(turns) for m in (user(f"Point {n}: we go over the plan in detail."), reply)]


def converse(memory, history, calls, bill, state=None, **request):
    """The views of a thread that gains a turn for each call. `bill` gives None to refuse a view."""
    views = []
    for _ in range(calls):
        history = [*history, *chat(1)]
        view = memory.view(history[:-1], state, **request)
        while (billed := bill(view)) is None:
            views.append(None)
            view = memory.view(history[:-1], view.overflowed(), **request)
        state = json.loads(json.dumps(view.record({"input_tokens": billed})))
        views.append(view)
    return views


def as_estimated(view):
    return view.report.estimate


def test_a_refusal_is_reported_while_it_limits_the_view_and_then_wears_off():
    memory, history = Memory(budget=8000, model=CLAUDE, recall=False), chat(5)
    state = memory.view(history[:-1]).overflowed()
    views = converse(memory, history, 100, as_estimated, state)
    assert "refused an earlier request" in views[0].report.warnings[0]
    assert views[0].report.sent < len(history)
    assert views[-1].report.warnings == []
    assert views[-1].report.estimate > 3000


def test_a_lasting_limit_is_tried_less_and_less_often():
    memory = Memory(budget=50_000, model=CLAUDE, recall=False, keep=1.0)
    views = converse(memory, [], 200, lambda view: None if view.report.upper > 1000 else as_estimated(view))
    refusals = [at for at, view in enumerate(views) if view is None]
    assert 2 <= len(refusals) <= 5
    assert refusals[-1] - refusals[-2] > 60


def test_a_pin_that_outgrows_an_old_refusal_is_sent():
    memory, history = Memory(budget=8000, model=CLAUDE), chat(5)[:-1]
    state = memory.view(history, memory.view(history).overflowed()).state
    view = memory.view([*history, *chat(1)[::-1]], state, pins={"style": "Follow this rule. " * 500})
    assert view.messages[-1] == chat(1)[0]


def test_an_error_after_a_refusal_does_not_blame_the_budget():
    memory = Memory(budget=8000, model=CLAUDE)
    with pytest.raises(ContextTooLarge, match="provider refused") as error:
        memory.view([user("Hi")], memory.view([user("Hi")]).overflowed())
    assert "budget" not in str(error.value)
    strict, long = Memory(budget=8000, model=CLAUDE, oversize="refuse"), [user("word " * 2000)]
    with pytest.raises(ContextTooLarge, match="provider refused"):
        strict.view(long, strict.view(long).overflowed())


def test_a_ceiling_stored_by_the_first_release_loads_and_rises():
    meter = meter_for(None)
    stored = Calibration.load(["general", 1.0, 1.0, 0.0, 0, 0.0, 0.0, 0.0, 800.0], meter)
    assert stored.allowance(5000) == 800
    assert stored.learn(meter.text("Hi"), None, meter=meter).allowance(5000) == 1000


@pytest.mark.parametrize(("hidden", "calls_over"), [(9_000, 0), (60_000, 1)])
def test_a_linked_file_costs_what_its_first_bill_showed(hidden, calls_over):
    def bill(view):
        return count_tokens_of(view) + hidden * ("example.com" in str(view.messages))

    def count_tokens_of(view):
        return sum(len(str(message["content"])) // 4 for message in view.messages)

    history = [user([{"type": "text", "text": "Read this."}, LINK]), chat(1)[1]]
    views = converse(Memory(budget=12_000, model=CLAUDE), history, 40, bill)
    assert sum(view.report.over_budget for view in views) == calls_over
    assert views[-1].report.sent > 70, "The rest of the thread keeps its room."
    assert "secret" not in str(views[-1].state)


def test_a_huge_bill_with_no_file_to_blame_is_believed_the_second_time():
    def bill(view):
        return 7000 + sum(len(message["content"]) // 4 for message in view.messages)

    views = converse(Memory(budget=7500, model=CLAUDE, recall=False), chat(20), 10, bill)
    assert [view.report.over_budget for view in views] == [True] * 2 + [False] * 8


def test_a_bill_that_sums_a_server_tools_passes_cuts_nothing():
    memory, history = Memory(budget=12_000, model=CLAUDE), chat(150)
    views = converse(memory, history, 4, lambda view: 3 * view.report.estimate, tools=[WEB_SEARCH])
    assert [view.report.strategy for view in views] == ["none"] * 4
    assert "ran its own tools" in views[0].report.warnings[0]


def test_a_lowered_budget_is_said_on_every_call():
    memory = Memory(budget=60_000, model="ollama:qwen3:32b")
    for view in converse(memory, [], 2, as_estimated):
        assert "lowered from 60,000 to 3,072" in view.report.warnings[0]


@pytest.mark.parametrize("name", ["gpt-oss:120b-cloud", "glm-4.6:cloud"])
def test_ollamas_cloud_has_the_models_whole_window(name):
    report = Memory(budget=60_000, model=f"ollama:{name}").view([user("Hi")]).report
    assert (report.budget, report.warnings) == (60_000, [])
    assert meter_for(f"ollama:{name}").window == 131_072


def test_a_bill_that_says_it_is_a_sum_teaches_nothing():
    memory, history = Memory(budget=12_000, model=CLAUDE), chat(150)
    view = memory.view(history[:-1])
    usage = {"input_tokens": 3 * view.report.estimate, "server_tool_use": {"web_search_requests": 2}}
    assert memory.view([*history, user("And?")], view.record(usage)).report.strategy == "none"
