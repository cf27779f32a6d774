"""The channels that threadview keeps in a graph's state."""

import functools
import logging
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, get_args

from langchain_core.messages import AnyMessage
from langgraph.channels import LastValue
from langgraph.config import get_config
from langgraph.graph.message import add_messages
from typing_extensions import TypedDict

from threadview.private_names import graph_channels
from threadview.thread.pins import merge_pins
from threadview.view.graph_state import PASSED_OVER, SPARE_STATE_KEY, STATE_KEY, is_state, state_in

logger = logging.getLogger("threadview")

MOST_NOTES = 20
OURS = "threadview"
"""Marks a channel's type, to tell the channel from one of the same name that an application declared."""


def merge_notes(old: Mapping[str, str] | None, new: Mapping[str, str | None] | None) -> dict[str, str]:
    """Merge notes as pins are merged, but a rewritten note counts as the newest, and the oldest make way."""
    others = {key: text for key, text in (old or {}).items() if key not in (new or {})}
    return dict(list(merge_pins(others, new).items())[-MOST_NOTES:])


class _LatestValue(LastValue[Any]):
    """Lets parallel nodes each write a value. A view's state is only a hint, so any one will do."""

    def update(self, values: Sequence[Any]) -> bool:
        return super().update(values[-1:])


class MemoryChannels(TypedDict, total=False):
    # No `messages` here: the middleware must not replace the channel that an agent chose for them.
    pins: Annotated[dict[str, Any], merge_pins]
    task: Annotated[str | None, _LatestValue]
    memory: Annotated[dict[str, Any], _LatestValue]
    threadview_memory: Annotated[dict[str, Any], _LatestValue]
    model_notes: Annotated[dict[str, Any], merge_notes]


class ThreadState(MemoryChannels):
    """The state of a hand-built graph: `messages` and the channels above. Subclass it to add more."""

    messages: Annotated[list[AnyMessage], add_messages]


class GraphState:
    """What a model call reads from the running graph's state, and writes back.

    `task`, `pins` and `memory` are common names. Where an application has declared one itself, it is neither
    sent to the model nor written to.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        config = get_config().get("configurable", {})
        channels = graph_channels(config)
        self._values = values
        self._theirs = {key for key in ("task", "pins", STATE_KEY) if not _is_ours(channels.get(key))}
        # A subgraph's output goes to its parent's channels of the same names, which cannot be seen from here.
        self._is_subgraph = "|" in config.get("checkpoint_ns", "")
        self.view_state = state_in(values)
        self.task, self.pins = self._read("task"), self._read("pins")
        self.notes = values.get("model_notes")

    def update(self, view_state: dict[str, Any]) -> dict[str, Any]:
        """The update that stores `view_state`."""
        if passed_over := [key for key in ("task", "pins") if key in self._theirs and self._values.get(key)]:
            view_state = view_state | {PASSED_OVER: passed_over}
        return {STATE_KEY if self._may_write_memory() else SPARE_STATE_KEY: view_state}

    def _may_write_memory(self) -> bool:
        if STATE_KEY in self._theirs or self._is_subgraph or self._values.get(SPARE_STATE_KEY):
            return False
        held = self._values.get(STATE_KEY)
        return not held or is_state(held)

    def _read(self, key: str) -> Any:
        if key not in self._theirs:
            return self._values.get(key)
        if self._values.get(key):
            _warn_once(key)
        return None


def _is_ours(channel: object) -> bool:
    """Also true where the graph has no such channel, as when a node is given its state by `Send`."""
    if channel is None or isinstance(channel, _LatestValue):
        return True
    held_types = get_args(getattr(channel, "ValueType", None))
    return getattr(channel, "operator", None) is merge_pins or any(
        OURS in get_args(each) for each in held_types
    )


@functools.cache
def _warn_once(key: str) -> None:
    logger.warning(
        "The graph's state declares its own `%s`, so threadview does not send it to the model. To have it in "
        "the system message, remove that declaration: ThreadState and MemoryMiddleware bring their own.",
        key,
    )
