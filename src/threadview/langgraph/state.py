"""The channels that threadview keeps in a graph's state.

`task` and `pins` are common names. Where an application has declared one itself, in this graph or in the one
that runs it, that key is neither sent to the model nor written to.
"""

import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from langchain_core.messages import AnyMessage
from langchain_core.runnables import ensure_config
from langgraph.channels import BaseChannel, BinaryOperatorAggregate, LastValue
from langgraph.errors import EmptyChannelError
from langgraph.graph.message import add_messages
from typing_extensions import TypedDict

from threadview.private_names import graph_channels
from threadview.thread.pins import merge_pins
from threadview.view.graph_state import OLD_STATE_KEY, PASSED_OVER, STATE_KEY, is_state, state_in

logger = logging.getLogger("threadview")

MOST_NOTES = 20


def merge_notes(old: Mapping[str, str] | None, new: Mapping[str, str | None] | None) -> dict[str, str]:
    """Merge notes as pins are merged, but a rewritten note counts as the newest, and the oldest make way."""
    others = {key: text for key, text in (old or {}).items() if key not in (new or {})}
    return dict(list(merge_pins(others, new).items())[-MOST_NOTES:])


class _LatestValue(LastValue[Any]):
    """Lets parallel nodes each write a value, of which the last is kept."""

    def update(self, values: Sequence[Any]) -> bool:
        return super().update(_without_parents_own(self.key, values)[-1:])


class _Pins(BinaryOperatorAggregate[Any]):
    def __init__(self, typ: Any, operator: Callable[[Any, Any], Any] = merge_pins) -> None:
        super().__init__(typ, operator)

    def update(self, values: Sequence[Any]) -> bool:
        return super().update(_without_parents_own(self.key, values))

    def is_available(self) -> bool:
        """As a subgraph's output, an empty `{}` would replace its parent's own value."""
        return super().is_available() and bool(self.value or not _applications_channel(self.key))

    def get(self) -> Any:
        if not self.is_available():
            raise EmptyChannelError
        return super().get()


class MemoryChannels(TypedDict, total=False):
    # No `messages` here: the middleware must not replace the channel that an agent chose for them.
    pins: Annotated[dict[str, Any], _Pins]
    task: Annotated[str | None, _LatestValue]
    threadview_memory: Annotated[dict[str, Any], _LatestValue]
    model_notes: Annotated[dict[str, Any], merge_notes]


class ThreadState(MemoryChannels):
    """The state of a hand-built graph: `messages` and the channels above. Subclass it to add more."""

    messages: Annotated[list[AnyMessage], add_messages]
    memory: Annotated[Any, _LatestValue]
    """Where threads that 0.1.0 stored have the view's state."""


class GraphState:
    """What a model call reads from the running graph's state, and writes back."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self._passed_over = [
            key for key in ("task", "pins", "model_notes") if values.get(key) and _applications_channel(key)
        ]
        self.view_state = state_in(values)
        self.task, self.pins, self.notes = self._read("task"), self._read("pins"), self._read("model_notes")

    def update(self, view_state: dict[str, Any]) -> dict[str, Any]:
        """The update that stores `view_state`."""
        if self._passed_over:
            view_state = view_state | {PASSED_OVER: self._passed_over}
        if is_state(self._values.get(OLD_STATE_KEY)):  # Left there, its summary would outlive its sources.
            return {STATE_KEY: view_state, OLD_STATE_KEY: {}}
        return {STATE_KEY: view_state}

    def _read(self, key: str) -> Any:
        if key in self._passed_over:
            _warn_once(key)
            return None
        return self._values.get(key)


def _applications_channel(key: str) -> BaseChannel[Any, Any, Any] | None:
    """The channel `key` of the graph whose node is running, if the application declared it itself."""
    channel = graph_channels(ensure_config().get("configurable", {})).get(key)
    if isinstance(channel, _LatestValue | _Pins) or getattr(channel, "operator", None) is merge_notes:
        return None
    return channel if isinstance(channel, BaseChannel) else None


def _without_parents_own(key: str, values: Sequence[Any]) -> Sequence[Any]:
    """A subgraph is handed its parent's whole state. What the parent keeps for itself is not taken.

    A graph updates its channels between its own nodes, so the node that is running then is its parent's.
    """
    parents = _applications_channel(key) if values else None
    if parents is None or not parents.is_available():
        return values
    taken = [value for value in values if value != parents.get()]
    if len(taken) < len(values) and parents.get() and key != OLD_STATE_KEY:
        _warn_once(key)
    return taken


@functools.cache
def _warn_once(key: str) -> None:
    logger.warning(
        "A graph's state declares its own `%s`, so threadview does not send it to the model. To have it "
        "sent, remove that declaration: ThreadState and MemoryMiddleware bring their own.",
        key,
    )
