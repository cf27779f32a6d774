"""The summary's part of a thread's state."""

from typing import Any, NamedTuple

from threadview.summary.retry import SummaryRetry
from threadview.summary.summary import Summary, mark_at
from threadview.thread.entry import digest, to_json
from threadview.thread.thread import Thread


class SavedSummary(NamedTuple):
    summary: Summary = Summary()
    text: str | None = None
    """As it was sent, or `None` if that is not known."""
    reach: int = 0
    """`text` was made from the messages before this position."""
    squeezed: bool = False
    """Whether `text` was cut short to make room for a long question."""
    retry: SummaryRetry | None = None
    pending: bool = False
    """Whether a fold was left in the process's memory for a later view."""
    wandering: bool = False
    """Whether a later view ever failed to find such a fold, as when calls go to different processes."""

    @classmethod
    def load(cls, data: Any, thread: Thread) -> "SavedSummary":
        """The parts of `data` that still hold for `thread`."""
        try:
            *fields, check = data
            if check != _checksum(fields):
                return cls()
            dumped, text, reach, mark, squeezed, retry, pending, wandering = fields
            summary = Summary.load(dumped).still_true_of(thread)
        except (TypeError, ValueError):
            return cls()
        if mark_at(thread, reach) != mark:
            return cls(summary, wandering=wandering)
        text = summary.render() if text is None else text
        return cls(summary, text, reach, squeezed, retry and SummaryRetry(*retry), pending, wandering)

    def dump(self, thread: Thread) -> list[Any]:
        """As JSON, ending in a checksum. The text is left out where the summary renders as it."""
        text = None if self.text == self.summary.render() else self.text or ""
        retry = self.retry and list(self.retry)
        mark = mark_at(thread, self.reach)
        fields = [
            self.summary.dump(),
            text,
            self.reach,
            mark,
            self.squeezed,
            retry,
            self.pending,
            self.wandering,
        ]
        return [*fields, _checksum(fields)]


def _checksum(fields: list[Any]) -> str:
    return f"{digest(to_json(fields)):x}"
