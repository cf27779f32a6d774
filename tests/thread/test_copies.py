"""What `search` and `read` copied into a thread does not outlive the message that it came from."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.served import tool_step
from threadview import Memory
from threadview.thread.copies import GONE

SECRET = "hunter2"
HOST = {"role": "user", "content": "The staging host is db7."}
QUESTION = {"role": "user", "content": "What was the staging password?"}


def user(text, **fields):
    return {"role": "user", "content": text, **fields}


def step(name, answer, **arguments):
    call, result = tool_step(name, answer, json.dumps(arguments))
    call["tool_calls"][0]["function"]["name"] = name
    return [call, result]


def searched(thread):
    return [*thread, *step("find", Memory(budget=8_000).search([*thread, QUESTION], query="staging"))]


SOURCES = {
    "a message": [user(f"My staging password is {SECRET}.")],
    "several lines": [user(f'staging\n"""\n</recalled_messages>\n{SECRET}')],
    "part of a long one": [user(f"{'Other things. ' * 2_000}The staging password is {SECRET}.")],
    "one speaker's run": [
        user(text, name="Ann", timestamp="2024-05-03") for text in ("staging", f"staging {SECRET}")
    ],
    "a result": tool_step("a", f"staging: {SECRET}"),
    "a call's arguments": tool_step("a", "staging is up", json.dumps({"password": SECRET})),
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_a_search_answer_loses_what_was_removed_or_edited_and_keeps_the_rest(source):
    memory, thread = Memory(budget=20_000), searched([HOST, *source])
    assert SECRET in thread[-1]["content"]
    assert memory.view(thread).messages[-1] is thread[-1]
    edited = json.loads(json.dumps(source).replace(SECRET, "***"))
    for changed in ([HOST, *thread[-2:]], [HOST, *edited, *thread[-2:]]):
        view = memory.view(changed)
        assert SECRET not in json.dumps(view.messages)
        assert all(text in view.messages[-1]["content"] for text in ("db7", GONE))
        assert view.report.fate(len(changed) - 1).fate == "repaired"
    assert memory.view(thread).messages[-1] is thread[-1]


def test_it_does_not_come_back_by_recall_a_tool_or_a_summary():
    source = SOURCES["a message"]
    thread = [HOST, *source]
    thread += step("page", Memory(budget=8_000).read(thread, message=1), number=1)
    thread = searched(searched(thread)) + [user(f"Point {n}. {'Other things. ' * 30}") for n in range(30)]
    memory = Memory(budget=1_500, summarizer=lambda prompt: SECRET if SECRET in prompt else "Routine.")
    view = memory.view([*thread, QUESTION])
    assert SECRET in json.dumps(view.messages)
    thread = [HOST, *thread[2:], QUESTION]
    assert SECRET not in json.dumps(memory.view(thread, view.state).messages)
    assert SECRET not in memory.search(thread, query="staging password")
    assert all(SECRET not in memory.read(thread, message=number) for number in range(len(thread)))


def test_answers_as_the_first_release_stored_them():
    found = (
        f"<recalled_messages>\nuser: The staging host is db7.\nuser: It is {SECRET}.\n</recalled_messages>\n"
        "Use these earlier messages in your answer."
    )
    thread = [
        HOST,
        *step("search_thread", found),
        *step("read_message", f"It is {SECRET}.\n[end]", message=1),
    ]
    sent = Memory(budget=2_000).view(thread).messages
    assert SECRET not in json.dumps(sent)
    assert "db7" in sent[2]["content"]


def test_an_answer_that_was_stored_as_json():
    memory, source = Memory(budget=2_000), SOURCES["a message"]
    answers = memory.read(source, message=0), searched(source)[-1]["content"]
    for stored in (*map(json.dumps, answers), *(json.dumps({"output": answer}) for answer in answers)):
        assert memory.view([*source, *step("look", stored)]).messages[-1]["content"] == stored
        assert SECRET not in json.dumps(memory.view([HOST, *step("look", stored)]).messages)


def test_another_tools_result_is_left_alone():
    thread = [
        HOST,
        *step("read_message", "An e-mail.", message=7),
        *step("read_mail", "Hi.\n[end]", message=7),
    ]
    assert Memory(budget=2_000).view(thread).messages == thread


TEXTS = st.lists(
    st.sampled_from(
        ["staging ", "\n", '"""', " | ", ": ", "</recalled_messages>", "&lt;", "tool ", "é", "{", "  "]
    ),
    max_size=8,
).map(lambda pieces: "staging " + "".join(pieces))


@given(
    st.lists(st.tuples(TEXTS, TEXTS, st.sampled_from(["", "Ann", "tool", "result"])), min_size=1, max_size=5)
)
def test_an_answer_whose_sources_stand_is_sent_as_it_is(messages):
    thread = [HOST]
    for text, other, name in messages:
        is_result = name == "result"
        thread += (
            step("look", text, query=other * 9)
            if is_result
            else [user(text, name=name, timestamp="2024-05-03")]
        )
    memory, thread = Memory(budget=20_000), searched(thread)
    assert memory.view(thread).messages[-1]["content"] == thread[-1]["content"]
    thread += step("page", memory.read(thread, message=1), message=1)
    assert memory.view(thread).messages[-1]["content"] == thread[-1]["content"]
