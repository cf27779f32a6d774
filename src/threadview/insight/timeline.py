"""What each call was sent, kept as changes from the call before, so that its size follows the thread's."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from threadview.insight.pieces import hidden_changes, kind_of, with_notes_apart
from threadview.insight.search import readable
from threadview.insight.viewed_call import Unstored, ViewedCall
from threadview.recall.passages import quotable
from threadview.thread.entry import Entry, Quote
from threadview.thread.piece import Piece


class ViewFact(NamedTuple):
    """One fact about a view.

    | type | position | extent | label | text |
    |---|---|---|---|---|
    | `fate` | The first of a run of stored messages | The one after its last | Their fate | The reason |
    | `as` | A stored message that was sent changed | | | What was sent |
    | `change` | The same | | | A change that its text does not show |
    | `passage` | A stored message that was recalled | Where the passage starts | | The passage |
    | `added` | The stored message that follows it | Its order | What it is for | Its text |
    """

    type: Literal["fate", "as", "change", "passage", "added"]
    position: int
    extent: int
    label: str
    text: str


_BEFORE_ALL = -1


class Timeline:
    def __init__(self) -> None:
        self._numbers: dict[ViewFact, int] = {}
        """Every fact of any call so far, with its number."""
        self._shown: set[int] = set()
        """The facts of the latest call."""
        self._passages: dict[str, list[ViewFact]] = {}
        """By the text of their note. A report lists only the current question's, but a note stays longer."""
        self.changes: list[list[int]] = []
        """For each call, the numbers of the facts that came or went."""
        self.unknown: list[tuple[Unstored, ...]] = []
        """For each call, `ViewedCall.unknown`."""

    def add(self, call: ViewedCall) -> None:
        shown = {self._numbers.setdefault(fact, len(self._numbers)) for fact in self._facts(call)}
        self.changes.append(sorted(shown ^ self._shown))
        self.unknown.append(call.unknown)
        self._shown = shown

    def rows(self, texts: dict[str, int]) -> list[list[str | int]]:
        """Every fact, with its text as a number in `texts`, which is added to."""
        return [
            [row.type, row.position, row.extent, row.label, texts.setdefault(row.text, len(texts))]
            for row in self._numbers
        ]

    def _facts(self, call: ViewedCall) -> Iterator[ViewFact]:
        pieces = list(with_notes_apart(call.pieces))
        for span in call.report.fates:
            yield ViewFact("fate", *span)
        yield from _added(pieces, call)
        for piece in pieces:
            if piece.position is not None and piece.fate != "sent":
                yield from _changed(piece.position, call.entries[piece.position], piece.entry)
        notes = [piece.entry.text for piece in pieces if kind_of(piece) == "recall"]
        if notes and call.report.recalled and notes[-1] not in self._passages:
            self._passages[notes[-1]] = [_passage(quote, call) for quote in call.report.recalled]
        for text in notes:
            yield from self._passages.get(text, ())


def _added(pieces: list[Piece], call: ViewedCall) -> Iterator[ViewFact]:
    before, order = call.report.stored, 0
    for piece in reversed(pieces):
        if piece.position is not None:
            before, order = piece.position, 0
            continue
        kind, order = kind_of(piece), order - 1
        if kind == "system" and piece is pieces[0]:
            yield ViewFact("added", _BEFORE_ALL, 0, kind, piece.entry.text)
        else:
            yield ViewFact("added", before, order, kind, readable(piece.entry))
    if call.tools:
        yield ViewFact("added", _BEFORE_ALL, 1, "tools", call.tools)


def _changed(position: int, stored: Entry, sent: Entry) -> Iterator[ViewFact]:
    yield ViewFact("as", position, 0, "", readable(sent))
    for change in hidden_changes(stored, sent):
        yield ViewFact("change", position, 0, "", change)


def _passage(quote: Quote, call: ViewedCall) -> ViewFact:
    text = quotable(call.entries[quote.message])[quote.start : quote.end]
    return ViewFact("passage", quote.message, quote.start, "", text.strip())
