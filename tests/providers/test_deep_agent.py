"""The same one line inside `create_deep_agent`."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from tests.support.provider_server import Reply
from tests.support.provider_server.clients import chat_model
from tests.support.provider_server.session import CONFIG, FACT, TOOLS, Turn, assert_accepted, play, reads
from tests.support.threads import H, chat, prose
from threadview.langgraph import MemoryMiddleware

pytestmark = pytest.mark.slow

BUDGET = 11_000


def deep_agent(model, **options):
    from deepagents import create_deep_agent

    middleware = [MemoryMiddleware(budget=BUDGET)]
    return create_deep_agent(model, TOOLS, middleware=middleware, checkpointer=InMemorySaver(), **options)


def delegate(kind="general-purpose"):
    return Reply("", [("task", {"description": "Audit the modules.", "subagent_type": kind})])


@pytest.mark.parametrize("name", ["claude", "responses", "gemini"])
def test_its_own_summariser_is_replaced(server, name):
    """The window is small enough that the built-in summariser would have run several times."""
    app = deep_agent(chat_model(server, name, profile={"max_input_tokens": 13_000, "image_inputs": True}))
    play(server, app, how="stream")
    assert_accepted(server, BUDGET)
    assert all(exchange.prompt.tools for exchange in server.log)
    assert FACT in server.log[-1].text


def test_its_memory_files_are_kept_and_counted(server):
    from deepagents.backends.utils import create_file_data

    files = {"/AGENTS.md": create_file_data(f"Always sign as Robin.\n{prose(1_200)}")}
    app = deep_agent(chat_model(server, "claude"), memory=["/AGENTS.md"])
    app.invoke({"messages": [*chat(45), H()], "files": files, "pins": ["No tabs."]}, CONFIG)
    assert_accepted(server, BUDGET)
    *_, instructions, pins = server.log[0].body["system"]
    assert "Always sign as Robin." in instructions["text"]
    assert ("cache_control" in instructions, "No tabs." in pins["text"]) == (True, True)


@pytest.mark.parametrize("kind", ["general-purpose", "auditor"])
def test_a_sub_agent_has_its_own_view_and_leaves_its_parents_alone(server, kind):
    auditor = {"name": "auditor", "description": "Audits.", "middleware": [MemoryMiddleware(budget=BUDGET)]}
    app = deep_agent(chat_model(server, "claude"), subagents=[auditor])
    work = (delegate(kind), *(reads(900 + n) for n in range(12)), Reply("The audit is done."))
    play(server, app, [Turn("Have it audited.", work)], pins=["No tabs."])
    assert_accepted(server, BUDGET)
    first, *delegated, last = server.log
    assert len(delegated) == 13
    assert all("No tabs." in exchange.text for exchange in delegated)
    assert last.prompt.cache_read == first.prompt.tokens
    assert "thinking" in last.body["messages"][1]["content"][0]["type"]


def test_parallel_sub_agents(server):
    app = deep_agent(chat_model(server, "chat"))
    play(server, app, [Turn("Have it audited twice.", (Reply("", delegate().calls * 2),))], task="Ship it.")
    assert_accepted(server, BUDGET)
    assert ["Ship it." in exchange.text for exchange in server.log] == [True] * 4


def test_a_profile_that_excludes_the_summariser_keeps_the_budget(server, monkeypatch):
    from deepagents import HarnessProfile

    profile = HarnessProfile(excluded_middleware=frozenset({"SummarizationMiddleware"}))
    monkeypatch.setattr("deepagents.graph._harness_profile_for_model", lambda *_: profile)
    app = deep_agent(chat_model(server, "chat"))
    assert app.invoke({"messages": [*chat(400), H()]}, CONFIG)["threadview_memory"]
    assert_accepted(server, BUDGET)
