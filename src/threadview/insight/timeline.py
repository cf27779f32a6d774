"""What each call was sent, kept as changes from the call before, so that its size follows the thread's."""

from collections.abc import Iterator
from typing import Any

from threadview.insight.calls import Call
from threadview.insight.explain import kind_of
from threadview.insight.search import readable

Row = tuple[str, int, int, str, str]
"""One of three, each with the position that it is shown at:

- `("fate", start, stop, fate, reason)`: a run of stored messages;
- `("as", position, 0, "", text)`: a stored message that was sent changed;
- `("added", before, order, kind, text)`: a message that threadview added.
"""


class Timeline:
    def __init__(self) -> None:
        self._numbers: dict[Row, int] = {}
        self._shown: set[int] = set()
        self.changes: list[list[int]] = []
        """For each call, the rows that came or went."""

    def add(self, call: Call) -> None:
        shown = {self._numbers.setdefault(row, len(self._numbers)) for row in _rows(call)}
        self.changes.append(sorted(shown ^ self._shown))
        self._shown = shown

    def rows(self, texts: dict[str, int]) -> list[list[Any]]:
        """Every row, with its text as a number in `texts`, which is added to."""
        return [[*row[:4], texts.setdefault(row[4], len(texts))] for row in self._numbers]


def _rows(call: Call) -> Iterator[Row]:
    for span in call.report.fates:
        yield "fate", *span
    before, order = call.report.stored, 0
    for piece in reversed(call.pieces):
        if piece.position is None:
            kind, order = kind_of(piece), order - 1
            yield "added", {"system": -2, "summary": -1}.get(kind, before), order, kind, piece.entry.text
        else:
            before, order = piece.position, 0
            if piece.fate != "sent":
                yield "as", piece.position, 0, "", readable(piece.entry)
