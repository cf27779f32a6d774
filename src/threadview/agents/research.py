"""The research agent: `create_agent` with web search, a task that stays in view, and summaries."""

from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langgraph.types import Checkpointer

from threadview.agents.graph import AgentGraph
from threadview.agents.search import web_search_tool
from threadview.langgraph import MemoryMiddleware

BUDGET = 4_000
INSTRUCTIONS = (
    "You are a research assistant. Use web_search for facts that the conversation does not give. Answer from "
    "what you found and give the URLs of your sources. If you found nothing, say so."
)
MOST_CALLS = 25
"""Model calls in one turn. LangGraph's own limit would let a loop run up thousands of paid calls."""


def research_agent(
    model: BaseChatModel, *, checkpointer: Checkpointer = None, budget: int = BUDGET, **options: Any
) -> AgentGraph:
    """The agent on `model`, which also writes the summaries. `options` are those of `MemoryMiddleware`."""
    agent = create_agent(
        model,
        [web_search_tool()],
        system_prompt=INSTRUCTIONS,
        middleware=[MemoryMiddleware(budget=budget, **{"summarizer": model, **options})],
        checkpointer=checkpointer,
        name="research",
    )
    return agent.with_config(recursion_limit=2 * MOST_CALLS)
