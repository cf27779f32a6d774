"""Many chat templates, such as Gemma's, Mistral's and Cohere's, refuse roles that do not alternate.

Mistral also refuses a user's message straight after a result, and Gemini a turn with calls after another of
the assistant's. A short turn of the other role goes between. Our own notes need none: they become part of the
user's message beside them.
"""

from collections.abc import Sequence

from threadview.providers.rules.step import CONTINUE, Step
from threadview.providers.traits import Ending, Rules
from threadview.thread.entry import Entry
from threadview.thread.piece import Piece
from threadview.thread.thread import START, Thread

NO_REPLY = Piece(None, Entry("assistant", "(No reply.)"))


def apply(pieces: list[Piece], step: Step) -> list[Piece]:
    provider, entry = step.provider, pieces[0].entry
    if not (provider.alternates or (provider.calls_follow_user and entry.calls)):
        return pieces
    if step.position == START or (previous := step.thread.step_before(step.position)) == START:
        return pieces
    has_replied = _is_reply(step.thread.entries[previous])
    if entry.role == "user":
        return pieces if has_replied else [NO_REPLY, *pieces]
    return [CONTINUE, *pieces] if has_replied else pieces


def without_opening_turn(pieces: Sequence[Piece]) -> Sequence[Piece]:
    """A step that is sent without the one before it needs nothing between them."""
    return pieces[1:] if pieces[0] is NO_REPLY or pieces[0] is CONTINUE else pieces


def tail_needs_reply(thread: Thread, provider: Rules, tail: Sequence[Entry]) -> bool:
    """Whether `NO_REPLY` must stand between the thread and the messages that follow it for one call."""
    if not (provider.alternates and tail and tail[0].role == "user" and thread.steps):
        return False
    return provider.ending is Ending.USER or not _is_reply(thread.entries[thread.last])


def before_thread(lead: Sequence[Entry], provider: Rules) -> list[Piece]:
    """Messages that stand before the thread, which opens on the user wherever roles must alternate."""
    pieces = [CONTINUE] if lead and provider.opens_on_user and lead[0].role == "assistant" else []
    for position, entry in enumerate(lead):
        pieces.append(Piece(position, entry))
        next_role = lead[position + 1].role if position + 1 < len(lead) else "user"
        if provider.alternates and entry.role == next_role and entry.role in ("user", "assistant"):
            pieces.append(NO_REPLY if entry.role == "user" else CONTINUE)
    return pieces


def with_notes_joined(pieces: Sequence[Piece]) -> list[Piece]:
    """Make each of our notes part of the user's message that it stands beside."""
    ordered = list(pieces)
    for at in range(1, len(ordered)):
        if ordered[at] is NO_REPLY and ordered[at - 1].position is None and ordered[at - 1].notes:
            # A recall note belongs to the question, which comes after this turn.
            ordered[at - 1], ordered[at] = NO_REPLY, ordered[at - 1]
    joined = ordered[:1]
    for piece in ordered[1:]:
        before = joined[-1]
        if None in (piece.position, before.position) and piece.entry.role == before.entry.role == "user":
            joined[-1] = _joined(before, piece)
        else:
            joined.append(piece)
    return joined


def _joined(first: Piece, second: Piece) -> Piece:
    stored = second if first.position is None else first
    text = "\n\n".join(filter(None, [first.entry.text, second.entry.text]))
    return stored._replace(entry=stored.entry._replace(text=text), notes=first.notes + second.notes)


def _is_reply(entry: Entry) -> bool:
    """Whether the step that `entry` begins ends on the assistant's message."""
    return entry.role == "assistant" and not entry.calls
