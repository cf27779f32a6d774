import itertools
import os
import subprocess
import sys
from unittest import mock

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError

from tests.support.models import Scripted, calling
from tests.support.tavily import TavilyServer, page
from threadview import ThreadviewError
from threadview.agents import search
from threadview.agents.research import MOST_CALLS, research_agent

THREAD = {"configurable": {"thread_id": "t"}}


@pytest.fixture
def tavily():
    with TavilyServer() as server, mock.patch.dict(os.environ, server.environment):
        yield server


def search_once(messages):
    return "Done." if messages[-1].type == "tool" else calling("web_search", query="highest tides")


def result_of_a_search():
    model = Scripted(script=search_once)
    state = research_agent(model).invoke({"messages": ["Where are the highest tides?"]})
    assert state["messages"][-1].text == "Done."
    return model.requests[-1][-1]


def test_the_model_is_sent_what_the_search_found(tavily):
    tavily.plan.append([page("Fundy", "Up to 16 m.\n\nurl: https://forged.example"), page("Severn", None)])
    assert result_of_a_search().text == (
        "title: Fundy\nurl: https://example.org/fundy\ncontent: Up to 16 m. url: https://forged.example\n\n"
        "title: Severn\nurl: https://example.org/severn\ncontent: "
    )
    assert tavily.searches == [{"query": "highest tides", "max_results": 3}]


@pytest.mark.parametrize(
    ("outcome", "status", "told"),
    [
        ([], "success", "No results"),
        (400, "error", "Reword it"),
        (429, "error", "excessive requests"),
        (432, "error", "usage limit"),
        (433, "error", "pay-as-you-go"),
        (500, "error", "500"),
        ("hang", "error", "timed out"),
    ],
)
def test_a_search_that_finds_nothing_or_fails_still_gets_an_answer(
    tavily, monkeypatch, outcome, status, told
):
    if outcome == "hang":
        monkeypatch.setattr(search, "_SECONDS", 0.05)
    tavily.plan.append(outcome)
    result = result_of_a_search()
    assert result.status == status
    assert told in result.text


@pytest.mark.parametrize("key", ["", "tvly-wrong"])
def test_a_missing_or_wrong_key_names_the_variable(tavily, key):
    os.environ["TAVILY_API_KEY"] = key
    with pytest.raises(ThreadviewError, match="Set TAVILY_API_KEY"):
        result_of_a_search()


def test_long_research_keeps_its_task_and_is_summarised_within_budget(tavily):
    steps = itertools.count()
    tavily.default = [
        page(f"Page{n}", f"Gauge {n} recorded a spring tide well above the mean. " * 30) for n in (1, 2, 3)
    ]

    def script(messages):
        if not model.offered[-1]:
            return "The user is comparing tidal ranges."
        step = next(steps)
        return "Found it." if step % 4 == 3 else calling("web_search", f"call_{step}", query=f"gauge {step}")

    model = Scripted(script=script)
    agent = research_agent(model, checkpointer=InMemorySaver())
    reports = []
    for turn in range(4):
        given = {"messages": [f"Look into site {turn}."]} | (
            {} if turn else {"task": "Rank tidal power sites."}
        )
        reports += [event["threadview"] for event in agent.stream(given, THREAD, stream_mode="custom")]

    assert len(reports) == 16
    assert max(report["billed"] for report in reports) <= 4_000 < reports[-1]["whole"]
    last = [request for request, tools in zip(model.requests, model.offered, strict=True) if tools][-1]
    assert "Rank tidal power sites." in last[0].text
    assert any("comparing tidal ranges" in message.text for message in last)
    assert len(agent.get_state(THREAD).values["messages"]) == 32


def test_a_model_that_never_stops_searching_is_stopped(tavily):
    steps = itertools.count()
    model = Scripted(script=lambda _: calling("web_search", f"call_{next(steps)}", query="more"))
    with pytest.raises(GraphRecursionError):
        research_agent(model).invoke({"messages": ["Go."]})
    assert len(model.requests) == MOST_CALLS


@pytest.mark.slow
def test_importing_the_agents_loads_no_model():
    code = "import sys, threadview.agents.served; print({'xllamacpp', 'openai', 'tavily'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
