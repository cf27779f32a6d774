"""What a request held, taken apart for a person to read."""

from collections.abc import Iterable, Iterator
from typing import Literal

from threadview.thread.entry import Entry
from threadview.thread.piece import Note, Piece, note

Added = Note | Literal["system"]


def with_notes_apart(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """`pieces`, with each of our notes as a piece of its own.

    Where roles must alternate, notes are joined to the start or the end of a user's message. Their words
    must not be taken for that message's.
    """
    for piece in pieces:
        if piece.notes:
            yield from _split(piece)
        else:
            yield piece


def _split(piece: Piece) -> Iterator[Piece]:
    """The notes that start the piece's text, what is left of the message, and the notes that end it."""
    text, trailing = piece.entry.text, list(piece.notes)
    for kind, written in piece.notes:
        if not text.startswith(written):
            break
        text = text.removeprefix(written).removeprefix("\n").removeprefix("\n")
        trailing.pop(0)
        yield note((kind, written))
    for _, written in reversed(trailing):
        text = text.removesuffix(written).removesuffix("\n").removesuffix("\n")
    if text or piece.position is not None:
        yield piece._replace(entry=piece.entry._replace(text=text), notes=())
    yield from map(note, trailing)


def kind_of(piece: Piece) -> Added:
    """Why threadview added this piece, which is from `with_notes_apart` and is no stored message."""
    if piece.notes:
        return piece.notes[0][0]
    return "system" if piece.entry.role == "system" else "repair"


def hidden_changes(stored: Entry, sent: Entry) -> Iterator[str]:
    """The differences between a message as stored and as sent that their texts do not show."""
    for before, after in zip(stored.calls, sent.calls, strict=False):
        if before.id != after.id:
            yield f'The id of the call to {before.name} was "{before.id}", and was sent as "{after.id}".'
    if stored.call_id != sent.call_id:
        yield f'It answered the call "{stored.call_id}", and was sent as the answer to "{sent.call_id}".'
    if stored.reasoning and not sent.reasoning:
        yield "Its reasoning was left out."
    if stored.blank_blocks and not sent.blank_blocks:
        yield "Its blank text blocks were left out."
