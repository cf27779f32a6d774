import pytest

from tests.support.sessions import CLAUDE_CODE, TIME, jsonl, loaded, text, told
from tests.support.sessions import claude_reply as reply
from tests.support.sessions import claude_user as user
from threadview.errors import InvalidInput
from threadview.formats import Usage
from threadview.insight.formats import load

THREAD = [
    "user: Läs båda.",
    "assistant: Reading. c1 c2",
    "tool: one c1",
    "tool: missing c2 (failed)",
    "assistant: Done.",
]


def after(*lines, thread=None):
    return loaded(jsonl([*CLAUDE_CODE, *lines]), thread)


def attachment(uuid, parent, **fields):
    return {"type": "attachment", "uuid": uuid, "parentUuid": parent} | fields


def test_a_reply_over_several_lines_is_one_call_with_one_bill_and_all_its_results():
    found = after()
    assert told(found) == THREAD and not found.remarks
    assert found.usage(1) == Usage(1_000, 900, 97, 40, summed=False, tells_cache=True)
    assert found.model == found.model_of(1) == "claude-sonnet-4-5"
    assert {entry.timestamp for entry in found.entries} == {TIME}


def test_a_rewind_leaves_a_branch_that_can_be_chosen():
    lines = [user("u2", "a4", "Delete it."), reply("a5", "u2", text("Gone.")), user("u3", "a4", "Keep it.")]
    assert told(after(*lines)) == [*THREAD, "user: Keep it."]
    assert after(*lines).remarks == ["Not read: 1 other branch. Choose one with --thread: branch-1."]
    assert told(after(*lines, thread="branch-1")) == [*THREAD, "user: Delete it.", "assistant: Gone."]


def test_a_rewind_to_the_start_is_a_branch_too():
    assert told(after(user("u2", None, "Anew."))) == ["user: Anew."]
    assert told(after(user("u2", None, "Anew."), thread="2")) == THREAD


@pytest.mark.parametrize("parent", ["never written", "p1"])
def test_a_wrong_link_loses_nothing(parent):
    assert told(after(user("u2", parent, "More."))) == [*THREAD, "user: More."]


def test_lines_without_links_are_read_in_order():
    assert told(loaded(jsonl(line | {"parentUuid": None} for line in CLAUDE_CODE))) == THREAD


def test_lines_that_were_written_again_are_read_once():
    assert told(after(*CLAUDE_CODE, user("u2", "a4", "More."))) == [*THREAD, "user: More."]


def test_the_thread_is_whole_across_a_compaction():
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "b", "logicalParentUuid": "a4"}
    rest = [boundary, user("s", "b", "A summary.", isCompactSummary=True), user("u2", "s", "More.")]
    assert told(after(*rest)) == [*THREAD, "user: More."]
    assert "1 compaction" in after(*rest).remarks[0]
    assert told(loaded(jsonl(rest))) == ["user: A summary.", "user: More."]


def test_claude_code_s_own_words_are_no_call():
    found = after(user("u2", "a4", "More."), reply("e", "u2", text("API Error"), model="<synthetic>"))
    assert told(found) == [*THREAD, "user: More."] and found.model == "claude-sonnet-4-5"


def test_a_sub_agent_in_the_same_file_is_a_thread_of_its_own():
    lines = [
        user("s1", None, "Search.", isSidechain=True),
        reply("s2", "s1", text("Found."), isSidechain=True),
    ]
    assert told(after(*lines)) == THREAD
    assert after(*lines).remarks == ["Not read: 1 sub-agent. Choose one with --thread: agent-1."]
    assert told(after(*lines, thread="agent-1")) == ["user: Search.", "assistant: Found."]


@pytest.mark.parametrize("folder", ["session/subagents", "."])
def test_a_sub_agent_in_its_own_file_is_named_and_can_be_chosen(tmp_path, folder):
    (session := tmp_path / "session.jsonl").write_text(
        jsonl([*CLAUDE_CODE, user("u2", "a4", "More.", toolUseResult={"agentId": "x"})]), "utf-8"
    )
    (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    (tmp_path / folder / "agent-x.jsonl").write_text(
        jsonl([user("s", None, "Search.", isSidechain=True, agentId="x")])
    )
    assert "agent-x" in load(session).remarks[0]
    assert told(load(session, thread="agent-x")) == ["user: Search."]


def test_attachments_are_read_as_they_were_sent():
    found = after(
        user("u2", "a4", "More."),
        attachment("t1", "u2", attachment={"type": "date"}, rendered=[{"content": "<date>May</date>"}]),
        attachment("t2", "t1", attachment={"type": "hook_success"}),
        attachment("t3", "t2", attachment={"type": "queued_command", "prompt": "And hurry."}),
    )
    assert told(found)[5:] == ["user: More.\n<date>May</date>", "user: And hurry."] and not found.remarks


def test_an_attachment_whose_text_is_not_stored_is_said():
    assert "todo attachment (1)" in after(attachment("t", "a4", attachment={"type": "todo"})).remarks[0]


def test_stored_instructions_and_tools_are_kept():
    tools = [{"name": "Read", "input_schema": {"type": "object"}}]
    shapes = [{"system": [text("Be brief.")], "tools": tools}, {"system": [text("Write a title.")]}]
    found = after(*({"type": "api-request-shape", "shape": shape} for shape in shapes))
    assert (found.system, found.tools) == ([text("Be brief.")], tools)


def test_a_file_of_bookkeeping_is_refused():
    with pytest.raises(InvalidInput, match="is from Claude Code, but has no messages"):
        loaded(jsonl([{"type": "summary", "summary": "A title", "leafUuid": "x"}]))
