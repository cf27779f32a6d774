"""Messages that are sent or left out together, with their tokens."""

from collections.abc import Iterable
from typing import NamedTuple

from threadview.record import Record
from threadview.thread.piece import Piece
from threadview.tokens.meter import Count, Meter


class Block(NamedTuple):
    part: str
    """The part of the report that it is counted in."""
    pieces: tuple[Piece, ...]
    tokens: Count
    digest: int
    record: Record | None = None
    """What it tells of, if it is the record."""


def total(counts: Iterable[Count]) -> Count:
    estimate = upper = 0.0
    for count in counts:
        estimate += count.estimate
        upper += count.upper
    return Count(estimate, upper)


def block_of(part: str, pieces: Iterable[Piece], meter: Meter, *, current_turn: bool = False) -> Block:
    pieces = tuple(pieces)
    digest, estimate, upper = 0, 0.0, 0.0
    for piece in pieces:
        digest = piece.entry.digest(digest)
        tokens = meter.entry(piece.entry, current_turn=current_turn)
        estimate, upper = estimate + tokens.estimate, upper + tokens.upper
    return Block(part, pieces, Count(estimate, upper), digest)
