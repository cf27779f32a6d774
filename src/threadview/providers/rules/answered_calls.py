"""Every provider wants each call answered, directly after the message that made it.

This rule adds the step's results, in the order of their calls.
"""

from threadview.providers.rules.step import Step
from threadview.thread.entry import Call, Entry
from threadview.thread.piece import Piece


def apply(pieces: list[Piece], step: Step) -> list[Piece]:
    first = pieces[0]
    if not (calls := first.entry.calls):
        return pieces
    answers = step.thread.results[step.position]
    if len(answers) < len(calls):
        first = first.repaired("a call had no result, so a placeholder was added")
    return [first, *(_result(step, call, answers.get(number)) for number, call in enumerate(calls))]


def _result(step: Step, call: Call, position: int | None) -> Piece:
    if position is None:
        return Piece(None, Entry("tool", "(No result was recorded.)", call_id=call.id, name=call.name))
    piece = Piece(position, step.thread.entries[position])
    if position in step.thread.stale_copies:
        piece = piece.repaired("it quoted a message that has since been edited or removed")
    if step.thread.step_before(position) != step.position:
        piece = piece.repaired("it was stored apart from its call, and was moved back")
    if piece.entry.call_id != call.id:
        piece = piece.repaired("its call was given a new id", call_id=call.id)
    return piece
