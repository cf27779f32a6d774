"""The graphs that langgraph.json names. Each is built on its first request, on THREADVIEW_MODEL."""

import asyncio
import logging
import os
import threading
from collections.abc import Callable
from typing import Any

from cachetools import cached

from threadview.agents.env_file import MODEL_VARIABLE, folder_file, load_settings
from threadview.agents.models import load_model
from threadview.agents.research import research_agent
from threadview.agents.review import review_agent


async def review() -> Any:
    return await asyncio.to_thread(_graph, review_agent)


async def research() -> Any:
    return await asyncio.to_thread(_graph, research_agent)


# The server asks for the graph on every request, and a new one would start with cold caches.
@cached({}, condition=threading.Condition())
def _graph(build: Callable[..., Any]) -> Any:
    # Not through langgraph.json's "env", which would read whatever `.env` the current folder has.
    if note := load_settings(folder_file(), model=None):
        logging.getLogger("threadview").warning(note)
    return build(load_model(os.environ.get(MODEL_VARIABLE)))
