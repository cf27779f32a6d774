"""The plain `openai` client, with a history that holds the SDK's own messages or their dumps."""

import json

import pytest
from langchain_core.messages import convert_to_openai_messages
from langchain_core.utils.function_calling import convert_to_openai_tool

from tests.support.provider_server import Reply
from tests.support.provider_server.session import (
    FACT,
    SYSTEM,
    TOOLS,
    Turn,
    assert_accepted,
    broken_history,
    reads,
    turns,
)
from tests.support.threads import A, H, chat
from threadview import Memory
from threadview.thread.pins import merge_pins

BUDGET = 3_000
SCHEMAS = [convert_to_openai_tool(tool) for tool in TOOLS]
MODELS = [
    "openai:gpt-4.1-mini",
    "deepseek:deepseek-reasoner",
    "mistralai:mistral-large-latest",
    "gemini-3.5-flash",
]
STORED_AS = {
    "object": lambda message: message,
    "dump": lambda message: message.model_dump(),
    "json": lambda message: json.loads(message.to_json()),
}


@pytest.fixture
def client(server):
    from openai import OpenAI

    with OpenAI(base_url=f"{server.url}/v1", api_key="test", max_retries=0) as client:
        yield client


def play(server, client, model, session, history=(), store=STORED_AS["object"]):
    memory, history, state, pins = Memory(budget=BUDGET, model=model), list(history), None, {}
    for turn in session:
        server.plan.extend(turn.steps)
        history.append(H(turn.question) | {"timestamp": "2026-03-01T09:00:00Z"})
        pins, calls = merge_pins(pins, turn.pins), True
        while calls:
            view = memory.view(history, state, system=SYSTEM, tools=SCHEMAS, pins=pins)
            reply = client.chat.completions.create(
                model=model.rpartition(":")[2], messages=view.messages, tools=SCHEMAS
            )
            state = json.loads(json.dumps(view.record(reply.usage)))
            assert view.report.billed == server.log[-1].prompt.tokens
            history.append(store(reply.choices[0].message))
            calls = reply.choices[0].message.tool_calls or ()
            history += map(result, reversed(calls))
    assert_accepted(server, BUDGET)


def result(call):
    tool = next(tool for tool in TOOLS if tool.name == call.function.name)
    return {
        "role": "tool",
        "tool_call_id": call.id,
        "content": tool.func(**json.loads(call.function.arguments)),
    }


@pytest.mark.parametrize("store", [pytest.param("dump", marks=pytest.mark.slow), "object"])
@pytest.mark.parametrize("model", [MODELS[0], *(pytest.param(m, marks=pytest.mark.slow) for m in MODELS[1:])])
def test_a_long_session(server, client, model, store):
    play(server, client, model, turns(), store=STORED_AS[store])
    assert FACT in server.log[-1].text


@pytest.mark.parametrize("model", MODELS)
def test_reasoning_larger_than_the_budget(server, client, model):
    steps = (Reply("So.", reads(10).calls, thought="think " * 5_000), reads(10))
    play(server, client, model, [Turn("Think hard.", steps), Turn("And?")], store=STORED_AS["json"])


@pytest.mark.parametrize("model", [MODELS[0], *MODELS[2:]])
def test_a_broken_history(server, client, model):
    history = [*convert_to_openai_messages(broken_history()), H(), A() | {"tool_calls": []}]
    play(server, client, model, [Turn("Go on.", (reads(10),))], history)


def test_an_overflow_is_recovered_from_by_hand(server, client):
    from openai import BadRequestError

    server.window = 2_500
    memory, history = Memory(budget=3_200, model=MODELS[0]), [*chat(34), H()]
    view = memory.view(history)
    with pytest.raises(BadRequestError):
        client.chat.completions.create(model="gpt-4.1-mini", messages=view.messages)
    view = memory.view(history, view.overflowed())
    assert client.chat.completions.create(model="gpt-4.1-mini", messages=view.messages).usage.prompt_tokens
