"""The middleware and the node behave alike, sync and async."""

import asyncio
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from tests.support.models import Scripted
from tests.support.threads import GPT, H, chat, prose
from threadview import ContextTooLarge, Memory
from threadview.errors import InvalidInput
from threadview.langgraph import MemoryMiddleware, ThreadState, model_node

CONFIG = {"configurable": {"thread_id": "review"}}


def with_middleware(model, /, **options):
    return create_agent(
        model,
        system_prompt="Be brief.",
        middleware=[MemoryMiddleware(**options)],
        checkpointer=InMemorySaver(),
    )


def with_node(model, /, **options):
    builder = StateGraph(ThreadState).add_node(
        "respond", model_node(model, Memory(**options), system="Be brief.")
    )
    return builder.add_edge(START, "respond").compile(checkpointer=InMemorySaver())


@pytest.fixture(params=[with_middleware, with_node])
def build(request):
    return request.param


@pytest.fixture(params=["sync", "async"])
def ask(request):
    def invoke(graph, *messages, **more):
        update = {"messages": list(messages), **more}
        return (
            graph.invoke(update, CONFIG)
            if request.param == "sync"
            else asyncio.run(graph.ainvoke(update, CONFIG))
        )

    return invoke


def test_the_thread_is_stored_whole_and_each_call_fits(build, ask):
    model = Scripted()
    graph = build(model, budget=300)
    for n in range(15):
        state = ask(graph, H(prose(30, n)))
    assert len(state["messages"]) == 30
    assert max(model.bills) <= 300
    assert state["threadview_memory"]["last"]["billed"] == model.bills[-1]


def test_pins_and_task_persist_and_change(build, ask):
    model = Scripted()
    graph = build(model, budget=400)
    ask(graph, H(), pins={"port": "Use 80.", "zone": "Use UTC."}, task="Ship it.")
    ask(graph, H(), pins={"port": "Use 443.", "zone": None})
    assert ask(graph, H(), pins=["No tabs."])["pins"] == {"port": "Use 443.", "No tabs.": "No tabs."}
    system = model.requests[-1][0].text
    assert [text in system for text in ("Be brief.", "Ship it.", "443", "No tabs.", "80", "UTC")] == [
        1,
        1,
        1,
        1,
        0,
        0,
    ]


def test_a_refused_question_calls_no_model_and_the_next_turn_works(build, ask):
    model = Scripted()
    graph = build(model, budget=400, oversize="refuse")
    with pytest.raises(ContextTooLarge):
        ask(graph, H(prose(2_000)))
    assert model.requests == []
    assert len(ask(graph, H())["messages"]) == 3


def test_a_removed_message_leaves_the_view(build, ask):
    model = Scripted()
    graph = build(model, budget=400)
    first = ask(graph, H("The password is hunter2."))["messages"][0]
    ask(graph, RemoveMessage(id=first.id), H("What is the password?"))
    assert "hunter2" not in str(model.requests[-1])


@pytest.mark.parametrize("error", [ContextOverflowError("no"), RuntimeError("400: prompt is too long")])
def test_an_overflow_is_retried_smaller_and_remembered(build, ask, error):
    def script(messages):
        if model.bills[-1] > 1_000:
            raise error
        return "Noted."

    model = Scripted(script=script)
    graph = build(model, budget=4_000, model=GPT)
    ask(graph, *chat(40), H())
    calls = len(model.bills)
    assert (model.bills[0] > 1_000, model.bills[-1] <= 1_000, calls <= 4) == (True, True, True)
    ask(graph, H())
    assert len(model.bills) == calls + 1


@pytest.mark.parametrize(("error", "most_calls"), [(ContextOverflowError("no"), 4), (RuntimeError("503"), 1)])
def test_retries_are_bounded_and_only_for_overflow(build, ask, error, most_calls):
    def script(messages):
        raise error

    model = Scripted(script=script)
    with pytest.raises(type(error)):
        ask(build(model, budget=4_000), *chat(60), H())
    assert 1 <= len(model.bills) <= most_calls


async def test_streams_carry_the_reply_and_one_report(build):
    model = Scripted(script=lambda messages: "Two words")
    graph, update, modes = build(model, budget=300), {"messages": [*chat(20), H()]}, ["messages", "custom"]
    for events in (
        list(graph.stream(update, CONFIG, stream_mode=modes)),
        [event async for event in graph.astream({"messages": [H()]}, CONFIG, stream_mode=modes)],
    ):
        assert "".join(event[0].text for mode, event in events if mode == "messages") == "Two words"
        [report] = [event["threadview"] for mode, event in events if mode == "custom"]
        assert (report["thread"], report["strategy"], report["billed"] in model.bills) == (
            "review",
            "trim",
            True,
        )


async def test_the_node_can_be_called_by_itself():
    node, state = model_node(Scripted(), Memory(budget=1_000)), {"messages": [H("Hello.")]}
    for update in (node.invoke(state), await node.ainvoke(state, CONFIG)):
        assert update["messages"][0].text == "Noted."


def test_the_node_names_the_state_that_it_needs():
    @dataclass
    class State:
        messages: list

    builder = StateGraph(State).add_node("respond", model_node(Scripted(), Memory(budget=1_000)))
    with pytest.raises(InvalidInput, match="ThreadState"):
        builder.add_edge(START, "respond").compile().invoke({"messages": [H("Hello.")]})
