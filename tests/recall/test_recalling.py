"""Recall as `Memory` does it."""

import pytest

from tests.support import judge
from tests.support.runs import busywork, call, record_in, views_of
from tests.support.threads import A, H, prose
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


RULE = "I never want my timeout changed without my say, so always ask me before a commit."


def agent_asked(question):
    log = f"{prose(400)}\ncommit 7c41e9b2: shorten the gateway timeout\n{prose(400, 3)}"
    history = [H("Find out why the nightly charges fail, and fix it."), *call("run", log, command="git log")]
    for n in range(12):
        history += [*busywork(2), A(text=f"I think my timeout theory holds, as I saw in run {n}.")]
    history += [
        H(RULE),
        *busywork(3),
        A(text="Next?"),
        H("Go on."),
        *busywork(20),
        A(text="It is fixed."),
        H("Thanks."),
        A(text="A pleasure."),
        H(question),
    ]
    view = views_of(history, 6_000, recall=True)[-1]
    return view, "".join(text for piece in view.pieces for kind, text in piece.notes if kind == "recall")


@pytest.mark.parametrize(
    "question",
    [
        "Which commit shortened the gateway timeout?",
        "Priya wants to know which commit shortened the gateway timeout.",
        "Revert the commit that shortened the gateway timeout.",
    ],
)
def test_an_agent_gets_back_the_lines_of_a_result_and_not_what_its_record_has(question):
    view, recalled = agent_asked(question)
    assert "commit 7c41e9b2: shorten" in recalled
    assert RULE in record_in(view) and RULE not in recalled


def test_a_long_chat_that_calls_a_tool_on_every_turn_is_still_recalled_as_a_chat():
    trips = [f"On holiday number {n} I stayed at the hotel in {prose(5, n)} street." for n in range(24)]
    history = []
    for n in range(120):
        said = (
            trips[n // 4] if n % 4 == 3 and n // 4 < len(trips) else f"{prose(12, n)} Look that up, please."
        )
        history += [H(said), *call("search", prose(40, n), query=f"topic {n}"), A(text="Here it is.")]
    view = views_of([*history, H("Which hotels did I stay at on my holidays?")], 2_000, recall=True)[-1]
    assert all(trip in str(view.messages) for trip in trips)


def test_a_reminder_to_an_agent_recalls_nothing():
    assert not agent_asked("<reminder>Revert the commit that shortened the gateway timeout.</reminder>")[1]
    assert agent_asked("<input>Which commit shortened the gateway timeout?</input>")[1]
