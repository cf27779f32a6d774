"""Whether each view held what its step went on to use, and what the user had said.

Both are stand-ins for "the agent could have done this". Neither measures whether a task succeeds.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from threadview.insight.needs import Need, Needs, searchable
from threadview.thread.entry import Entry

SHORTEST_WORDS, LONGEST_WORDS = 20, 1_000
"""In characters. A shorter user message says little, and a longer one is mostly something pasted."""


class Ungrounded(NamedTuple):
    """A recorded step that used something which its view did not hold."""

    call: int
    """Counted from 1."""
    position: int
    """Where the step's message is stored."""
    missing: tuple[Need, ...]


@dataclass
class Held:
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

    def __add__(self, other: "Held") -> "Held":
        return Held(
            self.steps + other.steps,
            self.ungrounded + other.ungrounded,
            self.said + other.said,
            self.kept + other.kept,
        )


class Grounding:
    """Scores views of one thread, under any number of budgets."""

    def __init__(self, entries: Sequence[Entry], given: str = "") -> None:
        """`given` is the text that every call is sent beside the thread: instructions and tools."""
        self.needs = Needs(entries, given)
        first_said: dict[str, int] = {}
        for position, entry in enumerate(entries):
            if entry.role == "user" and SHORTEST_WORDS <= len(entry.text) <= LONGEST_WORDS:
                first_said.setdefault(entry.text.strip(), position)
        self._said, self._said_at = list(first_said), list(first_said.values())
        self._texts: dict[Entry, str] = {}

    def score(self, held: Held, call: int, position: int, view: Iterable[Entry]) -> None:
        """Add to `held` the `view` that was sent for the reply at `position`."""
        needs = self.needs.of(position)
        said = self._said[: bisect_left(self._said_at, position)]
        if not (needs or said):
            return
        text = "\n".join(map(self._text, view))
        held.steps += bool(needs)
        if missing := tuple(need for need in needs if need.text not in text):
            held.ungrounded.append(Ungrounded(call, position, missing))
        held.said += len(said)
        held.kept += sum(words in text for words in said)

    def _text(self, entry: Entry) -> str:
        if not entry.calls:
            return searchable(entry)
        if entry not in self._texts:
            self._texts[entry] = searchable(entry)
        return self._texts[entry]
