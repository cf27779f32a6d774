"""A view as rows to read: the request in order, with a row for each run of messages that it lacks."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from threadview.insight.explain import kind_of
from threadview.insight.search import readable
from threadview.thread.entry import Entry
from threadview.tokens.meter import meter_for
from threadview.view.report import Report
from threadview.view.view import View


class Row(NamedTuple):
    messages: str
    role: str
    fate: str
    tokens: int | None
    text: str


def outline(entries: Sequence[Entry], view: View) -> Iterator[Row]:
    report, meter = view.report, meter_for(view.report.model)
    question = max((at for at, entry in enumerate(entries) if entry.role == "user"), default=0)
    placed = {piece.position for piece in view.pieces}
    notes = [piece for piece in view.pieces if piece.position is None and kind_of(piece) == "recall"]
    done = 0
    for piece in view.pieces:
        is_recall = bool(report.recalled) and piece is notes[-1]
        stop = question if is_recall else piece.position or 0
        absent = [at for at in range(done, stop) if at not in placed and entries[at].role != "system"]
        yield from _gaps(absent, report)
        done = max(done, stop)
        tokens = round(meter.entry(piece.entry, current_turn=stop > question).estimate)
        if is_recall:
            for number, (at, start, end) in enumerate(report.recalled):
                text = entries[at].text[start:end]
                yield Row(str(at), entries[at].role, "recalled", None if number else tokens, text)
        elif piece.position is None:
            fate = "sent" if piece.entry.role == "system" else "added"
            yield Row("", piece.entry.role, fate, tokens, piece.entry.text)
        else:
            yield Row(str(piece.position), piece.entry.role, piece.fate, tokens, readable(piece.entry))
    absent = [at for at in range(done, len(entries)) if at not in placed and entries[at].role != "system"]
    yield from _gaps(absent, report)


def _gaps(absent: list[int], report: Report) -> Iterator[Row]:
    """Recalled messages have rows of their own, so they do not break a run."""
    spans = ((at, report.fate(at)) for at in absent)
    lacking = ((at, span[2:]) for at, span in spans if span.fate != "recalled")
    for (fate, reason), run in groupby(lacking, lambda pair: pair[1]):
        positions = [at for at, _ in run]
        if len(positions) == 1:
            yield Row(str(positions[0]), "", fate, None, f"({reason})")
        else:
            numbers = f"{positions[0]}-{positions[-1]}"
            yield Row(numbers, "", fate, None, f"({len(positions):,} of these: {reason})")
