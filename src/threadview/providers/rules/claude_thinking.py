"""Claude's thinking blocks are signed, and may be sent back only on its terms.

Recent models sign a block over everything before it, so any change there makes all later blocks invalid.
Blocks may be removed from the front or everywhere, but gaps are refused, and so is putting one back.

Older models bind nothing. In manual mode, which ends with Claude 4.6, they need the current turn to open with
its thinking.
"""

from bisect import bisect_left
from collections.abc import Iterable

from threadview.providers.rules.ends_on_user import is_paused
from threadview.providers.traits import Rules
from threadview.thread.piece import Piece
from threadview.thread.thread import START, Thread


def has_thinking(thread: Thread, step: int) -> bool:
    return step != START and (reasoning := thread.entries[step].reasoning) is not None and reasoning.thinking


def thinkers_from(thread: Thread, position: int) -> list[int]:
    """The steps with thinking blocks, from `position` on."""
    return thread.thinkers[bisect_left(thread.thinkers, position) :]


def must_remove(thread: Thread, provider: Rules, step: int, valid_from: int) -> bool:
    """Whether `step` has thinking that was written behind a prefix which changed at `valid_from`."""
    if step >= valid_from or not has_thinking(thread, step):
        return False
    return provider.binds_thinking or step < thread.question


def removed(piece: Piece) -> Piece:
    reason = "its thinking was bound to a prefix that has changed"
    return Piece(piece.position, piece.entry._replace(reasoning=None), "repaired", reason)


def opening_step(thread: Thread, provider: Rules) -> int | None:
    """The step that must stay with the question, because the current turn has to open with its thinking."""
    if not (provider.opens_with_thinking and thread.thinkers):
        return None
    steps = thread.steps_from(thread.question + 1)
    return steps[0] if steps and has_thinking(thread, steps[0]) else None


def needs_new_turn(thread: Thread, provider: Rules, sent: Iterable[Piece]) -> bool:
    """Whether the turn's opening thinking is not among `sent`, so that a user message must start anew."""
    if not provider.opens_with_thinking:
        return False
    steps = thread.steps_from(thread.question + 1)
    if not steps or not thread.entries[steps[0]].reasoning:
        return False
    latest = thread.entries[steps[-1]]
    if not (latest.calls or (provider.maker == "anthropic" and is_paused(latest))):
        return False  # The turn does not go on.
    return not any(piece.position == steps[0] and piece.entry.reasoning for piece in sent)
