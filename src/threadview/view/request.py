"""What a call passes beside its thread."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from threadview.thread.pins import Pins


class Additions(TypedDict, total=False):
    """What a call adds to a thread or to a request body."""

    pins: Pins | None
    task: str | None
    notes: Mapping[str, str] | None
    """Notes that the model wrote for itself. Unlike pins, they are sent in the user's role."""
    model: Any
    """The model being called. The `Memory`'s own `model`, if it has one, comes first."""
    thread: str | None
    """A name for the thread, for reports and the monitor."""
    caller: str | None
    """Whose thread it is. Callers share nothing that is cached, even for threads that read the same."""
    compact: bool
    """Whether to compact now, although the view would fit."""
    cache_seconds: float
    """How long the provider keeps this call's prompt cache, where that is longer than its default."""


class Request(Additions, total=False):
    """What a call sends beside the thread."""

    system: Any
    """The instructions: a string or a system message."""
    tools: Sequence[Any] | None
    response_format: Any
    tool_choice: Any
    thinking: Any
    """Whether Claude's thinking is on, which adds a little to the bill."""
    lead: Sequence[Any]
    """Messages for this call only, such as examples, sent between the instructions and the thread."""
    tail: Sequence[Any]
    """Messages for this call only, sent unchanged after the thread."""


def check_names(method: str, given: Mapping[str, Any], allowed: type) -> None:
    if unknown := given.keys() - allowed.__annotations__.keys():
        raise TypeError(
            f"Memory.{method}() takes no `{min(unknown)}`. It takes {', '.join(allowed.__annotations__)}."
        )
