"""A large value of any kind is stored once for as long as it does not change."""

from typing import Any

import pytest
from langchain_core.documents import Document
from langgraph.graph import MessagesState

from tests.support.savers import everything_in, graph, history_of, on, reply, said
from threadview.langgraph.saver import PagedSaver, unpage

TEXT = "<once>" + "A long document. " * 600
VALUES = {
    "text": TEXT,
    "bytes": TEXT.encode(),
    "objects": [Document(TEXT), Document("Short.")],
    "many small parts": {"first": "<once>", **{str(number): [number] for number in range(2000)}},
    "a large part among many": {"first": TEXT, **{str(number): [number] for number in range(2000)}},
    "deep": {"a": {"b": {"c": {"d": {"e": {"f": TEXT}}}}}},
    "beside messages": {"chat": said(12, 500), "text": TEXT},
}


class State(MessagesState):
    value: Any


def turns(saver, thread="t", count=3, **first):
    for turn in range(count):
        graph(saver, reply, State).invoke({"messages": said(1, turn), **({} if turn else first)}, on(thread))


def value_in(saver):
    return graph(saver, reply, State).get_state(on()).values["value"]


@pytest.mark.parametrize("value", VALUES.values(), ids=VALUES)
def test_it_is_stored_once_whichever_process_takes_the_turn(inner, value):
    turns(PagedSaver(inner), value=value)
    turns(PagedSaver(inner))
    # As input it lies one level deeper, so a value deeper than pages are looked for is cut elsewhere.
    assert everything_in(inner).count(b"<once>") == (2 if value is VALUES["deep"] else 1)
    turns(inner, "bare", value=value)
    turns(inner, "bare")
    expected = history_of(graph(inner, reply, State), "bare")
    assert history_of(graph(PagedSaver(inner), reply, State)) == expected
    unpage(inner)
    assert history_of(graph(inner, reply, State)) == expected


def test_a_change_to_one_file_does_not_store_the_others_again(inner):
    saver = PagedSaver(inner)
    for number in range(3):
        turns(saver, count=1, value={"kept.txt": TEXT, "edited.txt": str(number) * 5000})
    assert everything_in(inner).count(b"<once>") == 1
    assert value_in(PagedSaver(inner)) == {"kept.txt": TEXT, "edited.txt": "2" * 5000}


def test_a_change_in_place_is_saved_only_when_written_back(inner):
    saver = PagedSaver(inner)
    turns(saver, count=1, value=list(range(5000)))
    (changed := value_in(saver)).append(-1)
    assert value_in(saver) == list(range(5000))
    graph(saver, reply, State).update_state(on(), {"value": changed})
    assert value_in(PagedSaver(inner)) == changed


def test_a_text_written_without_it_is_kept(inner):
    turns(inner, value=TEXT)
    turns(PagedSaver(inner))
    assert value_in(PagedSaver(inner)) == TEXT
