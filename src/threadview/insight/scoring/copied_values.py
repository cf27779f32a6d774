"""What a recorded step copied from earlier in its thread, and so what its view had to hold."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import accumulate
from typing import NamedTuple

from threadview.thread.entry import Call, Entry

LONGEST_ARGUMENT = 300
"""A longer argument is prose or code that the model wrote, and is not searched for identifiers."""
SHORTEST_IDENTIFIER = 5
SHORTEST_LINE = 12

_COMMON_KNOWLEDGE = "/dev/null"
_WORD = re.compile(r"[\w/~.@-]+", re.ASCII)
_NOT_PLAIN = re.compile(r"[\d_/@]|\w\.\w")
_ROUND_NUMBER = re.compile(r"\d+000")
_PATH = re.compile(r"/|\w\.[a-z]{1,4}$")
_REPLACED_TEXT = re.compile(r"old|original", re.IGNORECASE)
_HUNK = re.compile(r"^@@|^\*\*\* Update File: ", re.MULTILINE)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Update|Delete) File: (.+)", re.MULTILINE)
_REMOVED_LINE = re.compile(r"^-(?!--)(.+)", re.MULTILINE)


class ValueKind(StrEnum):
    PATH = "path"
    ID = "id"
    EDIT_LINE = "edit line"


class CopiedValue(NamedTuple):
    """One thing that a step copied."""

    kind: ValueKind
    text: str
    tool: str
    """The tool that it was passed to."""
    source: int
    """The position of the latest earlier message that holds it."""


class CopiedValues:
    """What each step of one thread copied. It does not depend on a budget, so it is worked out once."""

    def __init__(self, entries: Sequence[Entry], given: str = "") -> None:
        """`given` is the text that every call is sent beside the thread: instructions and tools."""
        texts = list(map(searchable, entries))
        self._entries = entries
        self._given = "\n".join(
            [_COMMON_KNOWLEDGE, given, *(entry.text for entry in entries if entry.role == "system")]
        )
        self._text = "\n".join(texts)
        self._starts = list(accumulate((len(text) + 1 for text in texts), initial=0))
        self._known: dict[int, tuple[CopiedValue, ...]] = {}

    def of(self, position: int) -> tuple[CopiedValue, ...]:
        """What the reply at `position` copied. Past the end of the thread there is no reply."""
        if position >= len(self._entries):
            return ()
        if position not in self._known:
            self._known[position] = tuple(self._copied(position))
        return self._known[position]

    def _copied(self, position: int) -> Iterator[CopiedValue]:
        seen = set()
        for call in self._entries[position].calls:
            for kind, text in _used(call):
                if text in seen or text in self._given:
                    continue
                seen.add(text)
                found = self._text.rfind(text, 0, self._starts[position])
                if found >= 0:
                    yield CopiedValue(kind, text, call.name, bisect_right(self._starts, found) - 1)


def searchable(entry: Entry) -> str:
    """The text of a message and of its calls' arguments, without JSON's escapes."""
    if not (entry.calls or entry.opaque):
        return entry.text
    arguments = [text for call in entry.calls for _, text in _arguments(call)]
    return "\n".join([entry.text, *arguments, entry.opaque])


def _used(call: Call) -> Iterator[tuple[ValueKind, str]]:
    """The values in a call that it may have copied."""
    for name, text in _arguments(call):
        if _REPLACED_TEXT.match(name):
            yield from _lines(text.splitlines())
        elif _HUNK.search(text):
            yield from ((ValueKind.PATH, path.strip()) for path in _PATCHED_FILE.findall(text))
            yield from _lines(_REMOVED_LINE.findall(text))
        elif len(text) <= LONGEST_ARGUMENT:
            yield from _identifiers(text)


def _lines(lines: list[str]) -> Iterator[tuple[ValueKind, str]]:
    for line in map(str.strip, lines):
        if len(line) >= SHORTEST_LINE:
            yield ValueKind.EDIT_LINE, line


def _identifiers(text: str) -> Iterator[tuple[ValueKind, str]]:
    """Words that could not be guessed: those with a digit, an underscore, a slash, an @ or a dot."""
    for match in _WORD.findall(text):
        word = match.strip(".-")
        if len(word) >= SHORTEST_IDENTIFIER and _NOT_PLAIN.search(word) and not _ROUND_NUMBER.fullmatch(word):
            yield ValueKind.PATH if _PATH.search(word) else ValueKind.ID, word


def _arguments(call: Call) -> list[tuple[str, str]]:
    """Each plain value among a call's arguments, however deep, with the name nearest to it."""
    try:
        return list(_leaves("", json.loads(call.arguments)))
    except (ValueError, RecursionError):
        return [("", call.arguments)]


def _leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(key, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(name, inner)
    else:
        yield name, str(value)
