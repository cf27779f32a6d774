"""The summary's part of a thread's state."""

from typing import Any, NamedTuple

from threadview.summary.folding import SummaryRetry
from threadview.summary.summary import Summary, mark_at
from threadview.thread.entry import digest, to_json
from threadview.thread.thread import Thread


class Saved(NamedTuple):
    summary: Summary = Summary()
    text: str | None = None
    """As it was sent, or `None` if that is not known."""
    reach: int = 0
    """`text` was made from the messages before this position."""
    squeezed: bool = False
    """Whether `text` was cut short to make room for a long question."""
    setback: SummaryRetry | None = None
    pending: bool = False
    """Whether a fold was left in the process's memory for a later view."""
    wandering: bool = False
    """Whether such a fold has ever been missing."""

    @classmethod
    def load(cls, data: Any, thread: Thread) -> "Saved":
        """The parts of `data` that still hold for `thread`."""
        try:
            *fields, check = data
            if check != _check(fields):
                return cls()
            dumped, text, reach, mark, squeezed, setback, pending, wandering = fields
            summary = Summary.load(dumped).still_true_of(thread)
        except (TypeError, ValueError):
            return cls()
        if mark_at(thread, reach) != mark:
            return cls(summary, wandering=wandering)
        text = summary.render() if text is None else text
        return cls(summary, text, reach, squeezed, setback and SummaryRetry(*setback), pending, wandering)

    def dump(self, thread: Thread) -> list[Any]:
        text = None if self.text == self.summary.render() else self.text or ""
        setback = self.setback and list(self.setback)
        mark = mark_at(thread, self.reach)
        fields = [
            self.summary.dump(),
            text,
            self.reach,
            mark,
            self.squeezed,
            setback,
            self.pending,
            self.wandering,
        ]
        return [*fields, _check(fields)]


def _check(fields: list[Any]) -> str:
    return f"{digest(to_json(fields)):x}"
