"""Pruning keeps the latest state whole, on every saver, and frees what only the history used."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import pytest
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command

from tests.support.savers import (
    GRAPHS,
    FullSaver,
    converse,
    everything_in,
    graph,
    messages_in,
    on,
    said,
    with_subgraph,
)
from threadview.errors import InvalidInput
from threadview.langgraph.saver import PagedSaver

pytestmark = pytest.mark.usefixtures("small_pages")


@pytest.mark.parametrize("build", GRAPHS)
def test_the_latest_state_stays_and_the_thread_goes_on(inner, build):
    saver = PagedSaver(inner)
    for turn in range(4):
        converse(build(saver), turns=turn + 1, first=turn)
        before = build(saver).get_state(on()).values
        saver.prune(["t", "unknown"])
        assert build(PagedSaver(inner)).get_state(on()).values == before
    assert len(before["messages"]) == 44
    assert len(list(saver.list(None))) <= (4 if build.__name__ == "with_deltas" else 1)


@pytest.mark.parametrize("thread", [7, UUID(int=7)])
def test_a_thread_is_found_by_the_id_that_the_graph_was_given(inner, thread):
    saver = PagedSaver(inner)
    converse(graph(saver), thread)
    saver.erase_messages(thread, ["m3"])
    saver.prune([thread])
    assert len(list(saver.list(None))) == 1
    assert len(messages_in(saver, thread)) == 43


def test_a_paused_subgraph_can_be_resumed(inner):
    saver = PagedSaver(inner)
    with_subgraph(saver).invoke({"messages": said(20)}, on())
    saver.prune(["t"])
    assert with_subgraph(PagedSaver(inner)).invoke(Command(resume=True), on())["messages"][:-1] == said(20)


def test_removed_messages_go_and_the_rest_stay(inner):
    saver, elsewhere = PagedSaver(inner), PagedSaver(inner)
    whole = graph(saver).invoke({"messages": said(40)}, on())["messages"]
    graph(saver).update_state(on(), {"messages": [RemoveMessage(id="m7")]})
    assert everything_in(inner).count(b"<7>") == 1
    elsewhere.prune(["t"])
    assert [everything_in(inner).count(text) for text in (b"<7>", b"<8>")] == [0, 1]
    assert messages_in(PagedSaver(inner)) == whole[:7] + whole[8:]
    saver.prune(["t"], strategy="delete")
    assert list(inner.list(None)) == []


def test_deleting_a_run_frees_the_pages_that_only_it_used():
    saver = PagedSaver(FullSaver())
    graph(saver).invoke({"messages": said(10)}, on())
    graph(saver).invoke({"messages": said(10, 50)}, {**on(), "metadata": {"run_id": "second"}})
    assert "<55>" in repr(list(saver.inner.list(None)))
    saver.delete_for_runs(["second"])
    assert "<55>" not in repr(list(saver.inner.list(None)))
    assert messages_in(PagedSaver(saver.inner))[:-1] == said(10)


@pytest.mark.slow
def test_pruning_during_runs_loses_nothing(inner):
    if type(inner).__name__ == "InMemorySaver":
        pytest.skip("It cannot be listed while another thread writes to it.")
    compiled, pruner = graph(PagedSaver(inner)), PagedSaver(inner)

    def turns():
        for turn in range(30):
            compiled.invoke({"messages": said(4, turn * 4)}, on())

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(turns)
        while not running.done():
            pruner.prune(["t"])
        running.result()
    assert [m for m in messages_in(PagedSaver(inner)) if m.id[0] == "m"] == said(120)


def test_a_bad_request_is_refused():
    with pytest.raises(InvalidInput, match="Give a list"):
        PagedSaver(FullSaver()).prune("t")
    with pytest.raises(InvalidInput, match='"keep_latest" or "delete"'):
        PagedSaver(FullSaver()).prune(["t"], strategy="oldest")


async def test_async_pruning_and_erasing_leave_the_default_executor_to_the_saver():
    class Saver(AsyncSqliteSaver):
        async def setup(self):
            async with self.lock:
                await asyncio.to_thread(int)  # As PostgreSQL's saver does, to decode what it has read.
            await super().setup()

    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
    async with Saver.from_conn_string(":memory:") as inner, asyncio.timeout(60):
        compiled = graph(saver := PagedSaver(inner))
        await compiled.ainvoke({"messages": said(20)}, on())
        await asyncio.gather(saver.aerase_messages("t", ["m3"]), saver.aprune(["t"]))
        assert len((await compiled.aget_state(on())).values["messages"]) == 20
