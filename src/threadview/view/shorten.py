"""Make one step smaller: mask a result, or excerpt whatever in it is too large.

A call's arguments are never shortened, because models copy what they see in their earlier calls.
"""

from bisect import bisect_right
from typing import NamedTuple

from threadview.recall import excerpt
from threadview.recall.measure import equal_share
from threadview.thread.entry import Entry
from threadview.thread.piece import Piece
from threadview.tokens.meter import Meter

SMALLEST_EXCERPT = 32
_SURELY_LARGE = 200  # Characters per token that no real text reaches, to avoid counting megabytes.


class Shortener(NamedTuple):
    meter: Meter
    question: str
    """The question of the step's own turn, so that later questions do not change the excerpt."""

    def mask(self, result: Piece) -> Piece:
        """A mark in place of a result, unless the result is about as short."""
        if self._least_content(result.entry) < SMALLEST_EXCERPT:
            return result
        entry = _frame(result.entry)._replace(text=f"[result left out: stored message {result.position}]")
        return Piece(result.position, entry, "masked", "an old result, masked to make room", ())

    def fit(self, pieces: list[Piece], tokens: float) -> list[Piece]:
        """The step within `tokens`, or failing that as small as it can be made."""
        if sum(self._size(piece.entry) for piece in pieces) <= tokens:
            return pieces
        pieces = self._shed(pieces, tokens)
        frames = [self._size(_frame(piece.entry)) for piece in pieces]
        contents = [self._size(piece.entry) - frame for piece, frame in zip(pieces, frames, strict=True)]
        level = max(equal_share(contents, tokens - sum(frames)), SMALLEST_EXCERPT)
        return [
            piece if content <= level else self._excerpt(piece, frame + level)
            for piece, content, frame in zip(pieces, contents, frames, strict=True)
        ]

    def _size(self, entry: Entry) -> float:
        """Reasoning always counts, or the excerpt would grow, and break the cache, when its turn ends."""
        return self.meter.entry(entry, current_turn=True).upper

    def _least(self, text: str) -> float:
        return min(self.meter.measure(text[: SMALLEST_EXCERPT * _SURELY_LARGE]), SMALLEST_EXCERPT)

    def _least_content(self, entry: Entry) -> float:
        return SMALLEST_EXCERPT if entry.media or entry.opaque else self._least(entry.text)

    def _shed(self, pieces: list[Piece], tokens: float) -> list[Piece]:
        """Drop what cannot be excerpted, if the step cannot fit otherwise: reasoning, then the last calls."""
        first, *results = pieces
        entry = first.entry
        least = {r.entry.call_id: self._size(_frame(r.entry)) + self._least_content(r.entry) for r in results}

        def smallest(entry: Entry, calls: int) -> float:
            entry = _frame(entry)._replace(calls=entry.calls[:calls])
            return self._size(entry) + SMALLEST_EXCERPT + sum(least[call.id] for call in entry.calls)

        if entry.role == "user" or smallest(entry, len(entry.calls)) <= tokens:
            return pieces
        if entry.reasoning and smallest(entry, 1) > tokens:
            entry = entry._replace(reasoning=None)
        counts = range(2, len(entry.calls) + 1)
        kept = entry.calls[: 1 + bisect_right(counts, tokens, key=lambda calls: smallest(entry, calls))]
        if dropped := len(entry.calls) - len(kept):
            text = f"[{dropped} more calls and their results left out]\n{entry.text}".rstrip()
            entry = entry._replace(text=text, calls=kept)
        if entry is first.entry:
            return pieces
        first = first._replace(
            entry=entry, fate="excerpted", reason="its reasoning or some calls did not fit"
        )
        ids = {call.id for call in kept}
        return [first, *(result for result in results if result.entry.call_id in ids)]

    def _excerpt(self, piece: Piece, tokens: float) -> Piece:
        entry = self._with_attachments(
            piece.entry, tokens - self._least(piece.entry.text) - SMALLEST_EXCERPT / 2
        )
        lost = len(piece.entry.media) - len(entry.media) + (entry.opaque != piece.entry.opaque)
        marker = f"\n[{lost} attachment(s) left out]" if lost else ""
        room = tokens - self._size(entry._replace(text=marker))
        size = self.meter.measure(entry.text)
        # Framing that depends on the content, such as a charge for each field of JSON, can take a second try.
        for _ in range(4):
            text, kept = entry.text, piece.kept
            if size > max(room, 0):
                measure = self.meter.measure
                text, kept = excerpt(
                    text, max(room, 0), measure, question=self.question, reference=piece.position
                )
            shortened = entry._replace(text=(text + marker).strip() if marker else text)
            if (over := self._size(shortened) - tokens) <= 0:
                break
            room = min(room, size) - over - 2
        return Piece(piece.position, shortened, "excerpted", "too large to send whole", kept)

    def _with_attachments(self, entry: Entry, tokens: float) -> Entry:
        """`entry` with the first attachments that fit in `tokens`. They cannot be cut."""
        used, bare = self._size(_frame(entry)), self._size(Entry(entry.role))
        media = 0
        for item in entry.media:
            if used + (size := self._size(Entry(entry.role, media=(item,))) - bare) > tokens:
                break
            used, media = used + size, media + 1
        fits = entry.opaque and used + self._size(Entry(entry.role, opaque=entry.opaque)) - bare <= tokens
        return entry._replace(media=entry.media[:media], opaque=entry.opaque if fits else "")


def _frame(entry: Entry) -> Entry:
    """What is left of a message when everything that can be excerpted is taken out."""
    return entry._replace(text="", media=(), opaque="")
