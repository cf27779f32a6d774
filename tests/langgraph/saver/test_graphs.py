"""What LangGraph does with state beyond appending: each must work, and still store a message about once."""

import operator
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, RemoveMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.channels.transcript import TranscriptChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command

from tests.support.models import Scripted, calling
from tests.support.savers import (
    GRAPHS,
    converse,
    dict_graph,
    encrypting,
    graph,
    history_of,
    messages_in,
    on,
    said,
    stored,
    with_deltas,
    with_subgraph,
)
from threadview.langgraph.saver import PagedSaver, format, unpage

each_graph = pytest.mark.parametrize("build", GRAPHS)


@each_graph
def test_history_is_the_same_as_without_it_and_after_turning_back(inner, build):
    converse(build(inner), "bare")
    converse(build(PagedSaver(inner)))
    expected = history_of(build(inner), "bare")
    assert len(expected[0][0]["messages"]) == 44
    assert history_of(build(PagedSaver(inner))) == expected
    assert unpage(inner) == ["t"]
    assert history_of(build(inner)) == expected


@each_graph
def test_the_first_message_is_stored_once(build):
    inner = InMemorySaver()
    converse(build(PagedSaver(inner)))
    assert stored(inner).count(b"<0>") == 1


def test_an_interrupt_is_resumed_after_turning_back(inner):
    with_subgraph(PagedSaver(inner)).invoke({"messages": said(20)}, on())
    unpage(inner, ["t"])
    assert with_subgraph(inner).invoke(Command(resume=True), on())["messages"][:-1] == said(20)


@pytest.mark.parametrize("as_dicts", [False, True])
def test_a_client_that_resends_its_history_does_not_store_it_again(as_dicts):
    inner = InMemorySaver()
    compiled, history = graph(PagedSaver(inner)), []
    for turn in range(8):
        history += said(10, turn * 10)
        sent = [{"role": m.type, "content": m.content, "id": m.id} for m in history] if as_dicts else history
        history = compiled.invoke({"messages": sent}, on())["messages"]
    assert messages_in(PagedSaver(inner)) == history
    assert stored(inner).count(b"<0>") == 1 + as_dicts


def test_dicts_without_ids_and_mixed_lists_are_paged():
    class State(TypedDict):
        messages: Annotated[list, operator.add]

    def build(saver):
        return graph(
            saver, lambda state: {"messages": [AIMessage("Noted.", id="a"), "aside", {"role": "x"}]}, State
        )

    inner = InMemorySaver()
    compiled = build(PagedSaver(inner))
    for turn in range(8):
        state = compiled.invoke({"messages": [{"role": "user", "content": f"<{turn}>" + "." * 5000}]}, on())
    assert build(PagedSaver(inner)).get_state(on()).values == state
    assert stored(inner).count(b"<0>") == 1


def test_dicts_of_blocks_without_ids_are_told_apart(small_pages):
    inner = InMemorySaver()
    compiled = dict_graph(PagedSaver(inner))
    chat = [{"role": "user", "content": [{"type": "text", "text": f"<{number}>"}]} for number in range(90)]
    for length in range(9, 91, 9):
        compiled.invoke({"chat": chat[:length]}, on())
    assert {stored(inner).count(f"<{number}>".encode()) for number in range(90)} == {1}


def test_a_sliding_window_does_not_rewrite_the_thread(small_pages):
    inner = InMemorySaver()
    compiled = graph(
        PagedSaver(inner), lambda state: {"messages": [RemoveMessage(id=state["messages"][0].id)]}
    )
    compiled.invoke({"messages": said(60)}, on())
    for turn in range(25):
        compiled.invoke({"messages": said(1, 60 + turn)}, on())
    assert messages_in(PagedSaver(inner)) == said(59, 26)
    assert stored(inner).count(b"<40>") == 1


@pytest.mark.parametrize("serde", [None, encrypting()])
def test_a_long_tool_loop_with_artifacts_grows_linearly(serde):
    @tool(response_format="content_and_artifact")
    def search():
        """Search."""
        return "." * 20_000, (Document("source"), {1, 2})

    class Unbilled(Scripted):
        def _reply(self, messages, tools):
            done = sum(isinstance(message, ToolMessage) for message in messages)
            return AIMessage("Done.") if done == 12 else calling("search", f"call{done}")

    inner = InMemorySaver(serde=serde)
    create_agent(Unbilled(), [search], checkpointer=PagedSaver(inner)).invoke({"messages": ["Go"]}, on())
    assert len(messages_in(PagedSaver(inner))) == 26
    assert len(stored(inner)) < 2.5 * 12 * 20_000


def test_pages_are_encrypted_with_the_rest():
    inner = InMemorySaver(serde=encrypting())
    converse(graph(PagedSaver(inner)))
    assert messages_in(PagedSaver(inner))[:10] == said(10)
    assert b"....." not in stored(inner) + repr(inner.storage).encode()


def test_an_allowlist_reaches_the_inner_saver_and_shares_its_deletions():
    saver = PagedSaver(InMemorySaver(serde=JsonPlusSerializer(allowed_msgpack_modules=None)))
    allowing = saver.with_allowlist([("app", "Note")])
    assert allowing is saver.with_allowlist([("app", "Note")])
    assert allowing.inner.serde is allowing.serde is not saver.serde
    converse(graph(allowing))
    assert allowing._caches.of("t", allowing.serde).pages
    saver.delete_thread("t")
    assert not allowing._caches.of("t", allowing.serde).pages


def test_a_transcript_channel_is_passed_through():
    class State(TypedDict):
        messages: Annotated[list, TranscriptChannel(list)]

    compiled = graph(PagedSaver(InMemorySaver()), state=State)
    converse(compiled)
    assert len(compiled.get_state(on()).values["messages"]) == 44


def test_state_that_looks_like_a_reference_stays_as_it_is(inner):
    state = {"form": {format.TAG: 1, "pages": b"0" * 16, "count": 9, "tail": []}}
    compiled = dict_graph(PagedSaver(inner))
    compiled.invoke(state, on())
    assert compiled.get_state(on()).values == state


@pytest.mark.parametrize("build", [with_subgraph, with_deltas])
async def test_an_async_saver(build):
    async with AsyncSqliteSaver.from_conn_string(":memory:") as inner:
        compiled = build(PagedSaver(inner))
        for turn in range(3):
            state = await compiled.ainvoke({"messages": said(40, turn * 40)}, on())
            if "__interrupt__" in state:
                state = await compiled.ainvoke(Command(resume=True), on())
        cold = PagedSaver(inner)
        history = [past async for past in build(cold).aget_state_history(on(checkpoint_ns=""))]
        assert history[0].values == state
        assert (len(history), len(state["messages"])) == (9, 123)
        await cold.adelete_thread("t")
        assert [saved async for saved in inner.alist(None)] == []
