"""Recall as `Memory` does it."""

from tests.support import judge
from threadview import Memory

DECISION = "Priya is the reviewer for #412, and it has to be merged by Friday."
ADVICE = "Check the edge cases, keep the diff small, and add a regression test for each branch. " * 5


def chat(turns):
    messages = [{"role": "user", "content": DECISION}, {"role": "assistant", "content": "Understood."}]
    for n in range(turns):
        messages += [
            {"role": "user", "content": f"Look at file {n}."},
            {"role": "assistant", "content": ADVICE},
        ]
    return messages


def views(history, questions, budget):
    memory, state = Memory(budget=budget, model="openai:gpt-4o"), None
    for question in questions:
        history = [*history, {"role": "user", "content": question}]
        view = memory.view(history, state)
        assert judge.request_tokens(view.messages) <= budget
        yield view
        history, state = [*history, {"role": "assistant", "content": "Right."}], view.state


def test_a_small_budget_brings_back_the_early_decision():
    for question in ("Who reviews #412, and when must it merge?", "What did we decide?"):
        (view,) = views(chat(5), [question], 400)
        assert DECISION in view.messages[-2]["content"] and view.messages[-1]["content"] == question


def test_assent_and_a_repeated_question_only_extend_the_view():
    first, *later = views(
        chat(40), ["Who reviews #412?", "Yes, go ahead.", "Who is the reviewer of #412?"], 1500
    )
    assert first.report.recalled
    for view in later:
        assert not view.report.recalled and view.messages[: len(first.messages)] == first.messages


def test_a_large_budget_keeps_the_latest_exchange_whole():
    history = chat(200)
    (view,) = views(history, ["What did you say about regression tests and #412?"], 4000)
    assert view.report.recalled and history[-1] in view.messages


def test_old_passages_make_way_for_new_ones_before_the_cut_moves():
    topics = {"garden": "tomato", "garage": "bicycle", "kitchen": "kettle"}
    history = [
        {"role": role, "content": f"In the {place}, {thing} number {n} was mended on day {n * 7}."}
        for place, thing in topics.items()
        for n, role in enumerate(["user", "assistant"] * 90)
    ] + chat(30)
    asked = [f"When was each {thing} in the {place} mended?" for place, thing in topics.items()]
    first, second, _ = views(history, asked, 3000)
    before_the_passages = first.messages[:-2]
    assert "tomato" in first.messages[-2]["content"] and "bicycle" in second.messages[-2]["content"]
    assert second.report.compacted and first.messages[-2] not in second.messages
    assert len(before_the_passages) > 1 and second.messages[: len(before_the_passages)] == before_the_passages
