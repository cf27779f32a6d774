"""A real Ollama, which cuts a long prompt without saying so."""

import json

import pytest
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import convert_to_openai_messages
from langgraph.checkpoint.memory import InMemorySaver

from tests.support import ollama
from tests.support.threads import prose
from threadview.langgraph import MemoryMiddleware

pytestmark = [pytest.mark.service, pytest.mark.model]

WINDOW = 512
QUESTIONS = [
    "Pull request 412 goes to mlee, who must review it by Friday.",
    "Why did this fail?\n"
    + "\n".join(f"2026-03-{n:02} 10:{n:02}:07 ERROR id={n * 7919:x}" for n in range(60)),
    "请用一句话总结这次发布的主要风险。" * 30,
    json.dumps([{"id": n * 104729, "ok": n % 3 == 0} for n in range(80)]),
    *(prose(40, n) for n in range(4)),
    "Who reviews pull request 412?",
]


class Prompts(BaseCallbackHandler):
    def __init__(self):
        self.seen = []

    def on_chat_model_start(self, serialized, messages, **more):
        self.seen += messages


@pytest.fixture(scope="module")
def model():
    from langchain_ollama import ChatOllama

    with ollama.server() as url:
        yield ChatOllama(
            base_url=url, model=ollama.MODEL, num_ctx=WINDOW, num_predict=24, num_thread=1, temperature=0
        )


def uncut(model, messages):
    """Send the same prompt with truncation turned off, which LangChain's client cannot do."""
    import httpx

    body = {
        "model": ollama.MODEL,
        "messages": convert_to_openai_messages(messages),
        "options": {"num_ctx": WINDOW, "num_predict": 1, "num_thread": 1},
        "truncate": False,
        "stream": False,
    }
    return httpx.post(f"{model.base_url}/api/chat", json=body, timeout=120)


def test_without_a_view_the_prompt_is_cut_and_nothing_says_so(model):
    assert model.invoke(QUESTIONS[1]).usage_metadata["input_tokens"] <= WINDOW
    assert uncut(model, [QUESTIONS[1]]).status_code == 400


@pytest.mark.parametrize(("budget", "most"), [(300, 300), (None, WINDOW - 24), (8_000, WINDOW - 24)])
def test_every_prompt_is_within_budget_and_read_whole(model, budget, most):
    middleware, prompts = MemoryMiddleware(budget=budget), Prompts()
    agent = create_agent(
        model, system_prompt="Be brief.", middleware=[middleware], checkpointer=InMemorySaver()
    )
    config = {"configurable": {"thread_id": "review"}, "callbacks": [prompts]}
    for question in QUESTIONS:
        state = agent.invoke({"messages": [question], "pins": ["Keep the timeout at 10 s."]}, config)
        billed = state["messages"][-1].usage_metadata["input_tokens"]
        assert billed <= min(most, state["threadview_memory"]["last"]["budget"])
        assert uncut(model, prompts.seen[-1]).json()["prompt_eval_count"] == billed
    assert "mlee, who must review" in str(prompts.seen[-1])
