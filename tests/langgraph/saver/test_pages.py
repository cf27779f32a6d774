"""Listing, damage, deletion, copying and the cache."""

import gc
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Annotated, TypedDict
from uuid import uuid4

import pytest
from langchain_core.messages import HumanMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres import ShallowPostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph.message import add_messages
from langgraph.types import Command

from tests.support.savers import FullSaver, graph, messages_in, on, reply, said, stored
from threadview.errors import InvalidInput
from threadview.langgraph.saver import DamagedThread, PagedSaver, format


def fill(saver, count=40, thread="t"):
    return graph(saver).invoke({"messages": said(count)}, on(thread))["messages"]


def test_a_listing_shows_no_pages(inner, small_pages):
    saver = PagedSaver(inner)
    fill(saver, thread="a"), fill(saver, thread="b")
    assert len(list(inner.list(None))) > 30
    assert [len(list(saver.list(None, limit=limit))) for limit in (None, 0, 1, 4, 6, 7)] == [6, 0, 1, 4, 6, 6]
    latest = saver.get_tuple(on("a"))
    assert [saved.metadata["step"] for saved in saver.list(on("a"), before=latest.config, limit=9)] == [0, -1]
    assert [saved.metadata["step"] for saved in saver.list(None, filter={"source": "input"})] == [-1, -1]


def test_a_thread_written_without_it_goes_on_with_it(inner):
    before = fill(inner)
    after = graph(PagedSaver(inner)).invoke({"messages": said(1, 50)}, on())["messages"]
    assert after[:-2] == before
    assert messages_in(PagedSaver(inner)) == after


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize(
    "channel",
    [add_messages, lambda old, new: [*old, *new], DeltaChannel(lambda old, writes: [*old, *chain(*writes)])],
    ids=["add_messages", "any iterable", "delta"],
)
def test_without_it_a_thread_fails_loudly_and_is_not_harmed(inner, count, channel):
    state = TypedDict("State", {"messages": Annotated[list, channel]})  # noqa: UP013
    paged, bare = graph(PagedSaver(inner), state=state), graph(inner, state=state)
    before = paged.invoke({"messages": said(count)}, on())["messages"]
    with pytest.raises(ValueError, match="Open this thread with threadview's PagedSaver"):
        bare.invoke({"messages": said(1, 50)}, on())
    with pytest.raises(ValueError, match="Open this thread with threadview's PagedSaver"):
        bare.update_state(on(), {"messages": said(1, 50)})
    with pytest.raises(TypeError, match="not a mapping"):
        bare.get_state(on())
    assert paged.invoke({"messages": said(1, 51)}, on())["messages"][:-2] == before


@pytest.mark.parametrize("given", [None, Command(resume=True)])
def test_without_it_a_paused_thread_runs_no_node(inner, given):
    lengths = []

    def count(state):
        lengths.append(len(state["messages"]))

    builder = graph(None, count).builder
    paged = builder.compile(checkpointer=PagedSaver(inner), interrupt_before=["node"])
    paged.invoke({"messages": said(40)}, on())
    with pytest.raises(ValueError, match="Open this thread with threadview's PagedSaver"):
        builder.compile(checkpointer=inner).invoke(given, on())
    paged.invoke(None, on())
    assert lengths == [40]


def test_without_it_a_paused_thread_with_no_pages_runs_no_node_either(inner):
    builder = graph(None, lambda state: pytest.fail("The node ran.")).builder
    builder.compile(checkpointer=PagedSaver(inner), interrupt_before=["node"]).invoke(
        {"messages": said(1)}, on()
    )
    with pytest.raises(TypeError, match="list indices must be integers"):
        builder.compile(checkpointer=inner).invoke(None, on())


def test_a_commands_writes_are_kept_beside_the_receipt(inner):
    saver = PagedSaver(inner)
    paused = graph(None).builder.compile(checkpointer=saver, interrupt_before=["node"])
    paused.invoke({"messages": said(40)}, on())
    config = saver.get_tuple(on()).config
    paused.invoke(Command(update={"messages": said(1, 50)}), on())
    assert ("messages", said(1, 50)) in [write[1:] for write in saver.get_tuple(config).pending_writes]
    assert format.has_receipt(inner.get_tuple(config))


def test_with_it_the_seal_does_not_show(inner):
    saver = PagedSaver(inner)
    fill(saver)
    assert format.TAG not in repr(list(saver.list(on())))
    assert format.NOTE not in repr(list(saver.list(on())))
    assert len(list(saver.list(on(), filter={"parents": {}}, limit=2))) == 2
    assert not list(saver.list(on(), filter={"parents": {"": "other"}}))


def test_setup_reaches_the_inner_saver():
    with SqliteSaver.from_conn_string(":memory:") as inner:
        PagedSaver(inner).setup()
        assert inner.is_setup


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        ("DELETE FROM checkpoints", "is missing"),
        ("UPDATE checkpoints SET checkpoint = CAST(replace(checkpoint, '<7>', '<8>') AS BLOB)", "checksum"),
    ],
)
def test_a_missing_or_damaged_page_is_an_error(small_pages, statement, fault):
    with SqliteSaver.from_conn_string(":memory:") as inner:
        fill(PagedSaver(inner))
        changed = inner.conn.execute(f"{statement} WHERE instr(checkpoint, CAST('<7>' AS BLOB))").rowcount
        assert changed == 1
        with pytest.raises(DamagedThread, match=rf"thread 't'.*{fault}.*backup"):
            messages_in(PagedSaver(inner))
        with pytest.raises(DamagedThread):
            fill(PagedSaver(inner))


def texts_in_memory(marker):
    gc.collect()
    containers = (part for part in gc.get_objects() if type(part) is dict)
    return [part for part in containers if str(part.get("content", ""))[: len(marker)] == marker]


@pytest.mark.slow
@pytest.mark.parametrize("elsewhere", [False, True])
def test_deleting_a_thread_removes_its_text_from_rows_and_memory(inner, small_pages, elsewhere):
    saver, marker = PagedSaver(inner), f"secret {uuid4()}"  # Other tests' texts may still be in memory.
    graph(saver).invoke({"messages": [HumanMessage(f"{marker} {number}") for number in range(30)]}, on())
    messages_in(saver)
    assert texts_in_memory(marker)
    (PagedSaver(inner) if elsewhere else saver).delete_thread("t")
    if elsewhere:
        assert saver.get_tuple(on()) is None
    assert not texts_in_memory(marker)
    assert list(inner.list(None)) == []


def test_a_thread_deleted_and_begun_again_elsewhere_is_stored_whole(inner):
    here, elsewhere = PagedSaver(inner), PagedSaver(inner)
    fill(here)
    elsewhere.delete_thread("t")
    graph(elsewhere).invoke({"messages": said(1, 99)}, on())
    expected = fill(here)
    assert len(expected) == 43
    assert messages_in(PagedSaver(inner)) == expected


def test_a_thread_deleted_during_a_run_comes_back_whole(inner):
    def delete(state):
        inner.delete_thread("t")
        return reply(state)

    saver = PagedSaver(inner)
    fill(saver)
    state = graph(saver, delete).invoke({"messages": said(1, 50)}, on(), durability="sync")
    assert messages_in(PagedSaver(inner)) == state["messages"]


def test_a_page_that_failed_to_save_is_saved_by_the_next_run():
    class Failing(InMemorySaver):
        full = True

        def put(self, config, checkpoint, *rest):
            if self.full and "page" in checkpoint["channel_values"]:
                raise OSError("disk full")
            return super().put(config, checkpoint, *rest)

    saver = PagedSaver(Failing())
    graph(saver).invoke({"messages": said(1, 99)}, on())
    with pytest.raises(OSError, match="disk full"):
        fill(saver)
    assert len(messages_in(PagedSaver(saver.inner))) == 2
    saver.inner.full = False
    assert fill(saver) == messages_in(PagedSaver(saver.inner))


def test_a_copy_outlives_its_source_and_can_replace_it():
    inner = FullSaver()
    saver, elsewhere = PagedSaver(inner), PagedSaver(inner)
    first = fill(saver)
    elsewhere.copy_thread("t", "backup")
    graph(saver).invoke({"messages": said(20, 50)}, on())
    elsewhere.delete_thread("t")
    assert messages_in(PagedSaver(inner), "backup") == first
    elsewhere.copy_thread("backup", "t")
    again = graph(saver).invoke({"messages": said(20, 50)}, on())
    assert messages_in(PagedSaver(inner)) == again["messages"]


def test_deleting_a_run_leaves_the_pages_that_later_runs_use():
    saver = PagedSaver(FullSaver())
    graph(saver).invoke({"messages": said(40)}, {**on(), "metadata": {"run_id": "first"}})
    state = graph(saver).invoke({"messages": said(1, 50)}, on())
    saver.delete_for_runs(["first"])
    assert len(list(saver.list(on()))) == 3
    assert messages_in(PagedSaver(saver.inner)) == state["messages"]


def test_a_checkpoint_stays_small_and_a_cold_read_takes_few_queries(small_pages):
    inner = FullSaver()
    compiled = graph(PagedSaver(inner))
    for turn in range(30):
        compiled.update_state(on(), {"messages": said(9, turn * 9, size=10)}, as_node="node")
    assert len(format.keys_in(inner.get(on())["channel_values"]["messages"])) < 9
    inner.calls.clear()
    assert messages_in(PagedSaver(inner)) == said(270, size=10)
    assert inner.calls["get_tuple"] < 12


def test_a_thread_dropped_from_the_cache_during_a_run_is_not_stored_again():
    def crowd_out(state):
        messages_in(saver, "other")
        return reply(state)

    saver = PagedSaver(InMemorySaver(), cache_bytes=1)
    fill(saver), fill(saver, thread="other")
    graph(saver, crowd_out).invoke({"messages": said(1, 50)}, on(), durability="sync")
    assert stored(saver.inner).count(b"<0>") == 2


@pytest.mark.slow
@pytest.mark.parametrize(("threads", "count", "edits"), [(60, 200, 0), (6, 1500, 0), (1, 600, 150)])
def test_the_cache_keeps_to_its_limit(tmp_path, threads, count, edits):
    with SqliteSaver.from_conn_string(str(tmp_path / "db")) as inner:
        fill(PagedSaver(inner), thread="imports")
        tracemalloc.start()
        saver = PagedSaver(inner, cache_bytes=8_000_000)
        for thread in map(str, range(threads)):
            fill(saver, count, thread)
            assert len([messages_in(saver, thread) for _ in range(4)]) == 4
        for edit in range(edits):
            graph(saver).update_state(on("0"), {"messages": [HumanMessage(str(edit), id="m0")]})
        gc.collect()
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    assert 1_000_000 < held < 8_500_000


def test_runs_on_many_threads_at_once(inner, small_pages):
    compiled = graph(PagedSaver(inner, cache_bytes=200_000))

    def turns(thread):
        for turn in range(4):
            state = compiled.invoke({"messages": said(5, thread * 100 + turn * 5)}, on(str(thread)))
        return state["messages"]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(turns, range(6))) == [messages_in(PagedSaver(inner), str(n)) for n in range(6)]


def test_what_cannot_be_wrapped_is_refused():
    expiring = InMemorySaver()
    expiring.ttl_config = {"default_ttl": 60}
    with pytest.raises(InvalidInput, match="Turn its `ttl` off"):
        PagedSaver(expiring)
    with pytest.raises(InvalidInput, match="with SqliteSaver"):
        PagedSaver(SqliteSaver.from_conn_string(":memory:"))
    with pytest.raises(InvalidInput, match="positive number"):
        PagedSaver(InMemorySaver(), cache_bytes=0)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.service
def test_a_long_thread_on_a_shallow_saver(postgres_url):
    with ShallowPostgresSaver.from_conn_string(postgres_url) as inner:
        inner.setup()
        for turn in range(40):  # A new saver has to read every page.
            messages = graph(PagedSaver(inner)).invoke({"messages": said(10, 10 * turn)}, on("t"))["messages"]
        assert len(messages) == 440
        assert graph(PagedSaver(inner)).get_state(on("t")).values["messages"] == messages
