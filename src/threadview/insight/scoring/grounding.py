"""Whether each view held what its step went on to use, and what the user had said.

Both are stand-ins for "the agent could have done this". Neither measures whether a task succeeds.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from threadview.formats.objects import JsonObject
from threadview.insight.scoring.copied_values import CopiedValue, CopiedValues, searchable
from threadview.insight.scoring.users_words import UsersWords
from threadview.thread.entry import Entry


class Ungrounded(NamedTuple):
    """A recorded step that used something which its view did not hold."""

    call: int
    """Counted from 1."""
    position: int
    """Where the step's message is stored."""
    missing: tuple[CopiedValue, ...]

    def to_dict(self) -> JsonObject:
        return {
            "call": self.call,
            "message": self.position,
            "missing": [value._asdict() for value in self.missing],
        }


@dataclass
class Coverage:
    """What the views of the scored calls held. Add them up with `+`."""

    steps: int = 0
    """The steps that copied something."""
    ungrounded: list[Ungrounded] = field(default_factory=list)
    said: int = 0
    """The user's distinct earlier messages, counted again for each call."""
    kept: int = 0
    """Those of `said` that were in the view word for word."""

    @property
    def grounded(self) -> float | None:
        """The share of steps that lacked nothing, if any step copied something."""
        return 1 - len(self.ungrounded) / self.steps if self.steps else None

    @property
    def users_words(self) -> float | None:
        return self.kept / self.said if self.said else None

    def __add__(self, other: "Coverage") -> "Coverage":
        return Coverage(
            self.steps + other.steps,
            self.ungrounded + other.ungrounded,
            self.said + other.said,
            self.kept + other.kept,
        )


class Grounding:
    """Scores views of one thread, under any number of budgets."""

    def __init__(self, entries: Sequence[Entry], given: str = "") -> None:
        """`given` is the text that every call is sent beside the thread: instructions and tools."""
        self._copied = CopiedValues(entries, given)
        self._words = UsersWords(entries)
        self._texts: dict[Entry, str] = {}
        """The text of each message with calls, so that their arguments are parsed once."""

    def score(self, coverage: Coverage, call: int, position: int, view: Iterable[Entry]) -> None:
        """Add to `coverage` the `view` that was sent for the reply at `position`."""
        copied, texts = self._copied.of(position), list(map(self._text, view))
        coverage.steps += bool(copied)
        missing = tuple(value for value in copied if not any(value.text in text for text in reversed(texts)))
        if missing:
            coverage.ungrounded.append(Ungrounded(call, position, missing))
        coverage.said += self._words.said(position)
        coverage.kept += self._words.kept(position, texts)

    def _text(self, entry: Entry) -> str:
        if not entry.calls:
            return searchable(entry)
        if entry not in self._texts:
            self._texts[entry] = searchable(entry)
        return self._texts[entry]
