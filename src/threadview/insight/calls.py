"""The model calls of a conversation: replayed under a `Memory`, or as they were really served."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, get_args

from threadview.errors import InvalidInput
from threadview.formats.as_chat import Message
from threadview.insight.conversation import Checkpointed, Conversation, Taped
from threadview.memory import Memory
from threadview.providers.rules import late_system
from threadview.thread.entry import Entry
from threadview.thread.labels import Label
from threadview.thread.piece import Note, Piece, note
from threadview.tokens.meter import meter_for
from threadview.view.notes import render_notes
from threadview.view.recorded import recorded
from threadview.view.report import Report
from threadview.view.workspace import Workspace

_IN_PLACE = ("sent", "repaired", "excerpted", "masked")
_NOTES: dict[Label, Note] = {
    "earlier_messages": "record",
    "earlier_tool_use": "record",
    "recalled_messages": "recall",
    "earlier_summary": "summary",
    "model_notes": "notes",
}
_LABELS = tuple(f"<{name}>" for name in get_args(Label))
_ONE_NOTE = rf"<(?P<label>{'|'.join(get_args(Label))})>\n(?>.*?\n</(?P=label)>)"
_JOINED_NOTE = re.compile(rf"((?:{_ONE_NOTE}\n?)+?(?:\n[^<\n][^\n]*)?)\n\n", re.DOTALL)
"""Labelled notes, maybe a line that says what they are for, and the blank line before the user's words."""


class Call(NamedTuple):
    number: int
    """Counted from 1."""
    report: Report
    pieces: list[Piece]
    """The messages of the request."""
    entries: Sequence[Entry]
    """The thread that the report's message numbers refer to."""
    served: bool
    """Whether this is what was really sent, and not a replay."""
    exact: bool = True
    """False if the excerpts of a served call could not be cut again just as they were."""

    def to_dict(self) -> dict[str, Any]:
        source = "served" if self.served else "replay"
        return {"call": self.number, "source": source, "exact": self.exact, "report": self.report.to_dict()}


def call_points(conversation: Conversation) -> list[int]:
    """How many messages each call saw. One comes before each reply, and one after a last open question."""
    roles = [entry.role for entry in conversation.entries]
    first = next((at for at, role in enumerate(roles) if role != "system"), len(roles))
    points = [at for at, role in enumerate(roles) if role == "assistant" and at > first]
    last = next((role for role in reversed(roles) if role != "system"), "assistant")
    return points if last == "assistant" else [*points, len(roles)]


def replayed(conversation: Conversation, memory: Memory) -> Iterator[Call]:
    """Each call as `memory` would have made it. No model is called, unless `memory` has a summariser."""
    state, request = None, conversation.request
    history: list[Message] = []
    for number, point in enumerate(call_points(conversation), 1):
        history += conversation.messages[len(history) : point]
        view = memory.view(history, state, **request)
        state = view.state
        yield Call(number, view.report, view.pieces, conversation.entries, served=False)


def served(conversation: Conversation) -> Iterator[Call]:
    """Each call that threadview served, but for those whose messages have since been edited or removed."""
    workspace = Workspace()
    for number, record in enumerate(conversation.served, 1):
        if isinstance(record, Taped):
            yield Call(
                number, record.report, _placed(record, conversation), conversation.entries, served=True
            )
        elif call := _rebuilt(number, record, conversation, workspace):
            yield call


def count(conversation: Conversation, memory: Memory | None) -> int:
    """How many calls a replay under `memory` has, or with `None`, how many were served."""
    calls = len(conversation.served if memory is None else call_points(conversation))
    if not calls:
        raise InvalidInput(f"{conversation.name} has no model calls: it needs a user message.")
    return calls


def until(conversation: Conversation, memory: Memory | None, number: int | None = None) -> Iterator[Call]:
    """The calls up to and including `number`: replayed under `memory`, or with `None`, as served."""
    calls = count(conversation, memory)
    number = calls if number is None else number
    if not 1 <= number <= calls:
        raise InvalidInput(f"{conversation.name} has no call {number}. Choose one from 1 to {calls}.")
    for call in served(conversation) if memory is None else replayed(conversation, memory):
        if call.number > number:
            break
        yield call
        if call.number == number:
            return
    record = conversation.served[number - 1]
    if (
        isinstance(record, Checkpointed)
        and record.messages is not None
        and (then := _rebuilt(number, record, Conversation(record.messages())))
    ):
        yield then
        return
    raise InvalidInput(
        f"The messages that call {number} saw have since been changed, so it cannot be shown as it was "
        "served. To replay the thread as it is now, give a different --budget."
    )


def _rebuilt(
    number: int, record: Checkpointed, conversation: Conversation, workspace: Workspace | None = None
) -> Call | None:
    found = recorded(conversation.messages, record.state, workspace)
    if found is None:
        return None
    report, pieces = found.report, found.pieces
    # A checkpoint holds the pins, the task and the notes beside the state, not in it.
    own = [piece.entry.text for piece in pieces[:1] if piece.entry.role == "system"]
    added = Conversation([], pins=record.pins, task=record.task).head().added
    system = [Piece(None, Entry("system", "\n\n".join(filter(None, [*own, added]))))] if own or added else []
    room = record.state["last"]["room"] + report.parts["question"] + report.parts["summary"]
    notes = render_notes(record.notes, room, lambda text: meter_for(report.model).text(text).upper)
    pieces = [*system, *([note(("notes", notes))] if notes else []), *pieces[len(own) :]]
    return Call(number, report, pieces, conversation.entries, served=True, exact=found.exact)


def _placed(record: Taped, conversation: Conversation) -> list[Piece]:
    """Match a copied request with the stored messages that its report says it holds."""
    stored = conversation.entries
    waiting = deque(
        Piece(at, stored[at], span.fate, span.reason)
        for span in record.report.fates
        if span.fate in _IN_PLACE
        for at in range(span.start, min(span.stop, len(stored)))
        if stored[at].role != "system" or span.reason.startswith(late_system.IN_PLACE)
    )
    pieces = []
    for entry in (part for sent in record.request for part in _apart(sent)):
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


def _apart(entry: Entry) -> list[Entry]:
    """Our notes at the start of a user's message, and then the message."""
    parts, text = [], entry.text
    while entry.role == "user" and (note := _JOINED_NOTE.match(text)):
        parts.append(Entry("user", note[1]))
        text = text[note.end() :]
    return [*parts, entry._replace(text=text)]


def _notes_in(entry: Entry) -> tuple[tuple[Note, str], ...]:
    """A recording holds only the text that was sent, so there our notes are known by their labels."""
    found = []
    for name, kind in _NOTES.items():
        start, end = entry.text.find(f"<{name}>\n"), entry.text.find(f"\n</{name}>")
        if entry.role == "user" and 0 <= start < end:
            found.append((kind, entry.text[start : end + len(f"\n</{name}>")]))
    return tuple(found)
