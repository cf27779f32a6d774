"""The channels that threadview keeps in a graph's state.

`task` and `pins` are common names. Where an application has declared one itself, in this graph or in the one
that runs it, that key is neither sent to the model nor written to. Where our declaration has replaced the
application's, the model call is refused.
"""

import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from itertools import filterfalse, takewhile
from typing import Annotated, Any

from langchain_core.messages import AnyMessage
from langchain_core.runnables import ensure_config
from langgraph.channels import BaseChannel, BinaryOperatorAggregate, LastValue, Topic
from langgraph.errors import EmptyChannelError
from langgraph.graph.message import add_messages
from langgraph.types import Send
from typing_extensions import TypedDict

from threadview.errors import InvalidInput
from threadview.private_names import graph_channels
from threadview.thread.pins import merge_pins
from threadview.view.graph_state import OLD_STATE_KEY, PASSED_OVER, STATE_KEY, is_state, state_in

logger = logging.getLogger("threadview")

_MOST_NOTES = 20
_SENT_KEYS = ("task", "pins", "model_notes")


def merge_notes(old: Mapping[str, str] | None, new: Mapping[str, str | None] | None) -> dict[str, str]:
    """Merge notes as pins are merged, but a rewritten note counts as the newest, and the oldest make way."""
    others = {key: text for key, text in (old or {}).items() if key not in (new or {})}
    return dict(list(merge_pins(others, new).items())[-_MOST_NOTES:])


class _LatestValue(LastValue[Any]):
    """Lets parallel nodes each write a value, of which the last is kept."""

    def update(self, values: Sequence[Any]) -> bool:
        return super().update(_without_parents_own(self.key, values)[-1:])


class _Pins(BinaryOperatorAggregate[Any]):
    """Merges pins by key. It has a class of its own so that it can be told from an application's `pins`."""

    def __init__(self, typ: Any, operator: Callable[[Any, Any], Any] = merge_pins) -> None:
        super().__init__(typ, operator)

    def update(self, values: Sequence[Any]) -> bool:
        return super().update(_without_parents_own(self.key, values))

    def is_available(self) -> bool:
        """As a subgraph's output, an empty `{}` would replace its parent's own value."""
        return super().is_available() and bool(self.value or not _is_applications_own(self.key))

    def get(self) -> Any:
        if not self.is_available():
            raise EmptyChannelError
        return super().get()


class _Notes(_Pins):
    def __init__(self, typ: Any, operator: Callable[[Any, Any], Any] = merge_notes) -> None:
        super().__init__(typ, operator)


class MemoryChannels(TypedDict, total=False):
    """What the middleware and `ThreadState` both add to a graph's state."""

    # No `messages` here: the middleware must not replace the channel that an agent chose for them.
    # `threadview_memory` has to come first: see `_refuse_replaced_keys`.
    threadview_memory: Annotated[dict[str, Any], _LatestValue]
    pins: Annotated[dict[str, Any], _Pins]
    task: Annotated[str | None, _LatestValue]
    model_notes: Annotated[dict[str, Any], _Notes]


class ThreadState(MemoryChannels):
    """The state of a hand-built graph: `messages` and the channels above. Subclass it to add more."""

    messages: Annotated[list[AnyMessage], add_messages]
    memory: Annotated[Any, _LatestValue]
    """Where threads that 0.1.0 stored have the view's state."""


class GraphState:
    """What a model call reads from the running graph's state, and writes back."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        _refuse_replaced_keys()
        self._values = values
        self._passed_over = [key for key in _SENT_KEYS if values.get(key) and _is_applications_own(key)]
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


def _running_channels() -> Mapping[str, object]:
    """The channels of the graph whose node is running, in the order in which they were first declared."""
    return graph_channels(ensure_config().get("configurable", {}))


def _is_ours(channel: object) -> bool:
    return isinstance(channel, _LatestValue | _Pins)


def _is_applications_own(key: str) -> bool:
    """Whether the graph whose node is running has a channel `key` that the application declared itself."""
    channel = _running_channels().get(key)
    return channel is not None and not _is_ours(channel)


def _refuse_replaced_keys() -> None:
    """Raise if one of our channels has replaced a declaration by earlier middleware or by a base class.

    When schemas are merged, a key gets its last declaration's type but keeps its first one's place. So a key
    of ours that stands before `threadview_memory` was declared by someone else first. Their reducer is lost,
    and their text would be sent as instructions.
    """
    channels = _running_channels()
    if STATE_KEY not in channels:
        return
    for key in takewhile(lambda key: key != STATE_KEY, channels):
        if key in _SENT_KEYS and _is_ours(channels[key]):
            raise InvalidInput(
                f"The state key `{key}` is declared twice, and threadview's declaration has replaced the "
                "other. To keep the key for your own use, list MemoryMiddleware before the middleware that "
                "declares it, or ThreadState before the base class that does. To have it sent to the model, "
                "remove that declaration."
            )


def _without_parents_own(key: str, values: Sequence[Any]) -> Sequence[Any]:
    """A subgraph is handed its parent's state or a `Send`. What the parent keeps for itself is not taken.

    A graph updates its channels between its own nodes, so the node that is running then is its parent's.
    """
    if not (values and _is_applications_own(key)):
        return values
    parents = _values_given_to_nodes(key)
    if key in _SENT_KEYS:
        # A parent whose state is a pydantic model hands on an object that it has made from its value.
        parents += filterfalse(_is_text, values)
        if any(value and value in parents for value in values):
            _warn_once(key)
    return [value for value in values if value not in parents]


def _is_text(value: Any) -> bool:
    """Whether `value` is a text, or texts in a list or a dict."""
    try:
        merge_pins(None, value)
    except InvalidInput:
        return False
    return True


def _values_given_to_nodes(key: str) -> list[Any]:
    """What the running graph has under `key`: in its state, and in each `Send` of the present step."""
    found = []
    for name, channel in _running_channels().items():
        if not (isinstance(channel, BaseChannel) and channel.is_available()):
            continue
        if name == key:
            found.append(channel.get())
        elif isinstance(channel, Topic):
            inputs = [send.arg for send in channel.get() if isinstance(send, Send)]
            found += [value for given in inputs if (value := _field(given, key)) is not None]
    return found


def _field(given: object, key: str) -> Any:
    """A node's input is a dict, a dataclass or a pydantic model."""
    return given.get(key) if isinstance(given, Mapping) else getattr(given, key, None)


@functools.cache
def _warn_once(key: str) -> None:
    logger.warning(
        "A graph's state declares its own `%s`, so threadview does not send it to the model. To have it "
        "sent, remove that declaration: ThreadState and MemoryMiddleware bring their own.",
        key,
    )
