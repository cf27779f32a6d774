"""An application's own state keys, and other libraries' middleware, beside ours."""

import operator
from typing import Annotated

import pytest
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from tests.support.models import Scripted
from tests.support.served import config, run_json
from threadview import Memory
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


@pytest.mark.parametrize("given", [{}, {"memory": "Likes tea."}])
def test_an_agent_leaves_its_parent_graphs_memory_alone(given):
    class Parent(MessagesState):
        memory: str

    inner = create_agent(Scripted(), middleware=[MemoryMiddleware(budget=1_000)])
    graph = StateGraph(Parent).add_node("inner", inner).add_edge(START, "inner").compile()
    assert graph.invoke({"messages": ["Hello."], **given}).get("memory") == given.get("memory")


@pytest.mark.slow
def test_importing_deepagents_changes_nothing():
    from deepagents.backends import StateBackend
    from deepagents.middleware import MemoryMiddleware as Files

    model = Scripted()
    others = [SummarizationMiddleware(model), Files(backend=StateBackend(), sources=[])]
    graph = create_agent(model, middleware=[MemoryMiddleware(budget=2_000), *others])
    assert "SummarizationMiddleware.before_model" in graph.nodes
