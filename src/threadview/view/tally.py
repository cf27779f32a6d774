"""Running totals over a view's blocks, so that a view which only grew is added up from where it grew."""

import operator
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import compress, count, pairwise

from xxhash import xxh3_64_intdigest

from threadview.thread.piece import IT_FITS, Piece
from threadview.tokens.meter import Count
from threadview.view.block import Block

_DIGEST_BYTES = 8


class Tally:
    """It never changes once made. `followed_by` gives the tally of the next view.

    Most blocks are *plain*: history that is sent as it is stored, in its stored order. Code that looks for
    anything else need only visit `unusual_blocks`.
    """

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.pieces: list[Piece] = []
        self.digests: list[int] = []
        """A fingerprint of the request up to the end of each block."""
        self._own_digests = bytearray()
        self._unusual: list[int] = []
        # Each of these has the total before each block, and then the total of all.
        self._estimates, self._uppers, self._piece_counts = [0.0], [0.0], [0]

    def followed_by(self, blocks: list[Block]) -> "Tally":
        """The tally of `blocks`, which takes over the totals of those at the front that this one has too."""
        differences = compress(count(), map(operator.is_not, blocks, self.blocks))
        shared = next(differences, min(len(blocks), len(self.blocks)))
        tally = Tally()
        tally.blocks = blocks
        tally.pieces = self.pieces[: self._piece_counts[shared]]
        tally.digests = self.digests[:shared]
        tally._own_digests = self._own_digests[: shared * _DIGEST_BYTES]
        tally._unusual = self._unusual[: bisect_left(self._unusual, shared)]
        tally._estimates = self._estimates[: shared + 1]
        tally._uppers = self._uppers[: shared + 1]
        tally._piece_counts = self._piece_counts[: shared + 1]
        tally._add_from(shared)
        return tally

    def tokens(self, start: int = 0, stop: int | None = None) -> Count:
        """Of `blocks[start:stop]`."""
        stop = len(self.blocks) if stop is None else stop
        return Count(self._estimates[stop] - self._estimates[start], self._uppers[stop] - self._uppers[start])

    def pieces_from(self, start: int) -> int:
        """How many pieces `blocks[start:]` hold."""
        return len(self.pieces) - self._piece_counts[start]

    def digest_from(self, start: int) -> int:
        """A fingerprint of `blocks[start:]`."""
        return xxh3_64_intdigest(self._own_digests[start * _DIGEST_BYTES :])

    @property
    def unusual_blocks(self) -> list[Block]:
        return [self.blocks[number] for number in self._unusual]

    def plain_stretches(self) -> Iterator[tuple[int, int]]:
        """Where each unbroken stretch of plain blocks starts and stops, in `pieces`."""
        for before, after in pairwise([-1, *self._unusual, len(self.blocks)]):
            if after > before + 1:
                yield self._piece_counts[before + 1], self._piece_counts[after]

    def _add_from(self, start: int) -> None:
        estimate, upper = self._estimates[-1], self._uppers[-1]
        running = self.digests[-1] if start else 0
        follows_plain = start > 0 and start - 1 not in self._unusual[-1:]
        for number, (part, pieces, tokens, identity, _) in enumerate(self.blocks[start:], start):
            before = self.pieces[-1].position if follows_plain else None
            follows_plain = part == "history" and _are_plain(pieces, before)
            if not follows_plain:
                self._unusual.append(number)
            own = identity.to_bytes(_DIGEST_BYTES)
            self._own_digests += own
            self.digests.append(running := xxh3_64_intdigest(own, running))
            self._estimates.append(estimate := estimate + tokens.estimate)
            self._uppers.append(upper := upper + tokens.upper)
            self.pieces += pieces
            self._piece_counts.append(len(self.pieces))


def _are_plain(pieces: Sequence[Piece], before: int | None) -> bool:
    """Whether these are sent as stored, and were stored in a row, straight after any position `before`."""
    for piece in pieces:
        if piece.position is None or piece.reason != IT_FITS or piece.fate != "sent":
            return False
        if before is not None and piece.position != before + 1:
            return False
        before = piece.position
    return bool(pieces)
