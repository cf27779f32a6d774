"""Whether the provider's prompt cache has expired since the last call, so that a compaction costs nothing."""

from datetime import UTC, datetime

from threadview.view.inputs import Inputs


def cache_has_expired(inputs: Inputs) -> bool:
    return _seconds_since_last_call(inputs) > max(inputs.meter.cache_seconds, inputs.cache_seconds)


def _seconds_since_last_call(inputs: Inputs) -> float:
    """By the messages' timestamps where they have them, and otherwise by the clock."""
    entries, state = inputs.thread.entries, inputs.state
    if state.sent is None:
        return 0
    if 0 < state.sent.stored < len(entries) and (now := _time(entries[-1].timestamp)) is not None:
        # The last call came after the last message that it saw, and before its reply.
        for entry in entries[state.sent.stored - 1 : state.sent.stored + 1]:
            if entry is not entries[-1] and (then := _time(entry.timestamp)) is not None:
                return now - then
    return inputs.now - state.time if state.time else 0


def _time(timestamp: str) -> float | None:
    """An ISO 8601 time, or seconds or milliseconds since 1970. A bare date says too little."""
    if len(timestamp) < 10:
        return None
    try:
        if timestamp.replace(".", "", 1).isdigit():
            return float(timestamp) / (1_000 if float(timestamp) > 1e11 else 1)
        moment = datetime.fromisoformat(timestamp)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if len(timestamp) > 10 else None
