"""A recording keeps a copy of each request. This matches that copy with the stored messages."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from typing import get_args

from threadview.insight.conversation import RecordedCall
from threadview.providers.rules import late_system
from threadview.thread.entry import Entry
from threadview.thread.labels import Label
from threadview.thread.piece import Note, Piece
from threadview.view.report import Report

_IN_PLACE = ("sent", "repaired", "excerpted", "masked")
_NOTES: dict[str, Note] = {
    "earlier_messages": "record",
    "earlier_tool_use": "record",
    "recalled_messages": "recall",
    "earlier_summary": "summary",
    "model_notes": "notes",
}
_LABELS = tuple(f"<{name}>" for name in get_args(Label))
_LEADING_NOTE = re.compile(
    rf"(?P<note><(?P<label>{'|'.join(_NOTES)})>\n(?>.*?\n</(?P=label)>)(?:\n[^<\n][^\n]*)?)(?:\n\n?|\Z)",
    re.DOTALL,
)
"""A labelled note, maybe a line that says what it is for, and the line breaks before what follows."""
_NOTE_START = re.compile(rf"\n\n(?=<(?:{'|'.join(_NOTES)})>\n)")


def pieces_of(record: RecordedCall, stored: Sequence[Entry]) -> list[Piece]:
    """The request's messages, each with the position and the fate that the report gives it."""
    waiting = deque(_sent_in_place(record.report, stored))
    pieces = []
    for entry in (part for sent in record.request for part in _split_off_notes(sent)):
        piece = Piece(None, entry, notes=_notes_in(entry))
        for candidate in waiting:
            changed = candidate.fate != "sent" and not entry.text.startswith(_LABELS)
            if candidate.entry.role == entry.role and (changed or candidate.entry.text == entry.text):
                piece = candidate._replace(entry=entry)
                waiting.remove(candidate)
                break
            if entry.role != "tool":  # Only results are ever sent out of their stored order.
                break
        pieces.append(piece)
    return pieces


def _sent_in_place(report: Report, stored: Sequence[Entry]) -> Iterator[Piece]:
    """The stored messages that `report` says were sent as messages of their own."""
    for span in report.fates:
        if span.fate in _IN_PLACE:
            for at in range(span.start, min(span.stop, len(stored))):
                if stored[at].role != "system" or span.reason.startswith(late_system.IN_PLACE):
                    yield Piece(at, stored[at], span.fate, span.reason)


def _split_off_notes(entry: Entry) -> list[Entry]:
    """A user's message, and each of our notes that was joined to its start or its end."""
    if entry.role != "user":
        return [entry]
    text, before = entry.text, []
    after: list[Entry] = []
    while found := _LEADING_NOTE.match(text):
        before.append(Entry("user", found["note"]))
        text = text[found.end() :]
    text, *ending = _NOTE_START.split(text)
    while ending and _LEADING_NOTE.fullmatch(ending[-1]):
        after.insert(0, Entry("user", ending.pop()))
    text = "\n\n".join([text, *ending])
    is_only_notes = before and not (text or entry.media)
    return [*before, *([] if is_only_notes else [entry._replace(text=text)]), *after]


def _notes_in(entry: Entry) -> tuple[tuple[Note, str], ...]:
    """A recording holds only the text that was sent, so there our notes are known by their labels."""
    found = entry.role == "user" and _LEADING_NOTE.match(entry.text)
    return ((_NOTES[found["label"]], entry.text),) if found else ()
