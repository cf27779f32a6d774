"""The channels that threadview keeps in a graph's state."""

from collections.abc import Mapping
from typing import Annotated, Any

from langchain_core.messages import AnyMessage
from langgraph.graph.message import add_messages
from typing_extensions import TypedDict

from threadview.thread.pins import merge_pins

MOST_NOTES = 20


def merge_notes(old: Mapping[str, str] | None, new: Mapping[str, str | None] | None) -> dict[str, str]:
    """Like pins, but a rewritten note counts as the newest, and the oldest make way."""
    others = {key: text for key, text in (old or {}).items() if key not in (new or {})}
    return dict(list(merge_pins(others, new).items())[-MOST_NOTES:])


def _latest(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Parallel nodes may each leave a state. It is only a hint, so either will do."""
    return new


class MemoryChannels(TypedDict, total=False):
    # No `messages` here: the middleware must not replace the channel that an agent chose for them.
    pins: Annotated[dict[str, Any], merge_pins]
    task: str | None
    memory: Annotated[dict[str, Any], _latest]
    model_notes: Annotated[dict[str, Any], merge_notes]


class ThreadState(MemoryChannels):
    """The state of a hand-built graph: `messages`, `pins`, `task` and `memory`. Subclass it to add more."""

    messages: Annotated[list[AnyMessage], add_messages]
