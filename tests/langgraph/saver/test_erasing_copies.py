"""What LangGraph and LangChain make from a message, and keep outside it, is erased with it."""

import json
from datetime import date

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState
from langgraph.types import Command
from pydantic import BaseModel

from tests.support.models import Scripted, calling
from tests.support.savers import everything_in, graph, on, reply, with_deltas
from threadview.langgraph.saver import PagedSaver

SECRET = "My password is zebra-4471."
APPROVE = {"type": "approve"}
EDIT = {"type": "edit", "edited_action": {"name": "login", "args": {"password": "zebra-9"}}}


@tool
def login(password: str) -> str:
    """Log in."""
    return "Done."


def reviewed_agent(saver, *passwords):
    calls = (calling("login", f"call_{number}", password=text) for number, text in enumerate(passwords))
    model = Scripted(script=lambda messages: "Fine." if messages[-1].type == "tool" else next(calls))
    middleware = [HumanInTheLoopMiddleware({"login": True})]
    return create_agent(model, [login], middleware=middleware, checkpointer=saver)


def decide(agent, decision):
    return agent.invoke(Command(resume={"decisions": [decision]}), on())["messages"]


@pytest.mark.parametrize("decision", [None, APPROVE, EDIT], ids=["waiting", "approved", "edited"])
def test_a_call_goes_from_its_request_for_approval(inner, decision):
    agent = reviewed_agent(saver := PagedSaver(inner), "zebra-4471")
    messages = agent.invoke({"messages": ["Log in."]}, on())["messages"]
    if decision:
        messages = decide(agent, decision)
    saver.erase_messages("t", messages[1:3])
    assert b"zebra" not in everything_in(inner)


@pytest.mark.parametrize("second", ["zebra-4471", "okapi-9"])
def test_the_request_of_a_call_that_stays_is_kept(second):
    agent = reviewed_agent(saver := PagedSaver(InMemorySaver()), "zebra-4471", second)
    agent.invoke({"messages": ["Log in."]}, on())
    first = decide(agent, APPROVE)[1:3]
    waiting = agent.invoke({"messages": ["Again."]}, on())["__interrupt__"]
    saver.erase_messages("t", first)
    assert list(agent.get_state(on()).interrupts) == waiting
    assert decide(agent, APPROVE)[-2].text == "Done."


class Account(BaseModel):
    password: str
    since: date
    plan: str = "free"


@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
@pytest.mark.parametrize("later", [None, "okapi-9", "zebra-4471"])
def test_structured_output_goes_with_the_reply_that_gave_it(strategy, later):
    def answer(messages):
        fields = {"password": passwords.pop(0), "since": "2026-01-02"}
        if strategy is ProviderStrategy:
            return json.dumps(fields)
        return calling("Account", f"call_{len(messages)}", **fields)

    passwords, saver = ["zebra-4471", later], PagedSaver(inner := InMemorySaver())
    agent = create_agent(Scripted(script=answer), response_format=strategy(Account), checkpointer=saver)
    first = agent.invoke({"messages": ["Whose?"]}, on())["messages"][1:]
    expected = later and agent.invoke({"messages": ["And?"]}, on())["structured_response"]
    saver.erase_messages("t", first)
    assert agent.get_state(on()).values["structured_response"] == expected
    assert (b"zebra" in everything_in(inner)) == (later == "zebra-4471")


def test_its_text_goes_from_an_error_and_from_json(inner):
    class State(MessagesState):
        log: str

    def fail(state):
        raise ValueError(f'Refused "{text}"')

    text, saver = f"{SECRET}\nIt's café.", PagedSaver(inner)
    with pytest.raises(ValueError, match="Refused"):
        given = {"messages": [HumanMessage(text, id="secret")], "log": json.dumps([text])}
        graph(saver, fail, State).invoke(given, on())
    saver.erase_messages("t", ["secret"])
    assert b"zebra" not in everything_in(inner)


@pytest.mark.parametrize("given", [SECRET, ("user", SECRET)])
def test_a_message_that_is_stored_only_as_it_was_given_can_be_erased(inner, given):
    compiled = with_deltas(saver := PagedSaver(inner))
    compiled.invoke({"messages": [given]}, on())
    saver.erase_messages("t", [{"role": "user", "content": SECRET}])
    assert b"zebra" not in everything_in(inner)
    assert [type(message) for message in compiled.get_state(on()).values["messages"]] == [AIMessage]


def test_an_applications_record_is_not_taken_for_a_message():
    class State(MessagesState):
        records: list

    def records(text):
        return [
            {"type": "ticket", "content": text, "owner": "Ana"},
            {"type": "memo", "content": f"Heard: {text}", "tool_calls": 3},
        ]

    compiled = graph(saver := PagedSaver(InMemorySaver()), reply, State)
    message = ToolMessage(SECRET, tool_call_id="call", id="result")
    given = {"messages": [HumanMessage(SECRET, id="secret"), message], "records": records(SECRET)}
    compiled.invoke(given, on())
    saver.erase_messages("t", ["secret", "result"])
    assert compiled.get_state(on()).values["records"] == records("[erased]")
