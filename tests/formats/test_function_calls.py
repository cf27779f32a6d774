"""OpenAI's older `function_call` and the role "function"."""

import json
from itertools import pairwise

import pytest
from langchain_core.messages import AIMessage, FunctionMessage, HumanMessage

from tests.support.provider_server import PROTOCOLS, check
from tests.support.threads import H, prose
from threadview import Memory

MODEL = "gpt-4.1-mini"


def call(arguments='{"path": "a.py"}'):
    return {"role": "assistant", "content": None, "function_call": {"name": "read", "arguments": arguments}}


def result(text="Done."):
    return {"role": "function", "name": "read", "content": text}


def as_object(message):
    if message["role"] == "function":
        return FunctionMessage(content=message["content"], name=message["name"])
    if "function_call" in message:
        return AIMessage("", additional_kwargs={"function_call": message["function_call"]})
    return HumanMessage(message["content"])


def through_request(messages, model=MODEL):
    return Memory(budget=2_000).view_request({"model": model, "messages": messages}).request["messages"]


def through_langchain(messages, model=MODEL):
    from langchain_openai import ChatOpenAI

    view = Memory(budget=2_000, model=model).view(list(map(as_object, messages)))
    return ChatOpenAI(model=MODEL, api_key="made-up")._get_request_payload(view.messages)["messages"]


every_way = pytest.mark.parametrize("sent_for", [through_request, through_langchain])


@every_way
@pytest.mark.parametrize("steps", [[call(), result(), call(), result()], [result()]])
def test_a_thread_that_fits_is_unchanged(sent_for, steps):
    assert sent_for([H(), *steps]) == [H(), *steps]


@every_way
def test_a_long_thread_fits_and_keeps_calls_with_their_results(sent_for):
    steps = [[call(json.dumps({"path": f"{at}.py"})), result(f"{at}.py {prose(60)}")] for at in range(60)]
    sent = sent_for([H(), *(message for step in steps for message in step), call(), result(prose(3_000))])
    assert check(PROTOCOLS["openai"], {"model": MODEL, "messages": sent}).tokens <= 2_000
    assert sent[-1]["role"] == "function"
    for before, message in pairwise(sent):
        assert ("function_call" in before) == (message["role"] == "function")
    assert "59.py" in json.dumps(sent)


@every_way
def test_a_missing_result_is_filled_in_the_same_form(sent_for):
    assert sent_for([H(), call(), H()])[1:3] == [call(), result("(No result was recorded.)")]


@every_way
def test_malformed_arguments_are_wrapped_in_place(sent_for):
    assert sent_for([H(), call("{"), result()], "local")[1:] == [call('{"unparsed":"{"}'), result()]


def test_what_geminis_client_leaves_of_a_removed_call_is_no_call():
    reply = as_object(call()).model_copy(
        update={"content": "Let me look.", "response_metadata": {"model_provider": "google_genai"}}
    )
    thread = [HumanMessage("Hello"), reply, HumanMessage("No.")]
    assert Memory(budget=2_000, model="anthropic:claude-opus-5-5").view(thread).messages == thread
