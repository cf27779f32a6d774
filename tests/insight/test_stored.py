import io
import json
import sqlite3
import sys
from contextlib import contextmanager
from typing import Annotated, TypedDict

import ormsgpack
import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.message import add_messages
from langgraph.types import Overwrite, interrupt

from tests.support.models import Scripted
from tests.support.served import FACT, config, serve
from threadview.errors import ThreadviewError
from threadview.insight import stored
from threadview.insight.calls import served, until
from threadview.insight.explain import explain
from threadview.insight.files.own_files import export
from threadview.insight.formats import load
from threadview.insight.plain_serializer import PlainSerializer
from threadview.insight.stored import StoredThreads
from threadview.langgraph import MemoryMiddleware
from threadview.langgraph.database import open_database


@pytest.fixture
def path(tmp_path):
    return tmp_path / "app.sqlite"


@contextmanager
def reading(path, thread="t"):
    with open_database(path, read_only=True) as saver:
        yield StoredThreads(saver).read(thread)


def texts(call):
    return "\n\n".join(piece.entry.text for piece in call.pieces if piece.entry.role != "system")


def received(model):
    return ["\n\n".join(message.text for message in request[1:]) for request in model.requests]


def exported(conversation):
    return load(io.BytesIO(json.dumps(export(conversation)).encode()))


@pytest.mark.parametrize("opened", [open_database, lambda path: SqliteSaver.from_conn_string(str(path))])
def test_served_calls_are_what_the_model_received(path, opened, monkeypatch):
    monkeypatch.setattr(stored, "_PAGE", 7)
    with opened(path) as saver:
        _, model = serve(saver, middleware=[MemoryMiddleware(budget=300)])
    with reading(path) as thread:
        for conversation in (thread, exported(thread)):
            calls = list(served(conversation))
            assert list(map(texts, calls)) == received(model)
            assert [call.report.billed for call in calls] == model.bills
    assert any(call.report.compacted for call in calls) and all(call.exact for call in calls)


def test_excerpts_cut_by_another_counter_are_not_passed_off_as_exact(path):
    log = "\n".join(f"request {number} took {number % 7} ms" for number in range(500))
    with open_database(path) as saver:
        graph, _ = serve(saver, turns=0, middleware=[MemoryMiddleware(budget=600, counter=len)])
        graph.invoke({"messages": [log]}, config())
    with reading(path) as thread:
        assert [call.exact for call in served(thread)] == [True, True, False]


def test_the_model_s_notes_are_shown_from_the_call_after_they_were_saved(path):
    with open_database(path) as saver:
        graph, model = serve(saver, turns=0, middleware=[MemoryMiddleware(budget=2_000)])
        graph.invoke({"messages": ["Go."], "model_notes": {"plan": "Check the replica."}}, config())
    with reading(path) as thread:
        assert list(map(texts, served(thread))) == received(model)
        assert explain(until(thread, None), "check the replica").findings[0].role == "the model's notes"


def test_a_summary_is_rebuilt_as_it_was_sent(path):
    memory = MemoryMiddleware(
        budget=600, recall=False, summarizer=lambda prompt: "They spoke of a walled garden."
    )
    with open_database(path) as saver:
        _, model = serve(saver, turns=14, middleware=[memory])
    with reading(path) as thread:
        assert list(map(texts, served(thread))) == received(model)
        assert explain(until(thread, None), "walled garden").seen
        assert explain(until(thread, None), "Item 0 on the agenda").fate == "summarised"


def test_an_export_keeps_reasoning_pins_and_the_task(path):
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "sig"}
    signed = {"type": "text", "text": "Yes.", "extras": {"signature": "abc"}}
    model = Scripted(script=lambda messages: AIMessage([thinking, "Yes."] if len(messages) % 4 else [signed]))
    with open_database(path) as saver:
        graph, _ = serve(saver, turns=1, model=model, middleware=[MemoryMiddleware(budget=2_000)])
        graph.invoke({"messages": ["Go."], "pins": {"diet": "No peanuts."}, "task": "Plan lunch."}, config())
    with reading(path) as thread:
        again = exported(thread)
    assert (again.pins, again.task) == ({"diet": "No peanuts."}, "Plan lunch.")
    assert [entry.digest() for entry in again.entries] == [entry.digest() for entry in thread.entries]
    assert [explain(until(again, None, call), "peanuts").seen for call in (3, 4)] == [False, True]


def test_a_fork_shows_only_its_own_branch(path):
    with open_database(path) as saver:
        graph, _ = serve(saver, turns=3, middleware=[MemoryMiddleware(budget=2_000)])
        past = next(
            s for s in graph.get_state_history(config()) if len(s.values["messages"]) == 2 and not s.next
        )
        graph.invoke({"messages": ["Another way."]}, past.config)
    with reading(path) as thread:
        assert [call.pieces[-1].entry.text for call in served(thread)] == [FACT, "Another way."]
        assert len(thread.served) == 2


def test_a_call_from_before_an_edit_is_explained_from_its_own_checkpoint(path):
    with open_database(path) as saver:
        graph, _ = serve(saver, turns=1, middleware=[MemoryMiddleware(budget=2_000)])
        first = graph.get_state(config()).values["messages"][0]
        graph.invoke({"messages": [HumanMessage("Redacted.", id=first.id), "Go."]}, config())
    with reading(path) as thread:
        assert [call.number for call in served(thread)] == [4]
        assert [explain(until(thread, None, call), "6543").seen for call in (2, 4)] == [True, False]
        with pytest.raises(ThreadviewError, match="have since been changed"):
            list(until(exported(thread), None, 2))


def _add_all(state, writes):
    for write in writes:
        state = add_messages(state, write)
    return state


@pytest.mark.parametrize("frequency", [3, 100])
def test_a_delta_channel_is_folded_as_its_graph_would(path, frequency):
    class State(TypedDict):
        messages: Annotated[list, DeltaChannel(_add_all, snapshot_frequency=frequency)]

    builder = StateGraph(State).add_node("reply", lambda state: {"messages": [AIMessage("Noted.")]})
    with SqliteSaver.from_conn_string(str(path)) as saver:
        graph = builder.add_edge(START, "reply").compile(checkpointer=saver)
        for update in (
            [HumanMessage("gone", id="0")],
            Overwrite([HumanMessage("one", id="1")]),
            [HumanMessage("two", id="2"), ("user", "three")],
            [HumanMessage("uno", id="1"), RemoveMessage("2")],
        ):
            expected = [message.text for message in graph.invoke({"messages": update}, config())["messages"]]
            with reading(path) as thread:
                assert [entry.text for entry in thread.entries] == expected
                assert not thread.served


def test_nothing_that_a_database_names_is_imported_or_called(tmp_path, monkeypatch):
    (tmp_path / "their_models.py").write_text("class Order: pass")
    monkeypatch.syspath_prepend(tmp_path)
    named = [
        ormsgpack.Ext(code, ormsgpack.packb(["their_models", "Order", {"n": 1}, "make"])) for code in range(6)
    ]
    assert PlainSerializer().loads_typed(("msgpack", ormsgpack.packb(named))) == [{"n": 1}] * 6
    assert "their_models" not in sys.modules


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ("type = 'pickle'", "stored as 'pickle', which only its own application"),
        ("checkpoint = x'c1'", "damaged"),
    ],
)
def test_an_unreadable_checkpoint_says_why(path, change, error):
    with SqliteSaver.from_conn_string(str(path)) as saver:
        serve(saver, turns=0)
    connection = sqlite3.connect(path, isolation_level=None)
    connection.execute(f"UPDATE checkpoints SET {change}")
    connection.close()
    with pytest.raises(ThreadviewError, match=f"Cannot read thread 't': .*{error}"), reading(path):
        pass


@pytest.mark.parametrize("said", [[AIMessage("Done.")], ("ai", "Done.")])
def test_a_paused_thread_has_what_its_finished_tasks_wrote(path, said):
    builder = StateGraph(MessagesState).add_edge(START, "quick").add_edge(START, "asks")
    builder.add_node("quick", lambda state: {"messages": said}).add_node("asks", lambda state: interrupt("?"))
    with SqliteSaver.from_conn_string(str(path)) as saver:
        builder.compile(checkpointer=saver).invoke({"messages": ["Go."]}, config("t"))
    with reading(path) as conversation:
        assert [entry.text for entry in conversation.entries] == ["Go.", "Done."]


def store(path, **channels):
    builder = StateGraph(TypedDict("State", dict.fromkeys(channels, object)))
    with SqliteSaver.from_conn_string(str(path)) as saver:
        builder.add_node("node", lambda state: {}).add_edge(START, "node")
        builder.compile(checkpointer=saver).invoke(channels, config("t"))


def test_text_in_the_messages_channel_is_not_a_message_for_each_letter(path):
    store(path, messages="Hello")
    with pytest.raises(ThreadviewError, match="holds str, not a list"), reading(path):
        pass


def test_of_several_channels_with_messages_the_longest_is_the_thread(path):
    store(path, scratch=[AIMessage("Hm.")], chat=[HumanMessage("Hi."), AIMessage("Hello.")])
    with reading(path) as conversation:
        assert [entry.text for entry in conversation.entries] == ["Hi.", "Hello."]
