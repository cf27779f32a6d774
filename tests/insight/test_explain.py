import io
import json

import pytest

from tests.support.served import (
    FACT,
    QUESTION,
    chat,
    config,
    filler,
    order_desk,
    run,
    run_json,
    saved,
    serve,
    tool_step,
)
from threadview import Memory
from threadview.errors import InvalidInput
from threadview.formats import read
from threadview.insight.calls import call_points, replayed, served, until
from threadview.insight.conversation import Conversation
from threadview.insight.explain import explain
from threadview.insight.formats import example, load
from threadview.insight.outline import outline
from threadview.insight.pieces import kind_of, with_notes_apart
from threadview.insight.search import Needle
from threadview.langgraph import MemoryMiddleware
from threadview.langgraph.database import open_database


def explained(messages, text, call=None, pins=None, **options):
    conversation = Conversation(messages, pins=pins or {})
    return explain(
        until(conversation, Memory(**{"budget": 400, "working_memory": False, **options}), call), text
    )


def test_text_is_sent_then_left_out_then_recalled():
    early, middle, last = (explained(chat(), "PORT  6543", call) for call in (2, 20, None))
    assert (early.fate, early.seen) == ("sent", True)
    assert (middle.fate, middle.seen) == ("left out", False)
    assert "budget" in middle.findings[0].reason and 2 <= middle.last_seen < 20
    assert (last.fate, last.seen, last.findings[0].message) == ("recalled", True, 1)
    assert explained(chat(), "port 6543", recall=False).fate == "left out"


def test_the_record_says_whether_it_has_the_words():
    messages = [{"role": "user", "content": "Find the device in Oslo."}]
    messages += tool_step("first", "Found dev_48213 in Oslo.\n" + "It is a grey box.\n" * 60 + "Bye.\nEnd.")
    messages += [each for n in range(30) for each in tool_step(f"c{n}", "waiting " * 100)]
    messages[1]["tool_calls"][0]["function"]["name"] = "find_device"
    kept, lost = (
        explained(messages, text, budget=900, working_memory=True) for text in ("dev_48213", "Bye.")
    )
    assert (kept.fate, kept.seen, lost.fate, lost.seen) == ("recorded", True, "recorded", False)
    assert "not in it" in lost.findings[0].reason


def test_an_excerpt_says_whether_the_text_was_in_the_kept_part():
    log = "\n".join(f"request {number} took {number % 7} ms" for number in range(2_000))
    messages = [{"role": "user", "content": "Read the log."}, *tool_step("c", log)]
    kept, cut = explained(messages, "request 0 took"), explained(messages, "request 977 took")
    assert (kept.fate, kept.seen, cut.fate, cut.seen) == ("excerpted", True, "excerpted", False)
    assert "cut" in cut.findings[0].reason


def test_a_summary_says_whether_it_has_the_words():
    options = {"budget": 700, "recall": False, "summarizer": lambda prompt: f"They garden. {FACT}"}
    kept, lost = (explained(chat(30), text, **options) for text in ("port 6543", "Item 1 on the agenda"))
    assert (kept.fate, kept.seen, lost.fate, lost.seen) == ("summarised", True, "summarised", False)


def test_pins_later_messages_and_absent_text():
    pinned = explained(chat(), "no peanuts", pins={"diet": "No peanuts."})
    assert pinned.seen and pinned.findings[0].message is None
    later = explained(chat(), "Item 5 ", call=2)
    assert (later.seen, later.findings, later.later) == (False, [], 13)
    absent = explained(chat(), "zebra")
    assert (absent.seen, absent.fate, absent.later) == (False, None, None)


def test_text_is_found_in_arguments_and_across_spellings():
    call = read(tool_step("c", "", json.dumps({"city": "Zürich"}))[0])
    assert Needle("zu\u0308rich").within(call)
    assert Needle("a (b) c").within(read({"role": "user", "content": "A (b)\r\n  c"}))
    with pytest.raises(InvalidInput, match="empty"):
        Needle(" ")


@pytest.mark.parametrize("call", [0, 23])
def test_a_call_that_is_not_there(call):
    with pytest.raises(InvalidInput, match="from 1 to 22"):
        explained(chat(), "x", call)


def test_a_recording_tells_what_was_sent():
    conversation, memory, state, calls = example(), Memory(budget=1_000), None, []
    for point in call_points(conversation):
        view = memory.view(conversation.messages[:point], state, **conversation.request)
        state = view.state
        calls.append({"request": view.messages, "reply": "", "report": view.report.to_dict()})
    threads = [{"name": "a", "messages": conversation.messages, "calls": calls}, {"name": "b"}]
    data = json.dumps({"format": "threadview-recording", "version": 1, "model": "x", "threads": threads})
    recording = load(io.BytesIO(data.encode()), thread="a")
    for taped, live in zip(served(recording), replayed(conversation, memory), strict=True):
        assert taped.served and taped.report == live.report
        assert [piece.entry.text for piece in taped.pieces] == [piece.entry.text for piece in live.pieces]
        placed = [
            p.position if p.position and live.report.fate(p.position).fate == p.fate else None
            for p in live.pieces
        ]
        assert [piece.position for piece in taped.pieces] == placed


def test_seen_is_true_exactly_when_the_request_has_the_text():
    messages = chat(12)
    for text in (FACT, QUESTION, *(filler(turn)[:20] for turn in range(0, 12, 3))):
        for call in replayed(Conversation(messages), Memory(budget=400)):
            result = explain([call], text)
            assert result.seen == any(text in piece.entry.text for piece in call.pieces)
            assert result.seen == any(finding.seen for finding in result.findings)


ROLES_FREE_AND_ALTERNATING = ["openai:gpt-4o", "ollama:gemma3"]


@pytest.mark.parametrize("model", ROLES_FREE_AND_ALTERNATING)
def test_the_record_says_whether_it_has_the_words_whatever_it_is_joined_to(model):
    messages = order_desk()
    messages[3:3] = [{"role": "assistant", "content": "Read."}, {"role": "user", "content": "Go on."}]
    rule, lost = (
        explained(messages, text, budget=1_500, model=model, recall=False, working_memory=True)
        for text in ("never open a sealed", "Item 15 on the agenda: " + filler(15).partition(": ")[2])
    )
    assert [(each.message, each.fate, each.seen) for each in rule.findings] == [
        (0, "recorded", True),
        (None, "recorded", True),
    ]
    assert not lost.seen and not any(each.seen for each in lost.findings)


@pytest.mark.parametrize("model", ROLES_FREE_AND_ALTERNATING)
def test_the_outline_gives_the_record_a_row_and_its_messages_few(model):
    conversation = Conversation(order_desk(60))
    view = Memory(budget=1_500, model=model).view(conversation.messages)
    rows = list(outline(conversation.entries, view))
    assert (rows[0].messages, rows[0].text) == ("0", conversation.messages[0]["content"])
    records = [row.tokens for row in rows if row.role == "record"]
    assert sum(records) == pytest.approx(view.report.parts["record"], abs=5)
    assert 1 <= sum(row.fate == "recorded" for row in rows) <= 3


@pytest.mark.parametrize("model", ROLES_FREE_AND_ALTERNATING)
def test_a_recording_tells_the_record_from_the_message_that_it_is_joined_to(model):
    conversation, memory, state, calls = (
        Conversation(order_desk()),
        Memory(budget=1_500, model=model),
        None,
        [],
    )
    for point in call_points(conversation):
        view = memory.view(conversation.messages[:point], state)
        state = view.state
        calls.append({"request": view.messages, "reply": "", "report": view.report.to_dict()})
    threads = [{"name": "a", "messages": conversation.messages, "calls": calls}]
    data = json.dumps({"format": "threadview-recording", "version": 1, "model": model, "threads": threads})
    *_, taped = served(load(io.BytesIO(data.encode())))

    def described(pieces):
        return [
            (kind_of(p) if p.position is None else p.position, p.entry.text) for p in with_notes_apart(pieces)
        ]

    assert described(taped.pieces) == described(view.pieces)
    assert "record" in dict(described(taped.pieces))


def test_a_tool_s_description_is_sent():
    tool = {"name": "look", "description": "Peers into the depot.", "parameters": {"type": "object"}}
    conversation = Conversation(chat(2), tools=[{"type": "function", "function": tool}])
    found = explain(replayed(conversation, Memory(budget=900)), "peers into")
    assert found.seen and [each.role for each in found.findings] == ["the tools"]


def test_a_served_call_s_instructions_are_not_known(tmp_path):
    with open_database(db := tmp_path / "app.sqlite") as saver:
        serve(saver, turns=1, middleware=[MemoryMiddleware(budget=300)])
    shown = run("explain", "t", "--db", db, "--find", "Be brief").stdout
    assert "not known" in shown and "instructions are not stored" in shown


@pytest.mark.parametrize(("given", "unknown"), [(None, []), ("Be brief, and be kind.", ["instructions"])])
def test_stored_instructions_may_be_all_that_a_served_call_had(tmp_path, given, unknown):
    rules = {"role": "system", "content": filler(0) * 4}
    with open_database(db := tmp_path / "app.sqlite") as saver:
        graph, _ = serve(saver, turns=0, system_prompt=given, middleware=[MemoryMiddleware(budget=900)])
        for messages in ([rules, *chat(2)[1:]], chat(1)[1:]):
            graph.invoke({"messages": messages}, config("stored"))
    found = run_json("explain", "stored", "--db", db, "--find", rules["content"])
    assert found["seen"] and found["unknown"] == unknown


def test_the_terminal_shows_the_text_as_typed_and_what_a_repair_changed(tmp_path):
    steps = [*tool_step("same", "one", json.dumps({"path": "C:\\logs"})), *tool_step("same", "two")]
    file = saved(tmp_path, [{"role": "user", "content": "Look."}, *steps])
    options = [file, "--budget", 900, "--model", "claude-sonnet-4-5"]
    assert 'The model saw "C:\\logs".' in run("explain", *options, "--find", "C:\\logs").stdout
    assert 'The id of the call to look was "same"' in run("explain", *options).stdout


@pytest.mark.parametrize("echo", ["Gateway.charge  = 1", "gateway.charge = 1"])
def test_a_text_that_was_sent_only_in_another_spelling_is_not_simply_called_seen(tmp_path, echo):
    messages = chat()
    messages[2]["content"], messages[-2]["content"] = "gateway.charge  = 1", echo
    options = [saved(tmp_path, messages), "--budget", 400, "--no-recall", "--no-working-memory", "--find"]
    assert "not letter for letter" in run("explain", *options, "gateway.charge  = 1").stdout
    for typed in (echo, "GATEWAY.CHARGE"):
        assert f'The model saw "{typed}".' in run("explain", *options, typed).stdout


def test_words_in_the_record_are_not_credited_to_every_message_that_has_them():
    def reasons(text):
        found = explain(replayed(example("agent"), Memory(budget=16_000, recall=False)), text).findings
        return [each.reason for each in found if each.message is not None and each.fate == "recorded"]

    assert len(shared := reasons("timeout")) > 1 and all("another message" in each for each in shared)
    (only,) = reasons("never refund more than 500 EUR")
    assert "another message" not in only
