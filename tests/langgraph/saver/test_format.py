"""Each `format-N.sqlite.gz` was written in that format. They must always open: never write one again."""

import gzip
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

from tests.support.savers import dict_graph, graph, history_of, messages_in, on, reply, said
from threadview.errors import ThreadviewError
from threadview.langgraph.database import open_database, thread_ids
from threadview.langgraph.saver import PagedSaver, format

EDITED = AIMessage([{"type": "text", "text": "Grüße 🌍"}], id="m1", additional_kwargs={"edited": True})


def ask(state):
    interrupt("Go on?")
    return reply(state)


def write(saver):
    """What the file holds: pages of both heights, a tail, an edit, a paused run and an escaped dict."""
    graph(saver).invoke({"messages": said(1100, size=10)}, on("long"))
    graph(saver).update_state(on("long"), {"messages": [EDITED]})
    graph(saver, ask).invoke({"messages": said(10)}, on("paused"))
    dict_graph(saver).invoke({"form": {format.TAG: "ours"}}, on("escaped"))


@pytest.fixture(params=[1, 2])
def path(request, tmp_path):
    sample = Path(__file__).with_name(f"format-{request.param}.sqlite.gz")
    (path := tmp_path / "threads.sqlite").write_bytes(gzip.decompress(sample.read_bytes()))
    return path


def test_a_message_can_be_erased_from_each_format(path):
    with open_database(path) as saver:
        before = messages_in(saver, "long")
        saver.erase_messages("long", ["m700"])
        saver.prune(["long"])
        assert b"<700>" not in path.read_bytes()
        after = graph(saver).invoke({"messages": said(1, 2000)}, on("long"))["messages"]
        assert after[:-2] == before[:700] + before[701:]
        assert messages_in(PagedSaver(saver.inner), "long") == after


@pytest.mark.parametrize("path", [2], indirect=True)
def test_a_whole_value_of_format_2_opens(path):
    with open_database(path) as saver:
        assert dict_graph(saver).get_state(on("document")).values == {"text": "Page one. " * 900}


def test_each_format_opens_and_goes_on(path):
    bare = InMemorySaver()
    write(bare)
    with open_database(path) as saver:
        assert thread_ids(saver)[:3] == ["escaped", "paused", "long"]
        assert history_of(graph(saver), "long") == history_of(graph(bare), "long")
        assert messages_in(saver, "long")[1] == EDITED
        assert dict_graph(saver).get_state(on("escaped")).values == {"form": {format.TAG: "ours"}}
        assert graph(saver, ask).invoke(Command(resume=True), on("paused"))["messages"][:-1] == said(10)


def test_a_later_format_is_refused(monkeypatch):
    saver = PagedSaver(InMemorySaver())
    with monkeypatch.context() as patch:
        patch.setattr(format, "VERSION", 3)
        patch.setattr(format, "_READABLE_VERSIONS", (3,))
        graph(saver).invoke({"messages": said(40)}, on())
    with pytest.raises(ThreadviewError, match=r"format 3.*Upgrade threadview"):
        messages_in(saver)
