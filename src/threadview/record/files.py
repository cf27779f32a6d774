"""The lines of each file as the agent last knew them: its reads, with its later changes applied."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from threadview.record.action import Action
from threadview.record.touches import Act, Touch

_DISTINCTIVE = 12
"""Characters. A shorter line, such as a closing brace, does not say where in a file it is."""
_MOST_LINES = 4_000
_QUOTED_FILE = re.compile(r"([^\s:]+):\d+:")


class Passage(NamedTuple):
    lines: list[str]
    first_line: int | None
    position: int
    """Of the message that it was seen in."""
    length: int
    """How many lines were seen at once. A short passage was looked up on purpose."""

    def part(self, start: int, stop: int) -> "Passage":
        first_line = self.first_line and self.first_line + start
        return self._replace(lines=self.lines[start:stop], first_line=first_line)


@dataclass
class File:
    path: str
    passages: list[Passage] = field(default_factory=list)
    seen: int = 0
    changed: int = -1
    """The positions of the latest message about the file, and of the latest that may have changed it."""
    edits: int = 0
    written: dict[str, int] = field(default_factory=dict)
    """The lines that the agent wrote, and when."""
    reads: Counter[str] = field(default_factory=Counter)
    """How often each line was read."""
    removed: dict[str, None] = field(default_factory=dict)
    """The lines that are known to be out of date."""

    def apply(self, touch: Touch, position: int, *, asked_for: bool) -> None:
        """`asked_for` is false for lines that only came with the answer to a change."""
        lines = touch.text.splitlines()[:_MOST_LINES]
        passage = Passage(lines, touch.first_line, position, len(lines))
        marks = distinctive(lines)
        if touch.act is Act.REPLACE:
            self._replace(touch, passage)
        elif touch.act is Act.READ_PART:
            self._add(passage)
        else:
            self.forget()
            self.passages = [passage] if lines else []
        if touch.changes:
            self.changed = position
            self.edits += bool(lines)
            self.written.update(dict.fromkeys(marks if touch.act is Act.REPLACE else (), position))
        elif asked_for:
            self.reads.update(marks)
        for mark in marks:
            self.removed.pop(mark, None)
        self.seen = position

    def forget(self) -> None:
        for passage in self.passages:
            self.removed.update(dict.fromkeys(distinctive(passage.lines)))
        self.passages = []

    def _add(self, new: Passage) -> None:
        marks = set(distinctive(new.lines))
        kept = []
        for old in self.passages:
            start, stop = _overlap(old, new, marks)
            kept += [old] if start >= stop else [old.part(0, start), old.part(stop, len(old.lines))]
        self.passages = [passage for passage in (*kept, new) if passage.lines]

    def _replace(self, touch: Touch, new: Passage) -> None:
        gone = set(distinctive(touch.old.splitlines())) - set(distinctive(new.lines))
        self.removed.update(dict.fromkeys(sorted(gone)))
        growth = touch.text.count("\n") - touch.old.count("\n")
        texts = ["\n".join(passage.lines) for passage in self.passages]
        homes = [number for number, text in enumerate(texts) if touch.old and touch.old in text]
        if not homes:
            self.passages = [part for old in self.passages for part in _without(old, gone, growth)]
            self._add(new)
            return
        home = self.passages[homes[0]].first_line
        for number, (old, text) in enumerate(zip(self.passages, texts, strict=True)):
            if number in homes:
                self.passages[number] = old._replace(lines=text.replace(touch.old, touch.text).splitlines())
            elif growth and old.first_line and (home is None or old.first_line > home):
                self.passages[number] = old._replace(first_line=home and max(old.first_line + growth, 1))


def distinctive(lines: Iterable[str]) -> list[str]:
    return [line for line in map(str.strip, lines) if len(line) >= _DISTINCTIVE]


def files_of(actions: Sequence[Action], most: int) -> list[File]:
    """The `most` files that were touched last, the latest first."""
    history: dict[str, list[tuple[Action, Touch]]] = {}
    spellings: dict[str, list[str]] = {}
    for action in actions:
        for touch in action.touches:
            for path in [_known_as(touch.path, spellings)] if touch.path else list(history):
                touches = history.pop(path, []) if touch.text else history.get(path)
                if touches is not None:
                    touches.append((action, touch))
                    history[path] = touches
    return [_replayed(history[path]) for path in list(history)[: -most - 1 : -1]]


def _known_as(path: str, spellings: dict[str, list[str]]) -> str:
    """One name for a file that is called by its full path and by a relative one."""
    path = f"/{path.removeprefix('./').lstrip('/')}"
    others = spellings.setdefault(path.rpartition("/")[2], [])
    same = next((other for other in reversed(others) if other.endswith(path) or path.endswith(other)), None)
    if path in others or same is None:
        others += [] if path in others else [path]
        return path
    return same


def _replayed(touches: list[tuple[Action, Touch]]) -> File:
    file = File(max((touch.path for _, touch in touches), key=len))
    for action, touch in touches[-60:]:
        file.apply(touch, action.position, asked_for=not action.touches[0].changes)
    return file


def _overlap(old: Passage, new: Passage, marks: set[str]) -> tuple[int, int]:
    """The range of `old` that `new` shows again."""
    if old.first_line and new.first_line:
        start = new.first_line - old.first_line
        return max(start, 0), min(start + len(new.lines), len(old.lines))
    same = [at for at, line in enumerate(old.lines) if line.strip() in marks]
    if len(same) < min(3, len(marks), len(distinctive(old.lines))) or not same:
        return 0, 0
    # A line that the file repeats may match far from the rest.
    middle = same[len(same) // 2]
    near = [at for at in same if abs(at - middle) <= len(new.lines)]
    return near[0], near[-1] + 1


def _without(passage: Passage, gone: set[str], growth: int) -> list[Passage]:
    """`passage` after a change at an unknown place, which may have taken some of its lines or moved it."""
    passage = passage._replace(first_line=None) if growth else passage
    hits = [at for at, line in enumerate(passage.lines) if line.strip() in gone]
    if not hits:
        return [passage]
    return [passage.part(0, hits[0]), passage.part(hits[-1] + 1, len(passage.lines))]


class Outdated:
    """Tells whether a line of an old result, such as a search's, quotes a file as it no longer is."""

    def __init__(self, files: Sequence[File], actions: Sequence[Action]) -> None:
        self._by_ending = {line[-_DISTINCTIVE:]: line for file in files for line in file.removed}
        self._rewritten = {
            touch.path.rpartition("/")[2]: action.position
            for action in actions
            for touch in action.touches
            if touch.act is Act.WRITE
        }

    def holds(self, line: str, position: int) -> bool:
        """`position` is where the result is stored."""
        line = line.rstrip()
        if line.endswith(self._by_ending.get(line[-_DISTINCTIVE:], "\n")):
            return True
        quoted = _QUOTED_FILE.match(line) if self._rewritten else None
        return bool(quoted and self._rewritten.get(quoted[1].rpartition("/")[2], -1) > position)
