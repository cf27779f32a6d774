"""Release 0.1.0 wrote the files beside this one. They must always open whole: never write them again.

`state-1.json`, `graph-1.sqlite.gz` and `export-1.json.gz` hold a chat of 43 turns at a budget of 1,200,
with a summary, recalled passages and a calibration. `recording-1.json.gz` is the demo on a scripted model.
"""

import gzip
import json
from pathlib import Path

import pytest
from langchain.agents import create_agent

from tests.support.models import Scripted
from tests.support.served import config, run_json
from threadview import Memory
from threadview.langgraph import MemoryMiddleware
from threadview.langgraph.database import open_database

HERE = Path(__file__).parent
SUMMARY = "The zeppelin plan was agreed."  # No message says this, so only a stored state can supply it.
PREFERENCE = "Always answer in short sentences."
RECALLED = "behind the blue shed"


def unpacked(name, folder):
    (path := folder / name).write_bytes(gzip.decompress((HERE / f"{name}.gz").read_bytes()))
    return path


def small_talk(prompt):
    return "Small talk."


def view_from_the_stored_state(keep=lambda state: state):
    stored = json.loads((HERE / "state-1.json").read_text())
    memory = Memory(budget=1_200, model="openai:gpt-4o", summarizer=small_talk)
    return memory.view(stored["messages"], keep(stored["state"]))


def test_a_state_keeps_its_summary_its_cut_and_its_recall():
    view = view_from_the_stored_state()
    sent = json.dumps(view.messages)
    assert SUMMARY in sent
    assert PREFERENCE in sent
    assert RECALLED in sent
    assert view.report.summary.calls == 0
    assert not view.report.compacted
    assert [view.report.fate(at).fate for at in (2, 81, 82)] == ["recalled", "summarised", "sent"]


def test_a_state_keeps_its_calibration():
    """Its bills were 15% above the count."""
    calibrated = view_from_the_stored_state().report.estimate
    plain = view_from_the_stored_state(lambda state: state | {"calibration": None}).report.estimate
    assert calibrated > 1.08 * plain


def test_a_graph_goes_on_with_its_state_pins_task_and_notes(tmp_path):
    model = Scripted()
    with open_database(unpacked("graph-1.sqlite", tmp_path)) as saver:
        middleware = MemoryMiddleware(budget=1_200, summarizer=small_talk)
        agent = create_agent(model, [], middleware=[middleware], checkpointer=saver)
        assert len(agent.invoke({"messages": ["Thank you."]}, config("garden"))["messages"]) == 88
    sent = "\n".join(message.text for message in model.requests[-1])
    for text in (SUMMARY, PREFERENCE, RECALLED, "No peanuts.", "Plan the garden.", "The soil is clay."):
        assert text in sent


@pytest.fixture(params=["database", "export"])
def source(request, tmp_path):
    if request.param == "export":
        return [unpacked("export-1.json", tmp_path)]
    return ["--db", unpacked("graph-1.sqlite", tmp_path), "--thread", "garden"]


def test_every_served_call_can_be_replayed(source):
    (served,) = run_json("replay", *source)["replays"]
    assert (len(served["calls"]), served["missing"]) == (43, [])
    last = served["calls"][-1]
    assert (last["stored"], last["estimate"], last["billed"]) == (85, 574, 577)


def test_a_served_call_can_be_explained(source):
    assert run_json("explain", *source, "--find", RECALLED)["fate"] == "recalled"
    assert run_json("explain", *source, "--find", SUMMARY)["seen"]


@pytest.mark.parametrize(("thread", "seen"), [("trimmed", False), ("pinned", True), ("recalled", True)])
def test_a_recording_has_each_thread_and_call(tmp_path, thread, seen):
    source = [unpacked("recording-1.json", tmp_path), "--thread", thread]
    (served,) = run_json("replay", *source)["replays"]
    assert [call["stored"] for call in served["calls"]] == [1, 3, 5, 7, 9]
    assert run_json("explain", *source, "--find", "Marcus will review")["seen"] is seen
