"""The lines of each file as the agent last knew them: its reads, with its later changes applied."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from threadview.record.action import Action
from threadview.record.passages import Passage, distinctive, merged, without
from threadview.record.touches import Act, Touch

_MOST_LINES, _MOST_CHARACTERS = 4_000, 1_000_000
_MOST_TOUCHES = 60
_MOST_SPELLINGS = 50


@dataclass
class File:
    path: str
    passages: list[Passage] = field(default_factory=list)
    seen: int = 0
    """The position of the latest message about the file."""
    sightings: dict[str, int] = field(default_factory=dict)
    """Where each line was last seen."""
    written: dict[str, int] = field(default_factory=dict)
    """The lines that the agent wrote, and when."""
    reads: Counter[str] = field(default_factory=Counter)
    """How often each line was read."""
    removed: dict[str, None] = field(default_factory=dict)
    """The lines that are known to be out of date."""

    def apply(self, touch: Touch, position: int, *, asked_for: bool) -> None:
        """`asked_for` is false for lines that only came with the answer to a change."""
        lines = touch.text.splitlines()[:_MOST_LINES]
        passage = Passage(lines, touch.first_line, position)
        marks = distinctive(lines)
        if touch.act is Act.REPLACE:
            self._replace(touch, passage)
        elif touch.act is Act.READ_PART:
            self._add(passage)
        else:
            self.forget()
            self.passages = [passage] if lines else []
        if touch.changes:
            self.written.update(dict.fromkeys(marks if touch.act is Act.REPLACE else (), position))
        elif asked_for:
            self.reads.update(marks)
        for mark in marks:
            self.removed.pop(mark, None)
        self.sightings.update(dict.fromkeys(marks, position))
        self.seen = position

    def forget(self) -> None:
        for passage in self.passages:
            self.removed.update(dict.fromkeys(distinctive(passage.lines)))
        self.passages = []

    def _add(self, new: Passage) -> None:
        apart = []
        for old in self.passages:
            if both := merged(old, new):
                new = both
            else:
                apart.append(old)
        self.passages = [*apart, new] if new.lines else apart

    def _replace(self, touch: Touch, new: Passage) -> None:
        gone = set(distinctive(touch.old.splitlines())) - set(distinctive(new.lines))
        self.removed.update(dict.fromkeys(sorted(gone)))
        growth = touch.text.count("\n") - touch.old.count("\n")
        texts = ["\n".join(passage.lines) for passage in self.passages]
        homes = [number for number, text in enumerate(texts) if touch.old and touch.old in text]
        if not homes:
            self._replace_unseen(new, gone or set(map(str.strip, touch.old.splitlines())) - {""}, growth)
            return
        home = self.passages[homes[0]].first_line
        for number, (old, text) in enumerate(zip(self.passages, texts, strict=True)):
            if number in homes:
                self.passages[number] = old._replace(lines=_replaced(text, touch))
            elif growth and old.first_line and (home is None or old.first_line > home):
                self.passages[number] = old._replace(first_line=home and max(old.first_line + growth, 1))

    def _replace_unseen(self, new: Passage, gone: set[str], growth: int) -> None:
        """A change at an unknown place may have taken lines from any passage, or moved it."""
        self.passages = [part for old in self.passages for part in without(old, gone)]
        if growth:
            self.passages = [old._replace(first_line=None) for old in self.passages]
        self._add(new)


def _replaced(text: str, touch: Touch) -> list[str]:
    """The lines of `text` after a replacement, as far as they are kept."""
    most = max(_MOST_CHARACTERS // max(len(touch.text), 1), 1)
    if text.count(touch.old) > most:
        return touch.text.splitlines()[:_MOST_LINES]
    return text.replace(touch.old, touch.text)[:_MOST_CHARACTERS].splitlines()[:_MOST_LINES]


History = tuple[tuple[Action, Touch], ...]


def files_of(actions: Sequence[Action], most: int, known: dict[History, File]) -> list[File]:
    """The `most` files that were touched last, the latest first.

    `known` has the last record's files, most of which nothing has touched since. It is left with these.
    """
    history: dict[str, list[tuple[Action, Touch]]] = {}
    spellings: dict[str, list[str]] = {}
    for action in actions:
        for touch in action.touches:
            for path in [_known_as(touch.path, spellings)] if touch.path else list(history)[-most:]:
                # Only a sight of its lines makes a file known, or moves it to the end.
                touches = history.pop(path, []) if touch.text else history.get(path)
                if touches is not None:
                    touches.append((action, touch))
                    history[path] = touches
    latest = [tuple(history[path]) for path in list(history)[: -most - 1 : -1]]
    files = [known.get(touches) or _replayed(touches) for touches in latest]
    known.clear()
    known.update(zip(latest, files, strict=True))
    return files


def _known_as(path: str, spellings: dict[str, list[str]]) -> str:
    """One name for a file that is called by its full path and by a relative one."""
    path = f"/{path.removeprefix('./').lstrip('/')}"
    others = spellings.setdefault(path.rpartition("/")[2], [])
    if path in others:
        return path
    for other in reversed(others[-_MOST_SPELLINGS:]):
        if other.endswith(path) or path.endswith(other):
            return other
    others.append(path)
    return path


def _replayed(touches: History) -> File:
    file = File(max((touch.path for _, touch in touches), key=len))
    for action, touch in touches[-_MOST_TOUCHES:]:
        file.apply(touch, action.position, asked_for=not action.touches[0].changes)
    return file
