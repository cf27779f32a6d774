"""What holds whichever program wrote the file, and for folders of them."""

import copy
import gzip
import json

import pytest
import zstandard

from tests.support import sessions
from tests.support.served import run, run_json
from tests.support.sessions import CLAUDE_CODE, SHAREGPT, claude_reply, claude_user, jsonl, loaded, text, told
from threadview import Memory
from threadview.errors import InvalidInput
from threadview.insight.readers import readers

RECORDS = {
    "ChatGPT": [sessions.CHATGPT],
    "Claude Code": CLAUDE_CODE,
    "Codex": sessions.CODEX,
    "mini-swe-agent": [sessions.MINI_SWE_AGENT],
    "pi": sessions.PI,
    "ShareGPT": [SHAREGPT],
    "SWE-agent": [sessions.SWE_AGENT],
}
HELLO = {"role": "user", "content": "Hello"}


def places(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


@pytest.mark.parametrize("name", [reader.NAME for reader in readers()])
def test_each_program_s_file_is_claimed_by_its_reader_alone(name):
    assert [reader.NAME for reader in readers() if any(map(reader.recognises, RECORDS[name]))] == [name]


@pytest.mark.parametrize("name", RECORDS)
def test_a_field_of_another_type_is_read_or_refused_clearly(name):
    for *path, key in places(RECORDS[name]):
        for wrong in (None, 7, "x", ["x"], {"x": 1}):
            holder = records = copy.deepcopy(RECORDS[name])
            for step in path:
                holder = holder[step]
            holder[key] = wrong
            try:
                found = loaded(jsonl(records))
                view = Memory(budget=20_000).view(found.messages, **found.request)
            except InvalidInput:
                continue
            assert view.report.stored == len(found.messages)


@pytest.mark.parametrize("rest", ["", "\n"])
def test_a_last_line_that_is_cut_anywhere_is_skipped_and_said(rest):
    whole, last = jsonl(CLAUDE_CODE).encode(), jsonl([claude_user("u2", "a4", "Så?")]).encode()
    for end in range(1, len(last) - 1):
        if rest and last[end - 1] == 0xC3:
            continue  # Only the end of a file can be in the middle of a character.
        found = loaded(whole + last[:end] + rest.encode())
        assert told(found) == told(loaded(whole))
        assert found.remarks == ["Skipped as cut short or damaged: line 10."]


def test_a_session_goes_on_after_a_line_that_a_crash_cut():
    found = loaded(jsonl(CLAUDE_CODE) + '{"type": "us\n' + jsonl([claude_user("u3", "u2", "More.")]))
    assert told(found)[-2:] == ["assistant: Done.", "user: More."] and "line 10" in found.remarks[0]


@pytest.mark.parametrize(
    ("data", "error"),
    [
        ({"id": "t", "input": "Hi", "output": "Hello", "observations": [{}]}, "looks like a trace"),
        ([{"id": "t", "input": [HELLO], "observations": [{}]}], "looks like a trace"),
        ({"instruction": "Translate.", "input": "Hi"}, "is not a conversation.*Claude Code, Codex"),
        ([HELLO, {"role": "assistant", "content": "", "toolCalls": [{}]}], '"toolCalls" would be lost'),
        ({"conversations": [{"from": "narrator", "value": "x"}]}, "turn 1 is from 'narrator'"),
        (jsonl([*CLAUDE_CODE, {"type": "user", "message": {}}]), "line 10 .* lacks the field 'content'"),
        (jsonl(CLAUDE_CODE) + "garbage", "line 10, column 1: not valid JSON"),
        (jsonl(CLAUDE_CODE) + "{\n" * 30, "not valid JSON|cut short"),
        (gzip.compress(b"[]", mtime=0)[:-5], "Cannot unpack"),
        (zstandard.compress(b"[]")[:4] + b"\xff" * 20, "Cannot unpack"),
        (b"PK\3\4 cut", "Cannot unzip"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_what_cannot_be_read_whole_is_refused(data, error):
    with pytest.raises(InvalidInput, match=error):
        loaded(data)


def test_what_a_plain_file_loses_is_said():
    assert "1 tool result with no call" in loaded([HELLO, {"role": "tool", "content": "x"}]).remarks[0]
    assert (
        '"response" is not read'
        in loaded({"request": {"messages": [HELLO]}, "response": {"id": 1}}).remarks[0]
    )


@pytest.fixture
def folder(tmp_path):
    inline = [
        claude_user("s1", None, "Search.", isSidechain=True),
        claude_reply("s2", "s1", text("Found."), isSidechain=True),
    ]
    contents = {
        "a.jsonl": jsonl([*CLAUDE_CODE, *inline]),
        "a/subagents/agent-x.jsonl": jsonl(inline),
        "a/subagents/agent-x.meta.json": "{}",
        "b.traj": json.dumps(sessions.SWE_AGENT | {"history": sessions.SWE_AGENT["history"][:2]}),
        "broken.json": "[{",
        "set.json": json.dumps([SHAREGPT] * 2),
        "settings.json": '{"theme": "dark"}',
    }
    for name, content in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content, "utf-8")
    return tmp_path


def test_a_folder_replays_every_conversation_once_and_names_what_it_leaves_out(folder):
    result = run("replay", folder, "--budget", 2_000, "--json")
    assert json.loads(result.stdout)["name"] == "6 conversations"
    assert "broken.json, line 1" in result.stderr and "1 file in no known format" in result.stderr
    assert "Counted again" in result.stderr and "meta.json" not in result.stderr


def test_other_commands_take_one_file_of_a_folder(folder):
    assert "Choose with --thread" in run("count", folder).stderr
    assert run_json("count", folder, "--thread", "b")["messages"] == 2


def test_replay_takes_every_conversation_of_a_file_unless_one_is_chosen(folder):
    assert run_json("replay", folder / "set.json", "--budget", 2_000)["name"] == "2 conversations"
    assert run_json("replay", folder / "set.json", "--budget", 2_000, "--thread", 2)["name"] == "set.json #2"


def test_remarks_go_to_standard_error_and_the_view_holds_only_what_is_sent(folder):
    result = run("fit", folder / "a.jsonl", "--budget", 2_000, "--json")
    assert "Note: Not read: 2 sub-agents" in result.stderr
    fields = {key for message in json.loads(result.stdout)["messages"] for key in message}
    assert fields == {"role", "content", "tool_calls", "tool_call_id", "status"}


def test_the_agent_example_shows_money_grounding_and_a_recommendation():
    found = run_json("replay", "--example", "agent")
    assert found["advice"]["verdict"] == "recommended"
    assert "$" in run("replay", "--example", "agent", "--budget", 8_000).stdout
    view = run_json("fit", "--example", "agent", "--budget", 8_000)
    assert view["report"]["parts"]["record"] and "never refund more than 500 EUR" in str(view["messages"])


def test_a_folder_names_its_files_as_thread_takes_them_and_conversations_by_title(folder):
    (folder / "set.json").write_text(json.dumps([SHAREGPT | {"id": title} for title in ("Porto", "Oslo")]))
    names = [each["name"] for each in run_json("replay", folder, "--budget", 2_000)["replays"]]
    assert {"b.traj", "set.json #2 Oslo"} <= set(names)


def test_files_of_mere_bookkeeping_share_one_note(folder):
    for number in range(20):
        (folder / f"{number}.jsonl").write_text('{"type": "summary", "summary": "Fix it", "leafUuid": "a"}')
    notes = run("replay", folder, "--budget", 2_000).stderr
    assert "20 conversations with no model call" in notes and notes.count("Left out") == 3


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip.compress), ("zst", zstandard.compress)])
def test_a_compressed_session_in_a_folder_is_read_once(tmp_path, suffix, pack):
    data = jsonl(CLAUDE_CODE).encode()
    for name in ("a", "b"):
        (tmp_path / f"{name}.jsonl.{suffix}").write_bytes(pack(data[:99]) + pack(data[99:]))
    (tmp_path / "b.jsonl").write_bytes(data)
    packed, plain = run_json("replay", tmp_path, "--budget", 2_000)["replays"]
    assert (packed["name"], plain["name"]) == (f"a.jsonl.{suffix}", "b.jsonl")
    assert packed["calls"] == plain["calls"]


def test_a_small_file_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("threadview.insight.files.json_text.MOST_BYTES", 1_000)
    with pytest.raises(InvalidInput, match="over the limit"):
        loaded(zstandard.compress(b" " * 2_000))
