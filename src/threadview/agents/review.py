"""The code-review assistant: a hand-built graph of one node."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langgraph.graph import START, StateGraph
from langgraph.types import Checkpointer

from threadview import Memory
from threadview.agents.graph import AgentGraph
from threadview.langgraph import ThreadState, model_node

BUDGET = 400
INSTRUCTIONS = (
    "You are a code-review assistant. Reply in one short sentence. Use only this conversation and its pinned "
    "facts. If they lack the answer, say that you do not know."
)


def review_agent(
    model: BaseChatModel, *, checkpointer: Checkpointer = None, budget: int = BUDGET, **options: Any
) -> AgentGraph:
    """The assistant on `model`. `options` are those of `Memory`."""
    builder = StateGraph(ThreadState)
    builder.add_node("respond", model_node(model, Memory(budget=budget, **options), system=INSTRUCTIONS))
    builder.add_edge(START, "respond")
    return builder.compile(checkpointer, name="review")
