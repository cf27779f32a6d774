import json

import zstandard

from tests.support.sessions import CODEX, TIME, jsonl, loaded, told
from tests.support.sessions import codex_call as call
from tests.support.sessions import codex_count as count
from tests.support.sessions import codex_line as line
from tests.support.sessions import codex_output as output
from tests.support.sessions import codex_said as said
from threadview.formats import Usage
from threadview.insight.formats import load

MORE = [said("user", "More."), said("assistant", "Yes."), count(1_400)]


def bills(found):
    return [found.bill(at) for at, entry in enumerate(found.entries) if entry.role == "assistant"]


def test_items_become_messages_with_their_bills_and_failures():
    found = loaded(jsonl(CODEX))
    assert told(found)[1:] == [
        "user: List them.",
        "assistant: c1 c2",
        "tool: Exit code: 0\nOutput:\nExit code: 1 c1",
        "tool: Wall time: 1 seconds\nProcess exited with code 2 c2 (failed)",
        "assistant: Done.",
    ]
    assert bills(found) == [1_000, 1_200] and found.usage(2) == Usage(1_000, 500, 0, 7, tells_cache=True)
    assert (found.model, found.system) == ("openai-responses:gpt-5.1", "Be brief.")
    assert found.entries[2].reasoning.signature == 8 and found.entries[2].timestamp == TIME


def test_a_bill_that_is_written_before_its_reply_goes_to_that_reply():
    turn = line("turn_context", model="gpt-5")
    failed = json.dumps({"output": "no", "metadata": {"exit_code": 1, "duration_seconds": 0.1}})
    steps = [call("c1"), output("c1", "one"), call("c2"), output("c2", failed)]
    found = loaded(
        jsonl([said("user", "Go."), turn, count(100), *steps, turn, count(200), said("assistant", "Done.")])
    )
    assert bills(found) == [100, 200] and told(found)[1] == "assistant: c1 c2" and found.entries[3].failed


def test_a_bill_that_is_written_in_two_forms_counts_once():
    record = line("token_usage_record", usage={"input_tokens": 100})
    lines = [
        said("user", "Go."),
        call("c1"),
        record,
        output("c1", "one"),
        count(100),
        said("assistant", "Done."),
    ]
    assert bills(loaded(jsonl(lines))) == [100, None]


def test_a_rollback_leaves_a_branch():
    context = said("user", "<turn_aborted>Stopped.</turn_aborted>")
    text = jsonl(
        [
            *CODEX,
            *MORE,
            context,
            line("event_msg", type="thread_rolled_back", num_turns=1),
            said("user", "Less."),
        ]
    )
    assert told(loaded(text))[-2:] == ["assistant: Done.", "user: Less."]
    assert "assistant: Yes." in told(loaded(text, "branch-1"))


def test_the_thread_is_whole_across_a_compaction():
    history = [said("user", "List them.")["payload"]]
    compacted = line("compacted", message="Go on from: A summary.", replacement_history=history)
    found = loaded(jsonl([*CODEX, said("assistant", "A summary."), count(1_300), compacted, *MORE]))
    assert told(found) == told(loaded(jsonl(CODEX + MORE))) and bills(found) == [1_000, 1_200, 1_400]
    assert "1 compaction" in found.remarks[0]
    assert told(loaded(jsonl([CODEX[0], compacted, *MORE])))[:2] == ["user: List them.", "user: More."]


def test_the_first_versions_are_read():
    header, items = (
        {"id": "s", "timestamp": TIME, "instructions": "Be brief."},
        [one["payload"] for one in MORE[:2]],
    )
    for found in (
        loaded(jsonl([header, {"record_type": "state"}, *items])),
        loaded({"session": header, "items": items}),
    ):
        assert told(found) == ["user: More.", "assistant: Yes."] and found.system == "Be brief."


def test_a_fork_is_read_with_the_part_of_its_parent_that_it_continues(tmp_path):
    meta = line(
        "session_meta", id="s2", history_base={"thread_id": "s1", "end_ordinal_exclusive": len(CODEX)}
    )
    (fork := tmp_path / "rollout-s2.jsonl").write_text(jsonl([meta, said("user", "Less.")]))
    assert "continues the thread s1" in load(fork).remarks[0]
    (tmp_path / "rollout-s1.jsonl").write_text(
        jsonl(one | {"ordinal": at} for at, one in enumerate(CODEX + MORE))
    )
    assert told(load(fork)) == [*told(loaded(jsonl(CODEX))), "user: Less."] and not load(fork).remarks
    base = tmp_path / "rollout-s1.jsonl"
    base.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(base.read_bytes()))
    base.unlink()
    assert not load(fork).remarks


def test_an_unknown_line_with_content_is_said_and_bookkeeping_is_not():
    found = loaded(jsonl([*CODEX, line("world_state", full=True), line("letter", content="Hello")]))
    assert found.remarks == ["Skipped, as what the model was sent of them is not known: letter (1)."]
