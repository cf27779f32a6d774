"""The model calls of a conversation: replayed under a `Memory`, or as they were really served."""

import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, get_args

from threadview.errors import InvalidInput
from threadview.formats.as_chat import Message
from threadview.insight.conversation import CheckpointedCall, Conversation, RecordedCall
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

_ROUNDING = 2
"""The tokens by which a part in a report may be off."""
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


class ViewedCall(NamedTuple):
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
    tools: str = ""
    """The definitions of the request's tools, as text."""
    unknown: tuple[str, ...] = ()
    """Which of "instructions" and "tools" were sent, but are not stored and so cannot be searched."""

    def to_dict(self) -> dict[str, Any]:
        source = "served" if self.served else "replay"
        known = {"exact": self.exact, "unknown": list(self.unknown)}
        return {"call": self.number, "source": source, **known, "report": self.report.to_dict()}


def call_points(conversation: Conversation) -> list[int]:
    """How many messages each call saw. One comes before each reply, and one after a last open question."""
    roles = [entry.role for entry in conversation.entries]
    first = next((at for at, role in enumerate(roles) if role != "system"), len(roles))
    points = [at for at, role in enumerate(roles) if role == "assistant" and at > first]
    last = next((role for role in reversed(roles) if role != "system"), "assistant")
    return points if last == "assistant" else [*points, len(roles)]


def replayed(conversation: Conversation, memory: Memory) -> Iterator[ViewedCall]:
    """Each call as `memory` would have made it. No model is called, unless `memory` has a summariser."""
    state, request, tools = None, conversation.request, _as_text(conversation.tools)
    history: list[Message] = []
    for number, point in enumerate(call_points(conversation), 1):
        history += conversation.messages[len(history) : point]
        view = memory.view(history, state, **request)
        state = view.state
        yield ViewedCall(number, view.report, view.pieces, conversation.entries, served=False, tools=tools)


def served(conversation: Conversation) -> Iterator[ViewedCall]:
    """Each call that threadview served, but for those whose messages have since been edited or removed."""
    workspace = Workspace()
    for number, record in enumerate(conversation.served, 1):
        if isinstance(record, RecordedCall):
            pieces = _placed(record, conversation)
            call = ViewedCall(number, record.report, pieces, conversation.entries, served=True)
            yield _with_tools(call, conversation)
        elif rebuilt := _rebuilt(number, record, conversation, workspace):
            yield rebuilt


def count(conversation: Conversation, memory: Memory | None) -> int:
    """How many calls a replay under `memory` has, or with `None`, how many were served."""
    calls = len(conversation.served if memory is None else call_points(conversation))
    if not calls:
        raise InvalidInput(f"{conversation.name} has no model calls: it needs a user message.")
    return calls


def until(
    conversation: Conversation, memory: Memory | None, number: int | None = None
) -> Iterator[ViewedCall]:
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
        isinstance(record, CheckpointedCall)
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
    number: int, record: CheckpointedCall, conversation: Conversation, workspace: Workspace | None = None
) -> ViewedCall | None:
    found = recorded(conversation.messages, record.state, workspace)
    if found is None:
        return None
    report, pieces = found.report, found.pieces
    # A checkpoint holds the pins, the task and the notes beside the state, not in it.
    own = [piece.entry.text for piece in pieces[:1] if piece.entry.role == "system"]
    added = Conversation([], pins=record.pins, task=record.task).head().added
    given = _instructions(conversation) if number == len(conversation.served) else []
    texts = [*(text for text in given if text not in "".join(own)), *own]
    text = "\n\n".join(filter(None, [*texts, added]))
    system = [Piece(None, Entry("system", text))] if text else []
    room = record.state["last"]["room"] + report.parts["question"] + report.parts["summary"]
    notes = render_notes(record.notes, room, lambda text: meter_for(report.model).text(text).upper)
    pieces = [*system, *([note(("notes", notes))] if notes else []), *pieces[len(own) :]]
    unknown = ("instructions",) if _lacks_instructions(report, texts, found.scale) else ()
    call = ViewedCall(
        number, report, pieces, conversation.entries, served=True, exact=found.exact, unknown=unknown
    )
    return _with_tools(call, conversation)


def _instructions(conversation: Conversation) -> list[str]:
    """Those that are kept beside the messages. A recording has them for its last call only."""
    return conversation.head().instructions if conversation.system else []


def _lacks_instructions(report: Report, known: Sequence[str], scale: float) -> bool:
    """Whether a served call counted more instructions than the `known` ones explain."""
    if not known:  # A short prompt counts no more than a provider's default, so neither can be ruled out.
        return True
    meter = meter_for(report.model)
    sizes = (meter.entry(Entry("system", text), current_turn=False).estimate for text in known)
    # In a request without tools, its own framing is counted with the instructions.
    framing = 0 if report.parts["tools"] else meter.request(has_system=True).estimate
    return report.parts["instructions"] > scale * (framing + sum(sizes)) + _ROUNDING


def _with_tools(call: ViewedCall, conversation: Conversation) -> ViewedCall:
    """A served call's tools are known only if it was the last, and a recording kept them."""
    if conversation.tools and call.number == len(conversation.served):
        return call._replace(tools=_as_text(conversation.tools))
    if call.report.parts["tools"]:
        return call._replace(unknown=(*call.unknown, "tools"))
    return call


def _as_text(tools: Sequence[Any] | None) -> str:
    def described(tool: object) -> list[Any]:
        name = getattr(tool, "name", None) or getattr(tool, "__name__", None)
        return [name, getattr(tool, "description", None) or tool.__doc__]

    return json.dumps(list(tools), indent=2, ensure_ascii=False, default=described) if tools else ""


def _placed(record: RecordedCall, conversation: Conversation) -> list[Piece]:
    """Match a copied request with the stored messages that its report says it holds."""
    waiting = deque(_sent_in_place(record.report, conversation.entries))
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


def _sent_in_place(report: Report, stored: Sequence[Entry]) -> Iterator[Piece]:
    """The stored messages that `report` says were sent as messages of their own."""
    for span in report.fates:
        if span.fate in _IN_PLACE:
            for at in range(span.start, min(span.stop, len(stored))):
                if stored[at].role != "system" or span.reason.startswith(late_system.IN_PLACE):
                    yield Piece(at, stored[at], span.fate, span.reason)


def _apart(entry: Entry) -> list[Entry]:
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
