import io
import json

import pytest

from tests.support.served import FACT, QUESTION, chat, filler, tool_step
from threadview import Memory
from threadview.errors import InvalidInput
from threadview.formats import read
from threadview.insight.calls import call_points, replayed, served, until
from threadview.insight.conversation import Conversation
from threadview.insight.explain import explain
from threadview.insight.formats import example, load
from threadview.insight.search import Needle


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
