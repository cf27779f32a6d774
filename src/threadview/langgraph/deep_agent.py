"""A deep agent brings a summariser of its own, which only middleware of the same name replaces."""

import functools
import logging
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import ensure_config

from threadview.errors import InvalidInput
from threadview.private_names import DEEP_AGENT_CLIPS, DEEP_AGENT_SUMMARY, graph_channels

logger = logging.getLogger("threadview")

SUMMARISER_NAME = "SummarizationMiddleware"
"""LangChain's summariser has this name too, and an agent refuses two middleware with one name."""
_FIX = "Pass `deep_agent=True` to MemoryMiddleware, which then replaces it."


def guard_against_summariser(messages: Sequence[Any], stored: Sequence[Any]) -> None:
    """If that summariser is still there, say so, and stop any call after which it would rewrite the thread.

    It runs before our middleware. It stores the results that it has clipped only once the call succeeds.
    """
    if DEEP_AGENT_SUMMARY not in graph_channels(ensure_config().get("configurable", {})):
        return
    _warn_once()
    whole = {result.id for result in _latest_results(stored) if not _is_clipped(result)}
    if any(result.id in whole and _is_clipped(result) for result in _latest_results(messages)):
        raise InvalidInput(f"The deep agent's own summariser was about to overwrite a stored result. {_FIX}")


def _latest_results(messages: Sequence[Any]) -> list[ToolMessage]:
    return list(takewhile(lambda message: isinstance(message, ToolMessage), reversed(messages)))


def _is_clipped(result: ToolMessage) -> bool:
    return any(words in result.text for words in DEEP_AGENT_CLIPS)


@functools.cache
def _warn_once() -> None:
    logger.warning(
        "The deep agent's own summariser still runs, and its general-purpose sub-agent has no budget. %s",
        _FIX,
    )
