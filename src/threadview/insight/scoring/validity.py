"""Whether a provider would accept a request, judged apart from the code that repairs one."""

from collections.abc import Iterable

from threadview.thread.entry import Entry


class Validity:
    """Takes a request's messages one by one, so that a growing thread is read only once."""

    def __init__(self, *, lenient: bool) -> None:
        self._lenient = lenient
        self._opened = False
        self._broken = False
        self._waiting: list[str] = []

    def extend(self, entries: Iterable[Entry]) -> bool:
        """Add `entries`, and say whether the request would now be accepted."""
        for entry in entries:
            if entry.role == "tool" and entry.call_id in self._waiting:
                self._waiting.remove(entry.call_id)
                continue
            if self._is_refused(entry):
                self._broken = True
            if entry.calls:
                self._waiting = [call.id for call in entry.calls]
            if entry.role != "system":
                self._opened = True
        return self._opened and not self._broken and not self._waiting

    def _is_refused(self, entry: Entry) -> bool:
        """Whether a provider refuses `entry` at this point, given that it answers no waiting call."""
        if entry.role == "tool" or self._waiting:
            return True
        if entry.role == "system" or self._lenient:
            return False
        opens_without_user = not self._opened and entry.role != "user"
        return opens_without_user or _is_empty(entry)


def _is_empty(entry: Entry) -> bool:
    return (not entry.text or entry.text.isspace()) and not (entry.calls or entry.media or entry.opaque)
