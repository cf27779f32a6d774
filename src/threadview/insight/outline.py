"""A view as rows to read: the request in order, with a row for each kind of message that it lacks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from threadview.insight.pieces import kind_of, with_notes_apart
from threadview.insight.search import readable
from threadview.recall.passages import quotable
from threadview.thread.entry import Entry
from threadview.thread.piece import Piece
from threadview.tokens.meter import meter_for
from threadview.view.report import Report
from threadview.view.view import View

_ABSENT = ("recorded", "summarised", "left out")
_MOST_LISTED = 2
"""More messages than this in one row are given as a range."""


class OutlineRow(NamedTuple):
    messages: str
    role: str
    """For a note of threadview's, what it is for."""
    fate: str
    tokens: int | None
    text: str


def outline(entries: Sequence[Entry], view: View) -> Iterator[OutlineRow]:
    report, meter, pieces = view.report, meter_for(view.report.model), list(with_notes_apart(view.pieces))
    question = max((at for at, entry in enumerate(entries) if entry.role == "user"), default=0)
    notes = [piece for piece in pieces if kind_of(piece) == "recall"]
    current_recall = notes[-1] if notes and report.recalled else None
    done = 0
    for piece in pieces:
        stop = question if piece is current_recall else piece.position or 0
        yield from _gap(range(done, stop), report)
        done = max(done, stop)
        tokens = round(meter.entry(piece.entry, current_turn=stop > question).estimate)
        if piece is current_recall:
            yield from _recalled(report, entries, tokens)
        elif piece.position is None:
            yield _added(piece, tokens)
        else:
            yield OutlineRow(str(piece.position), piece.entry.role, piece.fate, tokens, readable(piece.entry))
    yield from _gap(range(done, len(entries)), report)


def _recalled(report: Report, entries: Sequence[Entry], tokens: int) -> Iterator[OutlineRow]:
    """A row for each passage. The first has the `tokens` of them all."""
    for number, (at, start, end) in enumerate(report.recalled):
        text = quotable(entries[at])[start:end]
        yield OutlineRow(str(at), entries[at].role, "recalled", None if number else tokens, text)


def _added(piece: Piece, tokens: int) -> OutlineRow:
    kind, text = kind_of(piece), piece.entry.text
    if piece.notes:
        return OutlineRow("", kind, "added", tokens, text.partition("\n")[2])  # The first line is its label.
    return OutlineRow("", piece.entry.role, "sent" if kind == "system" else "added", tokens, text)


def _gap(positions: Iterable[int], report: Report) -> Iterator[OutlineRow]:
    """The record draws on scattered messages, so those with one fate and reason share a row."""
    alike: dict[tuple[str, str], list[int]] = defaultdict(list)
    for at in positions:
        if (span := report.fate(at)).fate in _ABSENT:
            alike[span.fate, span.reason].append(at)
    for (fate, reason), found in alike.items():
        if len(found) <= _MOST_LISTED:
            yield OutlineRow(", ".join(map(str, found)), "", fate, None, f"({reason})")
        else:
            messages = f"{found[0]}-{found[-1]}"
            yield OutlineRow(messages, "", fate, None, f"({len(found):,} of these: {reason})")
