"""The graphs that langgraph.json names. Each is built on its first request, on THREADVIEW_MODEL."""

import asyncio
import logging
import os
import threading
from collections.abc import Callable

from cachetools import cached
from langchain_core.language_models import BaseChatModel

from threadview.agents.env_file import MODEL_VARIABLE, folder_file, load_settings
from threadview.agents.graph import AgentGraph
from threadview.agents.models import load_model
from threadview.agents.research import research_agent
from threadview.agents.review import review_agent


async def review() -> AgentGraph:
    return await asyncio.to_thread(_graph, review_agent)


async def research() -> AgentGraph:
    return await asyncio.to_thread(_graph, research_agent)


# The server asks for the graph on every request, and a new one would start with cold caches.
@cached({}, condition=threading.Condition())
def _graph(build: Callable[[BaseChatModel], AgentGraph]) -> AgentGraph:
    # Not through langgraph.json's "env", which would read whatever `.env` the current folder has.
    if note := load_settings(folder_file(), model=None):
        logging.getLogger("threadview").warning(note)
    return build(load_model(os.environ.get(MODEL_VARIABLE)))
