"""Gemini refuses a turn with calls unless it follows a user's turn or a result."""

from threadview.providers.rules.step import CONTINUE, Step
from threadview.thread.piece import Piece
from threadview.thread.thread import START


def apply(pieces: list[Piece], step: Step) -> list[Piece]:
    if not (step.provider.calls_follow_user and pieces[0].entry.calls):
        return pieces
    if (previous := step.thread.step_before(step.position)) == START:
        return pieces
    before = step.thread.entries[previous]
    return [CONTINUE, *pieces] if before.role == "assistant" and not before.calls else pieces
