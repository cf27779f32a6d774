"""The parts that a view is made of."""

from collections.abc import Iterable
from typing import NamedTuple

from threadview.thread.entry import Entry
from threadview.tokens.meter import Count, Meter
from threadview.view.report import Fate


class Piece(NamedTuple):
    """One message as it will be sent."""

    position: int | None
    """Where the original is stored; `None` for a message that threadview adds."""
    entry: Entry
    fate: Fate = "sent"
    reason: str = "it fits"
    kept: tuple[tuple[int, int], ...] | None = None
    """The ranges of the original text that are shown, unless all of it is."""


class Block(NamedTuple):
    """Messages that are sent or dropped together."""

    part: str
    pieces: tuple[Piece, ...]
    tokens: Count
    digest: int


def total(counts: Iterable[Count]) -> Count:
    estimate = upper = 0.0
    for count in counts:
        estimate += count.estimate
        upper += count.upper
    return Count(estimate, upper)


def block_of(part: str, pieces: Iterable[Piece], meter: Meter, *, current_turn: bool = False) -> Block:
    pieces = tuple(pieces)
    digest = 0
    for piece in pieces:
        digest = piece.entry.digest(digest)
    tokens = total(meter.entry(piece.entry, current_turn=current_turn) for piece in pieces)
    return Block(part, pieces, tokens, digest)


def note(text: str) -> Piece:
    """Added text takes the user's role, so that it never gains the authority of the system message."""
    return Piece(None, Entry("user", text))
