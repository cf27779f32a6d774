"""Many chat templates, such as Gemma's, Mistral's and Cohere's, refuse roles that do not alternate.

Mistral also refuses a user's message straight after a result, and Gemini a turn with calls after another of
the assistant's. A short turn of the other role goes between. Our own notes need none: they become part of the
user's message that follows them.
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
    return pieces[1:] if pieces and (pieces[0] is NO_REPLY or pieces[0] is CONTINUE) else pieces


def tail_needs_reply(thread: Thread, provider: Rules, tail: Sequence[Entry]) -> bool:
    """Whether `NO_REPLY` must stand between the thread and the messages that follow it for one call."""
    if not (provider.alternates and tail and tail[0].role == "user" and thread.steps):
        return False
    return provider.ending is Ending.USER or not _is_reply(thread.entries[thread.last])


def with_notes_joined(pieces: Sequence[Piece]) -> list[Piece]:
    """Put each of our notes at the start of the user's next message."""
    joined: list[Piece] = []
    note = None
    for piece in pieces:
        if note is not None and piece is not NO_REPLY:
            if piece.entry.role == "user":
                piece = _after(note, piece)
            else:
                joined.append(note)
            note = None
        if piece.notes and piece.position is None:
            note = piece
        else:
            joined.append(piece)
    return joined if note is None else [*joined, note]


def _after(note: Piece, piece: Piece) -> Piece:
    text = f"{note.entry.text}\n\n{piece.entry.text}" if piece.entry.text else note.entry.text
    return piece._replace(entry=piece.entry._replace(text=text), notes=note.notes + piece.notes)


def _is_reply(entry: Entry) -> bool:
    """Whether the step that `entry` begins ends on the assistant's message."""
    return entry.role == "assistant" and not entry.calls
