"""A checkpoint keeps only the view's state. This makes the view again from that state and the messages."""

from collections.abc import Sequence

from threadview.insight.conversation import CheckpointedCall, Conversation
from threadview.insight.viewed_call import Unstored, ViewedCall
from threadview.thread.entry import Entry
from threadview.thread.piece import Piece, note
from threadview.tokens.meter import meter_for
from threadview.view.notes import render_notes
from threadview.view.recorded import recorded
from threadview.view.report import Report
from threadview.view.workspace import Workspace

_ROUNDING = 2
"""The tokens by which a part in a report may be off."""


def rebuilt(
    number: int, record: CheckpointedCall, conversation: Conversation, workspace: Workspace | None = None
) -> ViewedCall | None:
    """Call `number`, or None if the messages that it saw have since been changed."""
    view = recorded(conversation.messages, record.state, workspace)
    if view is None:
        return None
    report, pieces = view.report, view.pieces
    instructions = []
    if pieces and pieces[0].entry.role == "system":
        instructions, pieces = [pieces[0].entry.text], pieces[1:]
    # The proxy keeps instructions beside the messages, for its last call only.
    if conversation.system and number == len(conversation.served):
        in_thread = "".join(instructions)
        instructions[:0] = [text for text in conversation.head().instructions if text not in in_thread]
    pieces = [*_system_message(instructions, record), *_model_notes(record, report), *pieces]
    lacks_instructions = _lacks_instructions(report, instructions, view.scale)
    unknown: tuple[Unstored, ...] = ("instructions",) if lacks_instructions else ()
    return ViewedCall(
        number, report, pieces, conversation.entries, served=True, exact=view.exact, unknown=unknown
    )


def _system_message(instructions: Sequence[str], record: CheckpointedCall) -> list[Piece]:
    """The instructions, then the pins and the task, which a checkpoint holds beside the state."""
    pins_and_task = Conversation([], pins=record.pins, task=record.task).head().added
    text = "\n\n".join(filter(None, [*instructions, pins_and_task]))
    return [Piece(None, Entry("system", text))] if text else []


def _model_notes(record: CheckpointedCall, report: Report) -> list[Piece]:
    room = record.state["last"]["room"] + report.parts["question"] + report.parts["summary"]
    notes = render_notes(record.notes, room, lambda text: meter_for(report.model).text(text).upper)
    return [note(("notes", notes))] if notes else []


def _lacks_instructions(report: Report, known: Sequence[str], scale: float) -> bool:
    """Whether a served call counted more instructions than the `known` ones explain."""
    if not known:  # A short prompt counts no more than a provider's default, so neither can be ruled out.
        return True
    meter = meter_for(report.model)
    sizes = (meter.entry(Entry("system", text), current_turn=False).estimate for text in known)
    # In a request without tools, its own framing is counted with the instructions.
    framing = 0 if report.parts["tools"] else meter.request(has_system=True).estimate
    return report.parts["instructions"] > scale * (framing + sum(sizes)) + _ROUNDING
