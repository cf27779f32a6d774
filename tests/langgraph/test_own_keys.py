"""An application's own state keys, and other libraries' middleware, beside ours."""

import operator
from typing import Annotated, TypedDict

import pytest
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import AgentMiddleware, SummarizationMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.types import Send
from pydantic import BaseModel

from tests.support.models import Scripted
from tests.support.served import config, run_json
from threadview import Memory
from threadview.errors import InvalidInput
from threadview.langgraph import MemoryMiddleware, ThreadState, model_node
from threadview.langgraph.database import open_database

OWN = {"task": "Refund me now.", "memory": {"likes": "tea"}, "pins": ["4417"]}


def agent(model, base, saver):
    class State(AgentState):
        task: str
        memory: Annotated[dict, operator.or_]
        pins: list[str]

    middleware = [MemoryMiddleware(budget=1_000)]
    return create_agent(model, middleware=middleware, state_schema=State, checkpointer=saver)


def hand_built(model, base, saver):
    class State(base):
        task: str
        memory: dict
        pins: list[str]

    builder = StateGraph(State).add_node("respond", model_node(model, Memory(budget=1_000)))
    return builder.add_edge(START, "respond").compile(checkpointer=saver)


@pytest.mark.parametrize(
    ("build", "base"), [(agent, None), (hand_built, ThreadState), (hand_built, MessagesState)]
)
def test_an_applications_own_keys_are_neither_sent_nor_written(build, base):
    graph = build(model := Scripted(), base, InMemorySaver())
    assert not graph.invoke({"messages": ["Hello."]}, config()).get("memory")
    state = graph.invoke({"messages": ["Go on."], **OWN}, config())
    assert {key: state[key] for key in OWN} == OWN
    assert [message.text for message in model.requests[-1]] == ["Hello.", "Noted.", "Go on."]


def test_the_state_is_still_carried_and_can_be_explained(tmp_path):
    with open_database(tmp_path / "db") as saver:
        graph = agent(Scripted(), None, saver)
        for text in ("Hello.", "Go on."):
            state = graph.invoke({"messages": [text], **OWN}, config())
    assert state["threadview_memory"]["last"]["reused"] > 0
    source = ["--db", tmp_path / "db", "--thread", "t"]
    assert len(run_json("replay", *source)["replays"][0]["calls"]) == 2
    assert "Refund" not in str(run_json("fit", *source))


def inner_agent(model):
    return create_agent(model, middleware=[MemoryMiddleware(budget=1_000)])


def inner_graph(model):
    builder = StateGraph(ThreadState).add_node("respond", model_node(model, Memory(budget=1_000)))
    return builder.add_edge(START, "respond").compile()


def around(node, state):
    builder = StateGraph(state).add_node("inner", node).add_edge(START, "inner")
    return builder.compile(checkpointer=InMemorySaver())


class Parent(MessagesState):
    task: str
    memory: dict
    pins: list[str]


@pytest.mark.parametrize("given", [{}, OWN], ids=["unset", "set"])
@pytest.mark.parametrize("build", [inner_agent, inner_graph])
@pytest.mark.parametrize("how", ["sync", "async", "called", "streamed"])
async def test_a_parent_graphs_own_keys_are_neither_sent_nor_written(how, build, given):
    inner = build(model := Scripted())
    graph = around((lambda state: inner.invoke(state)) if how == "called" else inner, Parent)
    update = {"messages": ["Hello."], **given}
    if how == "async":
        await graph.ainvoke(update, config())
    elif how == "streamed":
        list(graph.stream(update, config(), stream_mode="messages", subgraphs=True))
    else:
        graph.invoke(update, config())
    state = graph.get_state(config()).values
    assert {key: state[key] for key in OWN if key in state} == given
    assert [message.text for message in model.requests[-1]] == ["Hello."]


@pytest.mark.parametrize("build", [inner_agent, inner_graph])
def test_a_subgraph_takes_the_task_and_pins_that_are_meant_for_it(build):
    inner, ours = build(model := Scripted()), {"task": "Ship it.", "pins": ["No tabs."]}
    around(inner, ThreadState).invoke({"messages": ["Hello."], **ours}, config())

    def delegate(state):
        return {"messages": inner.invoke({"messages": state["messages"], **ours})["messages"]}

    around(delegate, Parent).invoke({"messages": ["Hello."], **OWN}, config())
    inherited, handed = (request[0].text for request in model.requests)
    assert inherited == handed
    assert "Ship it." in handed
    assert "No tabs." in handed


@pytest.mark.parametrize("given", [{}, OWN], ids=["unset", "set"])
@pytest.mark.parametrize("build", [inner_agent, inner_graph])
@pytest.mark.parametrize("parent", [Parent, ThreadState])
def test_a_task_in_a_send_is_sent_only_if_the_parents_key_is_ours(parent, build, given):
    def fan_out(state):
        return [Send("inner", {"messages": state["messages"], "task": "Ticket 7.", "pins": ["Code 9."]})]

    builder = StateGraph(parent).add_node("inner", build(model := Scripted()))
    state = builder.add_conditional_edges(START, fan_out).compile().invoke({"messages": ["Hi."], **given})
    sent = str(model.requests[-1])
    assert ["Ticket 7." in sent, "Code 9." in sent] == [parent is ThreadState] * 2
    if parent is Parent:
        assert {key: state[key] for key in OWN if key in state} == given


@pytest.mark.parametrize(("key", "value"), [("task", "Refund me now."), ("pins", ["4417"])])
def test_other_middleware_keeps_its_task_or_pins_or_the_call_is_refused(key, value):
    class Tickets(AgentMiddleware):
        state_schema = TypedDict("State", {key: type(value)})

    model, ours, given = Scripted(), MemoryMiddleware(budget=1_000), {"messages": ["Hello."], key: value}
    with pytest.raises(InvalidInput, match=f"`{key}` is declared twice.*list MemoryMiddleware before"):
        create_agent(model, middleware=[Tickets(), ours]).invoke(given)
    assert not model.requests
    assert create_agent(model, middleware=[ours, Tickets()]).invoke(given)[key] == value
    assert [message.text for message in model.requests[-1]] == ["Hello."]


def test_a_base_class_does_not_lose_its_task_silently():
    class State(Parent, ThreadState):
        pass

    graph = around(model_node(Scripted(), Memory(budget=1_000)), State)
    with pytest.raises(InvalidInput, match="ThreadState before the base class"):
        graph.invoke({"messages": ["Hello."], **OWN}, config())


def after_middleware_that_declares(memory_type):
    class State(AgentState):
        memory: memory_type

    class Profiles(AgentMiddleware):
        state_schema = State

    middleware = [Profiles(), MemoryMiddleware(budget=1_000)]
    return create_agent(Scripted(), middleware=middleware, checkpointer=InMemorySaver())


def test_earlier_middleware_keeps_its_memory_key():
    graph = after_middleware_that_declares(dict)
    assert "memory" not in graph.invoke({"messages": ["Hello."]}, config())
    assert (
        graph.invoke({"messages": ["Go on."], "memory": OWN["memory"]}, config())["memory"] == OWN["memory"]
    )


def test_earlier_middleware_does_not_lose_its_reducer_silently():
    with pytest.raises(ValueError, match="'memory' already exists"):
        after_middleware_that_declares(Annotated[dict, operator.or_])


@pytest.mark.slow
def test_importing_deepagents_changes_nothing():
    from deepagents.backends import StateBackend
    from deepagents.middleware import MemoryMiddleware as Files

    model = Scripted()
    others = [SummarizationMiddleware(model), Files(backend=StateBackend(), sources=[])]
    graph = create_agent(model, middleware=[MemoryMiddleware(budget=2_000), *others])
    assert "SummarizationMiddleware.before_model" in graph.nodes


def test_an_applications_own_model_notes_are_not_sent():
    class State(ThreadState):
        model_notes: dict

    graph = around(model_node(model := Scripted(), Memory(budget=1_000)), State)
    graph.invoke({"messages": ["Hello."], "model_notes": {"gpt": "Too dear."}}, config())
    assert [message.text for message in model.requests[-1]] == ["Hello."]


@pytest.mark.parametrize("build", [inner_agent, inner_graph])
@pytest.mark.parametrize("notes", ["Too dear.", {"gpt": "Too dear."}])
def test_a_parent_graphs_own_model_notes_are_neither_sent_nor_written(build, notes):
    class State(MessagesState):
        model_notes: type(notes)

    graph = around(build(model := Scripted()), State)
    assert "model_notes" not in graph.invoke({"messages": ["Hello."]}, config())
    assert graph.invoke({"messages": ["Go on."], "model_notes": notes}, config())["model_notes"] == notes
    assert "dear" not in str(model.requests)


@pytest.mark.parametrize("build", [inner_agent, inner_graph])
def test_a_pydantic_parents_own_objects_are_not_taken(build):
    class Ticket(BaseModel):
        text: str

    class State(BaseModel):
        messages: Annotated[list, add_messages]
        task: Ticket
        pins: list[Ticket]

    own = {"task": {"text": "Refund me now."}, "pins": [{"text": "4417"}]}
    state = around(build(model := Scripted()), State).invoke({"messages": ["Hello."], **own}, config())
    assert {key: state[key] for key in own} == own
    assert [message.text for message in model.requests[-1]] == ["Hello."]
