"""`format-1.sqlite.gz` was written by the first release. It must always open: never write it again."""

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


def test_format_1_opens_and_goes_on(tmp_path):
    path, bare = tmp_path / "threads.sqlite", InMemorySaver()
    path.write_bytes(gzip.decompress(Path(__file__).with_name("format-1.sqlite.gz").read_bytes()))
    write(bare)
    with open_database(path) as saver:
        assert thread_ids(saver) == ["escaped", "paused", "long"]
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
