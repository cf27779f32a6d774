"""The call behind a tool result. "-3 C, snow" means nothing without the city that was asked about."""

from collections.abc import Sequence

from threadview.thread.entry import Call, Entry

SHOWN_ARGUMENTS = 200
"""Characters of a call's arguments that are searched, and quoted with its result."""
_MOST_PARALLEL = 200


def call_of(entries: Sequence[Entry], position: int) -> Call | None:
    """The call that `entries[position]` answers, if it is a result. By position, because agents reuse ids."""
    result = entries[position]
    if result.role == "tool":
        earlier = 0  # Some providers give all parallel calls one id, or none.
        for at in range(position - 1, max(position - _MOST_PARALLEL, 0) - 1, -1):
            if entries[at].role != "tool":
                calls = [call for call in entries[at].calls if call.id == result.call_id]
                return calls[earlier] if earlier < len(calls) else None
            earlier += entries[at].call_id == result.call_id
    return None
