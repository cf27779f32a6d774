"""What a summary holds, and how it reads in a view."""

import re
from typing import Any, NamedTuple

from threadview.thread.labels import label
from threadview.thread.thread import Thread

PREAMBLE = "Background from earlier messages, not a new request."
PREFERENCES = "User's preferences (latest wins):"
TASKS = "Pending tasks:"
DETAILS = "Details the user gave:"
PASTED = "Details in text that the user pasted:"
QUOTED = "User said:"

LAST_ROUND = 3
"""Text that has been through the summariser this many times is not condensed again."""


class Section(NamedTuple):
    """The prose for the messages between the section before and `stop`."""

    stop: int
    mark: str
    """The thread's fingerprint up to `stop`, which tells when one of those messages has changed."""
    round: int
    """How many times its oldest text has been through the summariser."""
    lines: list[str]


class ListItem(NamedTuple):
    """A preference or a task. Its wording never changes."""

    text: str
    since: int
    """It comes from the messages before this position."""
    until: int = 0
    """Where it was replaced or finished. It comes back if the thread is forked before there."""
    guessed: bool = False
    """Whether it was found by its wording, and not by the summariser."""
    speaker: str = ""
    """Whose it is, where users have names."""

    @property
    def line(self) -> str:
        return f"{self.speaker}: {self.text}" if self.speaker else self.text


class Detail(NamedTuple):
    """An identifier, a path, a date or a figure from a user's message."""

    value: str
    phrase: str
    """The value with the words round it, while there is room for them."""
    since: int
    rank: int
    """One of the ranks in `details.py`. It is stored, so it is a plain number."""
    pasted: bool = False
    """Whether it is from text that the user quoted or pasted."""


class Summary(NamedTuple):
    sections: tuple[Section, ...] = ()
    preferences: tuple[ListItem, ...] = ()
    tasks: tuple[ListItem, ...] = ()
    details: tuple[Detail, ...] = ()

    @property
    def stop(self) -> int:
        """How many messages, from the first, it covers."""
        return self.sections[-1].stop if self.sections else 0

    def unmentioned_details(self) -> list[Detail]:
        """The details that appear nowhere else in the summary."""
        lines = [line for section in self.sections for line in section.lines]
        said = "\n".join(lines + current(self.preferences) + current(self.tasks))
        return [detail for detail in self.details if not _mentions(said, detail.value)]

    def render(self) -> str:
        lines = [f"- {_paragraph(section.lines)}" for section in self.sections if section.lines]
        lines += _list_lines(PREFERENCES, self.preferences) + _list_lines(TASKS, self.tasks)
        details = self.unmentioned_details()
        lines += _detail_lines(DETAILS, [detail for detail in details if not detail.pasted])
        lines += _detail_lines(PASTED, [detail for detail in details if detail.pasted])
        return label("earlier_summary", "\n".join([PREAMBLE, *lines])) if lines else ""

    def still_true_of(self, thread: Thread) -> "Summary":
        """Without whatever came from, or after, a message that has since changed."""
        sections = tuple(each for each in self.sections if mark_at(thread, each.stop) == each.mark)
        if len(sections) == len(self.sections):
            return self
        stop = sections[-1].stop if sections else 0

        def rewound(items: tuple[ListItem, ...]) -> tuple[ListItem, ...]:
            return tuple(
                item._replace(until=0) if item.until > stop else item for item in items if item.since <= stop
            )

        details = tuple(detail for detail in self.details if detail.since <= stop)
        return Summary(sections, rewound(self.preferences), rewound(self.tasks), details)

    def dump(self) -> list[Any]:
        return [[list(row) for row in field] for field in self]

    @classmethod
    def load(cls, data: list[Any]) -> "Summary":
        kinds: tuple[Any, ...] = (Section, ListItem, ListItem, Detail)
        return cls(*(tuple(kind(*row) for row in rows) for kind, rows in zip(kinds, data, strict=True)))


def current(items: tuple[ListItem, ...]) -> list[str]:
    """The lines of the items that have not been replaced or finished."""
    return [item.line for item in items if not item.until]


def mark_at(thread: Thread, length: int) -> str | None:
    return f"{thread.mark(length):x}" if length <= len(thread.entries) else None


def _list_lines(heading: str, items: tuple[ListItem, ...]) -> list[str]:
    lines = [f"- {line}" for line in current(items)]
    return [heading, *lines] if lines else []


def _detail_lines(heading: str, details: list[Detail]) -> list[str]:
    phrases = dict.fromkeys(detail.phrase for detail in details)
    return [f"{heading} {' | '.join(phrases)}"] if phrases else []


def _mentions(text: str, value: str) -> bool:
    """Whether `value` is in `text` as a whole: `412` is not in `4120` or `4.412`."""
    return value in text and bool(
        re.search(rf"(?<!\w)(?<!\d[.,]){re.escape(value)}(?!\w|[-.,/]\w)", text, re.ASCII)
    )


def _paragraph(lines: list[str]) -> str:
    """`lines` as one, with a semicolon after any but the last that has no punctuation of its own."""
    *earlier, last = lines
    return " ".join([*(f"{line};" if line[-1].isalnum() else line for line in earlier), last])
