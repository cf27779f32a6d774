"""No two reads share anything mutable, and no change that is written back goes unnoticed."""

import gc
import sys
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import PrivateAttr

from tests.support.savers import dict_graph, graph, messages_in, on, said
from threadview.langgraph.saver import PagedSaver

pytestmark = pytest.mark.usefixtures("small_pages")
NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
CHANGES = {
    "content": lambda m: setattr(m, "content", "new"),
    "block": lambda m: m.content[0].update(text="new"),
    "argument": lambda m: m.tool_calls[0]["args"]["paths"].append("new"),
    "empty dict": lambda m: m.response_metadata.update(new=1),
    "empty list": lambda m: m.additional_kwargs["tags"].append("new"),
    "1 to True": lambda m: m.additional_kwargs.update(count=True),
    "1 to 1.0": lambda m: m.additional_kwargs.update(count=1.0),
    "time zone": lambda m: m.additional_kwargs.update(at=NOON.astimezone(timezone(timedelta(hours=1)))),
    "token count": lambda m: m.usage_metadata.update(input_tokens=3),
    "new field": lambda m: setattr(m, "rating", 5),
    "extra field": lambda m: m.labels.append("new"),
    "array": lambda m: m.additional_kwargs.update(count=np.array([1, 1])),
}
each_change = pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)


def rich():
    return AIMessage(
        [{"type": "text", "text": "old"}],
        id="rich",
        tool_calls=[{"name": "read", "args": {"paths": ["a"]}, "id": "call"}],
        additional_kwargs={"tags": [], "count": 1, "at": NOON},
        usage_metadata={"input_tokens": 1, "output_tokens": 1, "total_tokens": 2},
        labels=["old"],
    )


def started(first=None):
    saver = PagedSaver(InMemorySaver())
    graph(saver).update_state(on(), {"messages": [first or rich(), *said(11)]}, as_node="node")
    return saver


def read(saver):
    """Straight from the saver, so that nothing of LangGraph's holds on to the messages."""
    return saver.get(on())["channel_values"]["messages"]


@each_change
def test_a_change_that_is_written_back_is_saved(change):
    saver, expected = started(), rich()
    earlier = read(saver)
    before = repr(earlier)

    def edit(state):
        change(state["messages"][0])
        return {"messages": [state["messages"][0]]}

    graph(saver, edit).invoke({"messages": said(1, 50)}, on(), durability="sync")
    change(expected)
    assert repr(read(saver)[0]) == repr(read(PagedSaver(saver.inner))[0]) == repr(expected)
    assert repr(earlier) == before


@each_change
@pytest.mark.parametrize("held", [True, False])
def test_a_change_that_is_not_written_back_shows_nowhere(change, held):
    saver = started()
    earlier, changed = read(saver), read(saver)
    before = repr(earlier)
    change(changed[0])
    if not held:
        del changed
    assert repr(earlier) == before
    assert {repr(messages) for messages in [read(saver) for _ in range(5)]} == {before}


@pytest.mark.parametrize(
    "hold",
    [
        lambda m: m.additional_kwargs["tags"],
        lambda m: m.model_copy().tool_calls[0]["args"]["paths"],
        lambda m: m.labels,
        lambda m: m.invalid_tool_calls,
    ],
)
def test_a_part_that_outlives_its_message_is_not_shared(hold):
    saver = started()
    part = hold(read(saver)[0])
    later = read(saver)
    part.append("new")
    assert repr(later[0]) == repr(rich())


def changeable_parts(value):
    if isinstance(value, BaseMessage):
        return [value, value.model_fields_set, *changeable_parts([vars(value), value.model_extra])[1:]]
    if not isinstance(value, dict | list):
        return []
    items = value.values() if isinstance(value, dict) else value
    return [value, *(part for item in items for part in changeable_parts(item))]


def test_two_reads_share_no_part_that_can_be_changed():
    saver = started()
    first, second = changeable_parts(read(saver)), changeable_parts(read(saver))
    assert len(first) > 80
    assert not set(map(id, first)) & set(map(id, second))


def test_dict_messages_are_not_shared():
    saver = PagedSaver(InMemorySaver())
    chat = [{"role": "user", "content": [{"text": str(number)}]} for number in range(12)]
    dict_graph(saver).invoke({"chat": chat}, on())
    first, second = (dict_graph(saver).get_state(on()).values["chat"] for _ in range(2))
    first[0]["content"][0]["text"] = "new"
    assert second == chat


def test_an_artifact_changed_in_place_is_saved_and_not_shared():
    saver = started(ToolMessage("", tool_call_id="call", id="rich", artifact=[np.zeros(3), {0}]))
    earlier = read(saver)

    def edit(state):
        state["messages"][0].artifact[1].add(7)
        return {"messages": [state["messages"][0]]}

    graph(saver, edit).invoke({"messages": said(1, 50)}, on())
    assert messages_in(PagedSaver(saver.inner))[0].artifact[1] == {0, 7}
    assert earlier[0].artifact[1] == {0}


class Private(ChatMessage):
    _notes: list = PrivateAttr(default_factory=list)


def test_private_attributes_are_as_the_serialiser_makes_them(monkeypatch):
    monkeypatch.setitem(sys.modules, __name__, type("Module", (), {"Private": Private}))
    saver = started(Private("", role="critic", id="rich"))
    read(saver)[0]._notes.append("new")
    assert read(saver)[0]._notes == []


def test_the_collector_is_left_alone(monkeypatch):
    for name in ("disable", "enable", "collect", "freeze", "set_threshold"):
        monkeypatch.delattr(gc, name)
    monkeypatch.delattr(sys, "getrefcount")
    saver = PagedSaver(InMemorySaver())
    graph(saver).invoke({"messages": said(1100, size=10)}, on())
    lengths = [len(read(each)) for each in (saver, saver, PagedSaver(saver.inner))]
    monkeypatch.undo()
    assert lengths == [1101] * 3
