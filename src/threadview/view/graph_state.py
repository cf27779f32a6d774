"""Where a view's state is kept among a graph's channels, whose names an application may use as well."""

from collections.abc import Mapping
from typing import Any

STATE_KEY = "threadview_memory"
OLD_STATE_KEY = "memory"
"""Where threads that 0.1.0 stored have it. Anything else there is the application's own."""
REQUEST_KEY = "threadview_request"
"""In a proxy's recording: the id of a checkpoint, in the namespace of the same name, whose channels hold the
call's model, instructions and tools. Many calls share it."""
PASSED_OVER = "passed_over"
"""In a state: the keys, such as `task`, that were the application's own, and so were not sent."""
PREPENDED = "prepended"
"""In a state: how many messages other middleware put before the thread, less those that it took from the
front. That shifts all their numbers."""


def is_state(value: object) -> bool:
    return isinstance(value, Mapping) and value.keys() >= {"version", "check", "last"}


def state_in(channels: Mapping[str, Any]) -> dict[str, Any]:
    """The state that the last call left in `channels`. Empty if there is none."""
    return next(filter(is_state, (channels.get(STATE_KEY), channels.get(OLD_STATE_KEY))), None) or {}
