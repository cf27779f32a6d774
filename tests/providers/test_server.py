"""The server must refuse what providers refuse, or the other tests here prove nothing."""

import re

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, trim_messages

from tests.support.provider_server.clients import CLIENTS, chat_model
from tests.support.provider_server.session import TOOLS, broken_history, reads

pytestmark = pytest.mark.slow


def worked(server, name):
    """A bound model, and a thread of three turns with tools that it wrote itself."""
    model, thread = chat_model(server, name), []
    for number in range(3):
        server.plan.extend([reads(10, 20, text="Reading."), reads(30)])
        thread = create_agent(model, TOOLS).invoke({"messages": [*thread, f"Question {number}"]})["messages"]
    assert server.refusals == []
    return model.bind_tools(TOOLS), thread[:-1]


def refusal(server, model, messages):
    with pytest.raises(Exception, match="400"):
        model.invoke(messages)
    return server.log[-1].refusal


def without_reasoning(message):
    kept = [block for block in message.content if block["type"] in ("text", "tool_use", "function_call")]
    return message.model_copy(update={"content": kept})


@pytest.mark.parametrize(
    ("name", "keep", "reason"),
    [
        ("chat", 4, "must be a response to a preceding message"),
        ("responses", 4, "No tool call found"),
        ("claude", 4, "must have a `tool_use`"),
        ("gemini", 5, "must come immediately after a user turn"),
    ],
)
def test_the_last_few_messages_are_refused(server, name, keep, reason):
    model, thread = worked(server, name)
    assert reason in refusal(server, model, thread[-keep:])


def test_trim_messages_breaks_claudes_thinking_even_at_a_clean_cut(server):
    model, thread = worked(server, "claude")
    trimmed = trim_messages(thread, max_tokens=8, token_counter=len, start_on="human")
    assert "bound to a different conversation" in refusal(server, model, trimmed)
    assert "bound to a different conversation" in refusal(server, model, [SystemMessage("A pin."), *thread])


def test_thinking_may_go_from_the_front_but_not_from_the_middle(server):
    model, thread = worked(server, "claude")
    model.invoke([thread[0], without_reasoning(thread[1]), *thread[2:]])
    assert "gap" in refusal(server, model, [*thread[:4], without_reasoning(thread[4]), *thread[5:]])


@pytest.mark.parametrize(
    ("name", "reason"), [("claude-manual", "must start with a thinking"), ("responses", "'reasoning' item")]
)
def test_a_call_parted_from_its_reasoning_is_refused(server, name, reason):
    model, thread = worked(server, name)
    assert reason in refusal(server, model, [*thread[:-5], without_reasoning(thread[-5]), *thread[-4:]])


def test_another_makers_signature_is_refused(server):
    _, thread = worked(server, "gemini")
    assert "signature" in refusal(server, chat_model(server, "claude"), thread)


@pytest.mark.parametrize("name", CLIENTS)
def test_a_broken_history_is_refused(server, name):
    assert refusal(server, chat_model(server, name), [*broken_history()[3:], HumanMessage("Go on.")])


@pytest.mark.parametrize("name", CLIENTS)
def test_each_client_reads_the_bill_and_the_overflow_error(server, name):
    model, thread = chat_model(server, name), [HumanMessage("one " * 200), AIMessage("Yes."), "And?"]
    streamed = [
        chunk.usage_metadata["input_tokens"] for chunk in model.stream(thread) if chunk.usage_metadata
    ]
    assert 200 < model.invoke(thread).usage_metadata["input_tokens"] == sum(streamed) < 260
    server.window = 100
    assert re.search("context length|context window|too long|maximum number", refusal(server, model, thread))
