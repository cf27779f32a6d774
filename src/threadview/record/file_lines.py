"""The part of the record that shows the latest lines of the files being worked on."""

import math
from collections.abc import Container, Iterator, Sequence

from threadview.record.attention import Attention
from threadview.record.choose import Item
from threadview.record.files import File, Passage, distinctive
from threadview.record.scope import Scope
from threadview.record.text import clipped, identifiers
from threadview.thread.labels import fenced

_FEWEST_LINES, _MOST_LINES = 6, 14
_LONGEST_LINE = 400
_HALF_LIFE = 30
_READ, _WRITTEN, _READ_AGAIN, _ON_TOPIC = 0.06, 0.25, 0.08, 0.15
"""What a stretch of lines is worth for each reason that there is to expect it to be needed."""


class FileLines:
    """The stretches of one file as items to choose from, and the text of those that were chosen."""

    def __init__(self, file: File, scope: Scope, attention: Attention, shown: Container[str]) -> None:
        """`shown` holds the lines that the view has anyway."""
        self._file, self._scope, self._attention = file, scope, attention
        self.heading = Item(f'{clipped(file.path, 400)}, as of #{file.seen}:\n"""\n"""', values=[file.path])
        self._places: dict[Item, tuple[int, range]] = {}
        text = "\n".join(line for passage in file.passages for line in passage.lines).lower()
        counts = {term: text.count(term) for term in attention.terms}
        self._rare_terms = {
            term: attention.terms[term] / math.sqrt(n) for term, n in counts.items() if 0 < n < 12
        }
        for number, passage in enumerate(file.passages):
            for stretch in _stretches(passage.lines):
                marks = distinctive(passage.lines[stretch.start : stretch.stop])
                if not all(mark in shown for mark in marks) or len(passage.lines) < _FEWEST_LINES:
                    self._offer(number, stretch, marks)

    @property
    def items(self) -> Sequence[Item]:
        return list(self._places)

    def positions(self, taken: Container[Item]) -> list[int]:
        return [
            self._file.passages[place[0]].position for item, place in self._places.items() if item in taken
        ]

    def write(self, taken: Container[Item]) -> str:
        chosen = {
            (number, at) for item, (number, lines) in self._places.items() if item in taken for at in lines
        }
        if not chosen:
            return ""
        passages = self._file.passages
        written, last = [], None
        for number, at in sorted(chosen, key=lambda place: (passages[place[0]].first_line or 0, place)):
            if last != (number, at - 1):
                first_line = passages[number].first_line
                written += [f"[… line {first_line + at}]"] if first_line else ["[…]"] * bool(last or at)
            written.append(_shown(passages[number].lines[at]))
            last = number, at
        title = self.heading.text.partition("\n")[0].replace(", as of", ", in part, as of")
        return f"{title}\n{fenced(chr(10).join(written))}"

    def _offer(self, number: int, stretch: range, marks: list[str]) -> None:
        passage, weights = self._file.passages[number], self._attention.weights
        text = "\n".join(map(_shown, passage.lines[stretch.start : stretch.stop]))
        values = [word for word in identifiers(text) if word in weights]
        item = Item(f"{text}\n[…]", self._worth(passage, text, marks), values, self.heading)
        self._places[item] = number, stretch
        if values:  # One line may be enough to show a name.
            best = max(values, key=weights.__getitem__)
            at = next(at for at in stretch if best in passage.lines[at])
            line = _shown(passage.lines[at])
            shows = [word for word in values if word in line]
            self._places[Item(f"{line}\n[… line 100]", 0, shows, self.heading)] = number, range(at, at + 1)

    def _worth(self, passage: Passage, text: str, marks: list[str]) -> float:
        file, scope, lower = self._file, self._scope, text.lower()
        read = scope.recency(passage.position, _HALF_LIFE) * min(1, math.sqrt(40 / passage.length))
        when = max((file.written[mark] for mark in marks if mark in file.written), default=None)
        written = 0 if when is None else scope.recency(when, _HALF_LIFE)
        again = min(sorted(file.reads[mark] for mark in marks)[len(marks) // 2] - 1, 3) if marks else 0
        on_topic = min(sum([weight for term, weight in self._rare_terms.items() if term in lower]), 2)
        worth = _READ * read + _WRITTEN * written + _READ_AGAIN * max(again, 0) + _ON_TOPIC * on_topic
        return worth * scope.recency(file.seen, _HALF_LIFE) * (1 if file.edits else 0.6)


def _shown(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}[…]"


def _stretches(lines: list[str]) -> Iterator[range]:
    """Runs of a few lines that end at a blank one where they can."""
    start = 0
    for at, line in enumerate(lines, 1):
        if (
            at - start >= _MOST_LINES
            or (at - start >= _FEWEST_LINES and not line.strip())
            or at == len(lines)
        ):
            yield range(start, at)
            start = at
