import zipfile

import pytest

from tests.support.sessions import (
    CHATGPT,
    MINI_SWE_AGENT,
    PI,
    SHAREGPT,
    SWE_AGENT,
    jsonl,
    loaded,
    pi_entry,
    text,
    told,
)
from threadview.errors import InvalidInput
from threadview.formats import Usage
from threadview.insight.formats import load

PI_THREAD = ["user: Look.", "assistant: c1", "tool: missing c1 (failed)", "assistant: Done."]


@pytest.mark.parametrize("links", [(), ("id", "parentId")], ids=["a tree", "version 1"])
def test_pi_keeps_calls_pictures_thoughts_and_bills(links):
    found = loaded(jsonl([PI[0], *({key: one[key] for key in one if key not in links} for one in PI[1:])]))
    assert told(found) == PI_THREAD and found.model == "claude-sonnet-4-5"
    assert found.usage(1) == Usage(1_000, 900, 97, 40, tells_cache=True)
    assert found.entries[0].media[0].data == "AAAA" and found.entries[1].reasoning.thinking


def test_pi_follows_the_last_entry_across_branches_and_compactions():
    lines = jsonl(
        [
            *PI,
            pi_entry("6", "5", "user", "Delete it."),
            {"type": "branch_summary", "id": "7", "parentId": "5", "summary": "Tried deleting."},
            {"type": "compaction", "id": "8", "parentId": "7", "summary": "All of it."},
            pi_entry("9", "8", "bashExecution", None, command="ls", output="a.py"),
            pi_entry("10", "9", "bashExecution", None, command="env", excludeFromContext=True),
            pi_entry("11", "10", "assistant", [], stopReason="aborted"),
            pi_entry("12", "11", "artifact", [text("x")]),
        ]
    )
    found = loaded(lines)
    assert told(found) == [
        *PI_THREAD,
        "user: <summary>\nTried deleting.\n</summary>",
        "user: ```\n$ ls\na.py\n```",
    ]
    assert all(words in " ".join(found.remarks) for words in ("1 compaction", "artifact (1)", "branch-1"))
    assert told(loaded(lines, "branch-1")) == [*PI_THREAD, "user: Delete it."]


def test_chatgpt_is_read_along_the_branch_that_the_user_sees():
    found = loaded(CHATGPT)
    assert told(found) == [
        "system: Be brief.",
        "user: Two and two?",
        "assistant: call_3",
        "tool: 4\nNo errors. call_3",
        "assistant: Four.",
    ]
    assert found.entries[2].reasoning.text == "Add them." and "2 + 2" in found.entries[2].calls[0].arguments
    assert (found.name, found.model, found.entries[1].timestamp) == (
        "Sums",
        "gpt-4o",
        "2026-03-01T10:00:00.000+00:00",
    )


def test_one_conversation_of_an_export_is_chosen_by_title_id_or_number(tmp_path):
    with zipfile.ZipFile(export := tmp_path / "export.zip", "w") as archive:
        archive.writestr("conversations-000.json", jsonl([[CHATGPT | {"title": "A/B", "id": "chat-0"}]]))
        archive.writestr("conversations-001.json", jsonl([[CHATGPT]]))
        archive.writestr("user.json", "{}")
    with pytest.raises(InvalidInput, match=r"holds 2 conversations. Choose with --thread.*'A/B', 'Sums'"):
        load(export)
    assert [load(export, thread=name).name for name in ("A/B", "chat-1", "2")] == ["A/B", "Sums", "Sums"]
    assert load(export, thread="Sums").remarks[0].endswith("--thread: 2/branch-1.")
    assert told(load(export, thread="2/branch-1"))[-1] == "assistant: Five."


def test_a_chatgpt_tree_with_a_loop_is_refused():
    with pytest.raises(InvalidInput, match="their own ancestors"):
        loaded(CHATGPT | {"mapping": CHATGPT["mapping"] | {"root": {"parent": "answer"}}})


def test_sharegpt_pairs_results_with_calls():
    found = loaded([SHAREGPT])
    assert told(found)[1:4] == [
        "assistant: call_2_0 call_2_1",
        "tool: one call_2_0",
        'tool: {"two":2} call_2_1',
    ]
    assert (found.system, found.tools) == ("Be brief.", [{"name": "look"}])


def test_sharegpt_reads_tagged_calls_and_keeps_results_that_have_none():
    turns = [
        ("human", "Go."),
        ("gpt", 'Looking.\n<tool_call>\n{"name": "look", "arguments": {}}\n</tool_call>'),
        ("tool", "<tool_response>\n1 < 2\n</tool_response>"),
        ("gpt", "Action: look"),
        ("observation", "two"),
    ]
    found = loaded([{"from": who, "value": words} for who, words in turns])
    assert told(found)[1:] == [
        "assistant: Looking. call_2_0",
        "tool: 1 < 2 call_2_0",
        "assistant: Action: look",
        "user: two",
    ]


def test_swe_agent_keeps_its_results_model_and_total():
    found = loaded(SWE_AGENT)
    assert told(found) == told(loaded({"attempts": [SWE_AGENT] * 2}, "attempt-2"))
    assert told(found) == ["user: Fix it.", "assistant: Looking. c1", "tool: a.py c1"]
    assert found.model == "anthropic:claude-sonnet-4-5" and "$1.50 for 2 calls" in found.remarks[0]
    assert told(loaded(SWE_AGENT, "agent-critic")) == ["user: Review it."]
    assert told(loaded(SWE_AGENT["history"]))[-1] == "tool: a.py c1"


def test_mini_swe_agent_keeps_its_bills_and_failures():
    found = loaded(MINI_SWE_AGENT)
    assert told(found) == ["user: Fix it.", "assistant: c1", "tool: no c1 (failed)"]
    assert (found.model, found.bill(1)) == ("gpt-4o", 9) and found.entries[1].timestamp
