"""Erasing a message leaves no trace of it, and leaves the rest of the thread as it was."""

import json
import operator
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from typing import Annotated, Any, TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import MessagesState
from langgraph.types import Command, interrupt

from tests.support.models import Scripted
from tests.support.savers import (
    GRAPHS,
    converse,
    encrypting,
    everything_in,
    graph,
    history_of,
    messages_in,
    on,
    reply,
    said,
    stored,
)
from tests.support.talk import finish_background_calls
from tests.support.threads import prose
from threadview import Memory
from threadview.errors import InvalidInput, ThreadviewError
from threadview.langgraph import MemoryMiddleware
from threadview.langgraph.saver import PagedSaver

SECRET = "My password is zebra-4471."
PART_RECALLED = "<recalled_messages>\nuser (part of stored message 0): is zebra-44\n</recalled_messages>"


def secret(name="secret"):
    return HumanMessage(SECRET, id=name)


def states(compiled):
    return [values.get("messages", []) for values, *_ in history_of(compiled)]


@pytest.mark.parametrize("build", GRAPHS)
@pytest.mark.parametrize("written_paged", [True, False])
def test_it_goes_from_all_history_and_the_rest_stays(inner, small_pages, build, written_paged):
    saver = PagedSaver(inner)
    converse(build(saver if written_paged else inner), turns=3)
    gone = ["m0", "m3", "m4", "m5", "m28", "re-m29"]  # A page's first, a whole page, and two of the tail.
    expected = [[m for m in messages if m.id not in gone] for messages in states(build(saver))]
    assert b"<3>" in everything_in(inner)
    assert saver.erase_messages("t", gone).removed == 6
    assert not [text for text in (b"<0>", b"<3>", b"<28>", b"re-m29") if text in everything_in(inner)]
    for reader in (saver, PagedSaver(inner)) if written_paged else (inner,):
        assert states(build(reader)) == expected
    converse(build(saver), turns=4, first=3)
    assert states(build(PagedSaver(inner)))[0][:-1] == [*expected[0], *said(10, 30)]


def test_every_version_goes_even_after_it_was_removed(inner):
    saver = PagedSaver(inner)
    compiled = graph(saver)
    compiled.invoke({"messages": [secret(), *said(20)]}, on())
    compiled.invoke({"messages": [secret()]}, on("other"))
    compiled.update_state(on(), {"messages": HumanMessage("Now it is okapi-9. " * 400, id="secret")})
    compiled.update_state(on(), {"messages": [RemoveMessage(id="secret")]})
    saver.erase_messages("t", ["secret"])
    assert messages_in(saver, "other")[0] == secret()
    saver.delete_thread("other")
    assert not [text for text in (b"zebra", b"okapi", b"secret") if text in everything_in(inner)]
    assert messages_in(saver)[:-1] == said(20)


def test_no_trace_is_left_of_an_agent_in_the_sqlite_file_or_its_log(tmp_path):
    def summarise(prompt):
        return "They shared a striped credential." if "zebra" in prompt or "striped" in prompt else "Talk."

    def files():
        return b"".join(path.read_bytes() for path in tmp_path.iterdir())

    model = Scripted()
    with SqliteSaver.from_conn_string(str(tmp_path / "threads.sqlite")) as inner:
        inner.conn.execute("PRAGMA secure_delete = OFF")
        saver, memory = PagedSaver(inner), MemoryMiddleware(budget=900, summarizer=summarise)
        agent = create_agent(model, middleware=[memory], checkpointer=saver)
        name = agent.invoke({"messages": SECRET, "pins": [SECRET]}, on())["messages"][0].id
        found = ToolMessage(PART_RECALLED, name="search_thread", tool_call_id="call")
        agent.update_state(on(), {"messages": [found]})
        for turn in range(14):
            agent.invoke({"messages": [prose(80, turn)]}, on())
            finish_background_calls()
        assert b"striped" in files()
        assert saver.erase_messages("t", [name]) == (1, [], [])
        assert b"zebra" not in files()
        assert b"striped" not in files()
        assert len(agent.invoke({"messages": ["What is my password?"]}, on())["messages"]) == 32
    assert "zebra" not in repr(model.requests[-1])
    assert "striped" not in repr(model.requests[-1])


def test_a_reader_that_keeps_the_log_from_being_emptied_is_reported(tmp_path):
    path = tmp_path / "threads.sqlite"
    with closing(sqlite3.connect(path, timeout=0.05, check_same_thread=False)) as connection:
        saver = PagedSaver(SqliteSaver(connection))
        graph(saver).invoke({"messages": [secret()]}, on())
        with closing(sqlite3.connect(path)) as reader:
            reader.execute("BEGIN").execute("SELECT * FROM checkpoints").fetchall()
            with pytest.raises(ThreadviewError, match=r"may still hold their text.*wal_checkpoint"):
                saver.erase_messages("t", ["secret"])
        assert [message.content for message in messages_in(saver)] == ["Noted."]


def test_a_paused_run_loses_the_message_and_can_be_resumed(inner):
    def ask(state):
        given = interrupt({"question": f"You said: {SECRET} Go on?"})
        return {"messages": [AIMessage(given, id="answer")]}

    saver = PagedSaver(inner)
    graph(saver, ask).invoke({"messages": [*said(2), secret()]}, on())
    saver.erase_messages("t", ["secret"])
    assert b"zebra" not in everything_in(inner)
    assert graph(saver, ask).invoke(Command(resume="pin-77"), on())["messages"][:-1] == said(2)
    saver.erase_messages("t", ["answer"])
    assert b"pin-77" not in everything_in(inner)


@dataclass
class Ticket:
    title: str
    messages: list


def test_copies_in_the_applications_own_state_go_too(inner):
    class State(MessagesState):
        last: Any
        ticket: Any
        report: str
        inputs: Annotated[list, operator.add]

    def keep(state):
        message = state["messages"][0]
        unnamed = [{"role": "user", "content": SECRET}, ("user", SECRET), "other"]
        report = f"Heard: {SECRET}" + " And so on." * 900
        return {"last": message, "ticket": Ticket(SECRET, [message]), "report": report, "inputs": unnamed}

    inner.serde = JsonPlusSerializer(allowed_msgpack_modules=None)  # As if `Ticket` were not installed.
    saver = PagedSaver(inner)
    graph(saver, keep, State).invoke({"messages": [secret()]}, on(asked=SECRET))
    saver.erase_messages("t", ["secret"])
    assert b"zebra" not in everything_in(inner)
    assert b"Ticket" in everything_in(inner)
    values = graph(saver, keep, State).get_state(on()).values
    assert (values["last"], values["inputs"]) == (HumanMessage("[erased]"), ["other"])
    assert values["report"] == "Heard: [erased]" + " And so on." * 900


@pytest.mark.parametrize("how", ["search", "read"])
def test_our_answers_go_under_any_name_and_in_any_format(how):
    class State(TypedDict):
        messages: Annotated[list, operator.add]

    memory = Memory(budget=2_000)
    if how == "read":
        answer = memory.read([secret()], message=0, start=12)
    else:
        answer = memory.search([secret(), AIMessage("Noted."), HumanMessage("And?")], query="password")
    assert "zebra" in answer
    mail = ToolMessage("From: Ana", name="read_message", tool_call_id="own", id="mail")
    results = [
        ToolMessage([{"type": "text", "text": answer}], name="look_back", tool_call_id="a"),
        {"role": "tool", "tool_call_id": "b", "content": json.dumps({"output": answer})},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": answer}]},
        {"type": "function_call_output", "call_id": "d", "output": answer},
    ]
    saver = PagedSaver(inner := InMemorySaver())
    graph(saver, lambda state: {}, State).invoke({"messages": [secret(), *results, mail]}, on())
    assert saver.erase_messages("t", ["secret"]) == (1, [], [])
    assert b"zebra" not in everything_in(inner)
    *emptied, kept = saver.get(on())["channel_values"]["messages"]
    assert (len(emptied), kept) == (len(results), mail)


def test_a_note_goes_with_what_it_repeats_or_with_the_call_that_saved_it():
    def saving(key, text):
        return AIMessage(
            "", id=key, tool_calls=[{"name": "save_note", "args": {"key": key, "text": text}, "id": key}]
        )

    notes = {
        "code": "Login: 4471",
        "phrase": "They said: my password is ZEBRA",
        "pet": "An okapi.",
        "tea": "Green.",
    }
    replies = iter([*(saving(key, text) for key, text in notes.items()), AIMessage("Done.")])

    class NoteTaker(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    saver = PagedSaver(inner := InMemorySaver())
    middleware = [MemoryMiddleware(budget=2_000, notes=True)]
    agent = create_agent(NoteTaker(messages=replies), middleware=middleware, checkpointer=saver)
    assert agent.invoke({"messages": [secret()]}, on())["model_notes"] == notes
    saver.erase_messages("t", ["secret", "pet"])
    assert agent.get_state(on()).values["model_notes"] == {"tea": "Green."}
    assert b"okapi" not in everything_in(inner)


def test_what_only_looks_the_same_stays_and_is_reported(inner):
    class State(MessagesState):
        approved: str

    saver = PagedSaver(inner)
    chat = [
        HumanMessage("yes", id="first"),
        HumanMessage("yes", id="again"),
        AIMessage("So, yes.", id="echo"),
    ]
    graph(saver, reply, State).invoke({"messages": chat, "approved": "yes"}, on())
    assert saver.erase_messages("t", ["first"]) == (1, ["again", "echo"], ["approved"])
    values = graph(saver, reply, State).get_state(on()).values
    assert (values["messages"][:-1], values["approved"]) == (chat[1:], "yes")


def test_a_message_without_an_id_is_known_by_its_content(inner):
    class State(TypedDict):
        chat: Annotated[list, operator.add]

    chat = [{"role": "user", "content": text} for text in ("Hello. " * 700, SECRET, "Goodbye.")]
    saver = PagedSaver(inner)
    graph(saver, lambda state: {}, State).invoke({"chat": chat}, on())
    saver.erase_messages("t", [chat[1]])
    assert b"zebra" not in everything_in(inner)
    assert graph(saver, lambda state: {}, State).get_state(on()).values == {"chat": chat[::2]}


def test_an_encrypted_thread_stays_encrypted():
    inner = InMemorySaver(serde=encrypting())
    converse(graph(PagedSaver(inner)), turns=2)
    with pytest.raises(InvalidInput, match="with its key"):
        inner.serde, serde = JsonPlusSerializer(), inner.serde
        PagedSaver(inner).erase_messages("t", ["m1"])
    inner.serde = serde
    PagedSaver(inner).erase_messages("t", ["m1"])
    assert messages_in(PagedSaver(inner))[:2] == [*said(1), *said(1, 2)]
    assert "<1>" not in repr(list(inner.list(None)))
    assert b"....." not in stored(inner)


def test_a_bad_request_erases_nothing(inner):
    saver = PagedSaver(inner)
    converse(graph(saver), turns=1)
    before = history_of(graph(saver))
    for ids, error in [
        (["m1", "m99"], "no message with the id 'm99'"),
        ("m1", "Give a list"),
        ([], "is empty"),
        ([7], "neither"),
    ]:
        with pytest.raises(InvalidInput, match=error):
            saver.erase_messages("t", ids)
    assert history_of(graph(PagedSaver(inner))) == before
    with pytest.raises(InvalidInput, match="Use `delete_thread`"):
        PagedSaver(BaseCheckpointSaver()).erase_messages("t", ["m1"])


def test_an_erasure_that_is_cut_short_changes_nothing(tmp_path, monkeypatch):
    with SqliteSaver.from_conn_string(str(tmp_path / "threads.sqlite")) as inner:
        converse(graph(PagedSaver(inner)), turns=2)
        before = everything_in(inner)
        monkeypatch.delattr("threadview.langgraph.saver.stored_pages.StoredPages.drop_all_but")
        with pytest.raises(AttributeError):
            PagedSaver(inner).erase_messages("t", ["m1"])
        assert everything_in(inner) == before


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgres", marks=pytest.mark.service)])
async def test_an_async_saver_erases_and_prunes(kind, request):
    if kind == "sqlite":
        opened = AsyncSqliteSaver.from_conn_string(":memory:")
    else:
        opened = AsyncPostgresSaver.from_conn_string(request.getfixturevalue("postgres_url"))
    async with opened as inner:
        await inner.setup()
        saver = PagedSaver(inner)
        await graph(saver).ainvoke({"messages": [secret(), *said(20)]}, on())
        with pytest.raises(InvalidInput, match="aerase_messages"):
            saver.erase_messages("t", ["secret"])
        with pytest.raises(InvalidInput, match="no message"):
            await saver.aerase_messages("t", ["unknown"])
        await saver.aerase_messages("t", ["secret"])
        assert "zebra" not in repr([saved async for saved in inner.alist(None)])
        await saver.aprune(["t"])
        (only,) = [state async for state in graph(PagedSaver(inner)).aget_state_history(on())]
        assert only.values["messages"][:-1] == said(20)
