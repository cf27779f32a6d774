"""A file as a reader is given it, and a conversation as the reader hands it back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from threadview.errors import InvalidInput
from threadview.insight.conversation import Conversation
from threadview.insight.files.json_text import BrokenLine, JsonValue, read_json_text, scan


class NoMessages(InvalidInput):
    """The file holds only a program's bookkeeping."""


class Relation(StrEnum):
    """How a thread is related to the conversation that it is saved with."""

    MAIN = "conversation"
    BRANCH = "other branch"
    SUB_AGENT = "sub-agent"
    VERSION = "version"


@dataclass(frozen=True)
class SavedThread:
    """A conversation in a file. An export has thousands, so none is read until it is chosen."""

    read: Callable[[], Conversation]
    name: str = ""
    id: str = ""
    kind: Relation = Relation.MAIN
    beside: Sequence["SavedThread"] = ()
    """Its other branches and its sub-agents."""
    has_own_file: bool = False

    @property
    def names(self) -> list[str]:
        return [name for name in (self.name, self.id) if name]


class JsonRecord(NamedTuple):
    """A line of JSON Lines, an item of a JSON list, or the one object that a file holds."""

    place: str
    data: Any


def records_in(values: Iterable[JsonValue]) -> Iterator[JsonRecord]:
    for line, data in values:
        if isinstance(data, list):
            yield from (JsonRecord(f"item {number}", item) for number, item in enumerate(data, 1))
        else:
            yield JsonRecord(f"line {line}", data)


@dataclass(frozen=True)
class SourceFile:
    name: str
    """What errors call it."""
    path: Path | None
    """None for standard input."""
    program: str
    records: Sequence[JsonRecord]
    broken_lines: Sequence[int]

    @classmethod
    def of(
        cls, scanned: Sequence[JsonValue | BrokenLine], name: str, path: Path | None, program: str
    ) -> "SourceFile":
        records = list(records_in(value for value in scanned if isinstance(value, JsonValue)))
        broken = [value.line for value in scanned if isinstance(value, BrokenLine)]
        return cls(name, path, program, records, broken)

    def other(self, path: Path) -> "SourceFile":
        """Another file of the same program, to which this one refers."""
        return self.of(list(scan(read_json_text(path, str(path)), str(path))), str(path), path, self.program)

    def find(self, read: Callable[["SourceFile"], list[SavedThread]]) -> list[SavedThread]:
        """Run a reader, so that whatever it trips over, now or later, is a clear error."""
        with self.at(None):
            return list(map(self._checked, read(self)))

    @contextmanager
    def at(self, record: JsonRecord | None) -> Iterator[None]:
        """Blame `record` for a failure. Readers can then take the shape that they know for granted."""
        try:
            yield
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            if isinstance(error, InvalidInput) and str(error).startswith(self.name):
                raise
            cause = str(error).rstrip(".") if isinstance(error, InvalidInput) else "a field has another type"
            cause = f"it lacks the field {error}" if isinstance(error, KeyError) else cause
            place = f"{self.name}, {record.place}" if record and len(self.records) > 1 else self.name
            raise InvalidInput(
                f"{place} is not as {self.program} is known to write it: {cause}. Correct or remove that "
                "part, or upgrade threadview."
            ) from None

    def _checked(self, saved: SavedThread) -> SavedThread:
        beside = list(map(self._checked, saved.beside))
        return replace(saved, read=partial(self._read, saved), beside=beside)

    def _read(self, saved: SavedThread) -> Conversation:
        with self.at(None):
            conversation = saved.read()
            if not conversation.entries:
                raise NoMessages(f"{self.name} is from {self.program}, but has no messages. Name another.")
        if self.broken_lines and not saved.has_own_file:
            lines = ", ".join(f"line {line}" for line in self.broken_lines)
            conversation.remarks = [f"Skipped as cut short or damaged: {lines}.", *conversation.remarks]
        return conversation
