"""Conversations for the tests that look into them: as files, and as a LangGraph agent stores them."""

import json

from click.testing import CliRunner
from langchain.agents import create_agent

from tests.support.models import Scripted
from threadview.cli import main

FACT = "The staging replica listens on port 6543."
QUESTION = "Which port does the staging replica listen on?"


def filler(turn):
    return f"Item {turn} on the agenda: " + "the garden needs water, compost and a little patience. " * 4


def chat(turns=20, question=QUESTION):
    """A fact, then `turns` exchanges about something else, then a question."""
    messages = [{"role": "system", "content": "Be brief."}]
    for text in (FACT, *map(filler, range(turns))):
        messages += [{"role": "user", "content": text}, {"role": "assistant", "content": "Noted."}]
    return [*messages, {"role": "user", "content": question}]


def tool_step(call_id, result, arguments="{}"):
    call = {"id": call_id, "type": "function", "function": {"name": "look", "arguments": arguments}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
    ]


def order_desk(steps=30):
    """An agent reads a long ledger, works on other things, and then uses one entry of the ledger."""
    ledger = "\n".join(f"parcel PX-{7_000 + 13 * row} waits in bay {row}" for row in range(60))
    messages = [{"role": "user", "content": "Clear the depot, and never open a sealed crate."}]
    messages += tool_step("ledger", ledger, '{"what": "ledger"}')
    for step in range(steps):
        messages += tool_step(f"c{step}", filler(step), json.dumps({"what": f"shelf {step}"}))
    return [*messages, *tool_step("ship", "Shipped.", '{"parcel": "PX-7390"}')]


def config(thread="t"):
    return {"configurable": {"thread_id": thread}}


def serve(saver, *, thread="t", turns=8, model=None, **agent):
    """Hold a conversation on `saver`. Returns the agent, and the model with the requests that it got."""
    model = model or Scripted()
    graph = create_agent(model, checkpointer=saver, **{"system_prompt": "Be brief.", **agent})
    for text in (FACT, *map(filler, range(turns)), QUESTION):
        graph.invoke({"messages": [{"role": "user", "content": text}]}, config(thread))
    return graph, model


def run(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


def run_json(*arguments, **options):
    result = run(*arguments, "--json", **options)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def saved(folder, data, name="chat.json"):
    (path := folder / name).write_text(json.dumps(data))
    return path
