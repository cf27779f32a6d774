"""The part of the record that shows the latest lines of the files being worked on."""

import math
from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

from threadview.record.choose import Item
from threadview.record.files import File
from threadview.record.passages import Passage, distinctive
from threadview.record.scope import Scope
from threadview.record.text import clipped
from threadview.thread.labels import fenced

_FEWEST_LINES, _MOST_LINES = 16, 32
_LONGEST_LINE = 400
_COMMON = 12
"""A term that a file has this often singles out none of its lines."""

# What lines are worth, and how that is multiplied. Rounded from a logistic fit to recorded coding sessions.
_BASE = 1.2
_THIS_TURN = 2
_OWN_WORK = 2.5
_JUST_WRITTEN, _WRITTEN_HALF_LIFE = 2.5, 40
_ON_TOPIC = 0.8
_REQUESTED, _SPOKEN_OF, _REWORKED = 2, 2, 1.5
_MOST_READS = 4
"""Lines that had to be read again are worth that many times as much."""


class Surroundings(NamedTuple):
    """What the lines of any file are judged against."""

    scope: Scope
    question: int
    terms: Mapping[str, float]
    shown: Container[str]
    """The lines that the view has anyway."""
    request: str
    remarks: str
    """What the assistant has said of late."""


class FileLines:
    """The stretches of one file as items to choose from, and the text of those that were chosen."""

    def __init__(self, file: File, rank: int, surroundings: Surroundings) -> None:
        """`rank` is how many other files have been touched since."""
        self._file, self._surroundings = file, surroundings
        self._title = f"{clipped(file.path, 400)}, in part, as of #{file.seen}:"
        self._places: dict[Item, tuple[int, range]] = {}
        text = "\n".join(line for passage in file.passages for line in passage.lines).lower()
        counts = ((term, weight, text.count(term)) for term, weight in surroundings.terms.items())
        self._rare_terms = [(term, weight / math.sqrt(n)) for term, weight, n in counts if 0 < n < _COMMON]
        # Files that were opened in a row are mostly changed in a row, so the first of them has not aged.
        age = (8 + surroundings.scope.stop - file.seen) / (1 + rank) ** 0.7
        self._worth = _BASE / age / (10 + text.count("\n")) ** 0.3 * _in_focus(file, surroundings)
        heading = Item(f'{self._title}\n"""\n"""', values=[file.path])
        for number, passage in enumerate(file.passages):
            for stretch in _stretches(passage.lines):
                if item := self._item(passage, stretch, heading):
                    self._places[item] = number, stretch

    @property
    def items(self) -> list[Item]:
        return list(self._places)

    def positions(self, taken: Container[Item]) -> list[int]:
        passages = self._file.passages
        chosen = (place for item, place in self._places.items() if item in taken)
        return [self._last_seen(passages[number], stretch) for number, stretch in chosen]

    def write(self, taken: Container[Item]) -> str:
        passages = self._file.passages
        chosen = [place for item, place in self._places.items() if item in taken]
        chosen.sort(key=lambda place: (passages[place[0]].first_line or 0, place[0], place[1].start))
        lines, end = [], None
        for number, stretch in chosen:
            passage = passages[number]
            if end != (number, stretch.start):
                lines.append(
                    f"[… line {passage.first_line + stretch.start}]" if passage.first_line else "[…]"
                )
            lines += map(_shown, passage.lines[stretch.start : stretch.stop])
            end = number, stretch.stop
        text = "\n".join(lines)
        return text and f"{self._title}\n{fenced(text)}"

    def _item(self, passage: Passage, stretch: range, heading: Item) -> Item | None:
        lines = passage.lines[stretch.start : stretch.stop]
        marks = distinctive(lines)
        if marks and all(mark in self._surroundings.shown for mark in marks):
            return None
        is_all_there_is = len(self._file.passages) == 1 and len(lines) == len(passage.lines)
        if not marks and not (is_all_there_is and self._surroundings.scope.has_left(passage.position)):
            return None
        text = "\n".join(map(_shown, lines))
        factor = self._factor(self._last_seen(passage, stretch), text, marks or lines)
        return Item(f"{text}\n[…]", self._worth * factor, (), heading)

    def _last_seen(self, passage: Passage, stretch: range) -> int:
        marks = distinctive(passage.lines[stretch.start : stretch.stop])
        return max((self._file.sightings.get(mark, 0) for mark in marks), default=0) or passage.position

    def _factor(self, seen: int, text: str, marks: list[str]) -> float:
        file, scope, lower = self._file, self._surroundings.scope, text.lower()
        factor = math.sqrt(len(marks))
        if seen > self._surroundings.question:
            factor *= _THIS_TURN
        reads = file.reads[marks[len(marks) // 2]]
        factor *= min(reads, _MOST_READS) if reads else _OWN_WORK
        if written := [file.written[mark] for mark in marks if mark in file.written]:
            factor *= _JUST_WRITTEN ** scope.recency(max(written), _WRITTEN_HALF_LIFE)
        on_topic = sum([weight for term, weight in self._rare_terms if term in lower])
        return factor * math.exp(_ON_TOPIC * min(on_topic, 2))


def _in_focus(file: File, surroundings: Surroundings) -> float:
    """How many times likelier a file is to be changed because it has been named, or changed often."""
    name = file.path.rpartition("/")[2]
    stem = name.partition(".")[0] or name
    factor = _REQUESTED if name in surroundings.request else 1.0
    if stem in surroundings.remarks:
        factor *= _SPOKEN_OF
    if len(set(file.written.values())) > 2:
        factor *= _REWORKED
    return factor


def _shown(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}[…]"


def _stretches(lines: list[str]) -> Iterator[range]:
    """Runs of a few lines that end at a blank one where they can."""
    start = 0
    for at, line in enumerate(lines, 1):
        length = at - start
        if length >= _MOST_LINES or (length >= _FEWEST_LINES and not line.strip()) or at == len(lines):
            yield range(start, at)
            start = at
