"""A run that began before an erasure still holds the message. It must not leave it stored."""

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from tests.support.savers import converse, everything_in, graph, messages_in, on, reply, said
from threadview.langgraph.saver import PagedSaver, erasing

SECRET = HumanMessage("My password is zebra-4471.", id="secret")


def chain(saver, *nodes):
    steps = [(f"step{number}", node) for number, node in enumerate(nodes)]
    builder = StateGraph(MessagesState).add_sequence(steps).add_edge(START, "step0")
    return builder.compile(checkpointer=saver)


def eraser(inner):
    def erase(state):
        PagedSaver(inner).erase_messages("t", ["secret"])  # As another process would.
        return reply(state)

    return erase


def ids_in(saver):
    return [message.id for message in messages_in(saver)]


@pytest.mark.parametrize("count", [1, 20], ids=["short", "paged"])
@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_the_run_ends_well_and_the_message_stays_erased(inner, durability, count):
    saver = PagedSaver(inner)
    graph(saver).invoke({"messages": [SECRET, *said(count)]}, on())
    before = ids_in(saver)
    running = chain(saver, eraser(inner), graph(None), reply)
    running.invoke({"messages": said(1, 50)}, on(), durability=durability)
    assert b"zebra" not in everything_in(inner)
    assert ids_in(PagedSaver(inner)) == [*before[1:], "m50", "re-m50", "re-re-m50", "re-re-re-m50"]


def test_a_run_from_an_old_checkpoint_does_not_keep_it(inner):
    saver = PagedSaver(inner)
    graph(saver).invoke({"messages": [SECRET]}, on())
    old = graph(saver).get_state(on()).config
    converse(graph(saver))
    graph(saver, eraser(inner)).invoke({"messages": said(1, 50)}, old, durability="exit")
    assert b"zebra" not in everything_in(inner)
    assert ids_in(saver) == ["re-secret", "m50", "re-m50"]


def test_a_subgraph_that_starts_later_and_pauses_does_not_keep_it(inner):
    def ask(state):
        interrupt("Go on?")
        return reply(state)

    running = chain(PagedSaver(inner), eraser(inner), graph(None, ask))
    running.invoke({"messages": [SECRET, *said(20)]}, on(), durability="sync")
    assert b"zebra" not in everything_in(inner)
    assert running.invoke(Command(resume=True), on())["messages"][:-2] == said(20)


def test_a_save_during_the_erasure_is_cleaned_too(monkeypatch):
    saver = PagedSaver(inner := InMemorySaver())
    graph(saver).invoke({"messages": [SECRET]}, on())
    held, redact = saver.get_tuple(on()), erasing._Erasure._redact

    def redact_beside_a_save(*args):
        monkeypatch.undo()
        erased = redact(*args)
        saver.put_writes(held.config, [("messages", [SECRET])], "task")
        return erased

    monkeypatch.setattr(erasing._Erasure, "_redact", redact_beside_a_save)
    saver.erase_messages("t", ["secret"])
    assert b"zebra" not in everything_in(inner)


def test_a_later_run_may_use_the_id_again(inner):
    saver = PagedSaver(inner)
    chain(saver, eraser(inner)).invoke({"messages": [SECRET, *said(1)]}, on(), durability="sync")
    corrected = HumanMessage("Never mind.", id="secret")
    graph(saver, graph(None)).invoke({"messages": [corrected]}, on())
    assert corrected in messages_in(PagedSaver(inner))


def test_the_sqlite_file_is_wiped_again(tmp_path):
    with SqliteSaver.from_conn_string(str(tmp_path / "threads.sqlite")) as inner:
        inner.conn.execute("PRAGMA secure_delete = OFF")
        running = chain(PagedSaver(inner), eraser(inner), reply)
        running.invoke({"messages": [SECRET, *said(20)]}, on(), durability="sync")
        assert not [path for path in tmp_path.iterdir() if b"zebra" in path.read_bytes()]


async def test_an_async_run_does_not_keep_it():
    async with AsyncSqliteSaver.from_conn_string(":memory:") as inner:
        saver = PagedSaver(inner)

        async def erase(state):
            await saver.aerase_messages("t", ["secret"])
            return reply(state)

        await chain(saver, erase, graph(None)).ainvoke(
            {"messages": [SECRET, *said(20)]}, on(), durability="sync"
        )
        assert "zebra" not in repr([saved async for saved in inner.alist(None)])
        assert (await graph(saver).aget_state(on())).values["messages"][:-2] == said(20)
