"""Whether the provider's prompt cache has expired since the last call, so that a compaction costs nothing."""

from threadview.thread.timestamps import unix_seconds
from threadview.view.inputs import Inputs


def cache_has_expired(inputs: Inputs) -> bool:
    return _seconds_since_last_call(inputs) > max(inputs.meter.cache_seconds, inputs.cache_seconds)


def _seconds_since_last_call(inputs: Inputs) -> float:
    """By the messages' timestamps where they have them, and otherwise by the clock."""
    entries, state = inputs.thread.entries, inputs.state
    if state.sent is None:
        return 0
    if 0 < state.sent.stored < len(entries) and (now := unix_seconds(entries[-1].timestamp)) is not None:
        # The last call came after the last message that it saw, and before its reply.
        for entry in entries[state.sent.stored - 1 : state.sent.stored + 1]:
            if entry is not entries[-1] and (then := unix_seconds(entry.timestamp)) is not None:
                return now - then
    return inputs.now - state.time if state.time else 0
