"""Make one step smaller: mask its results, or excerpt whatever in it is too large."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from threadview.recall import excerpt
from threadview.thread.entry import Call, Entry, to_json
from threadview.thread.piece import Piece
from threadview.tokens.meter import Meter

SMALLEST_EXCERPT = 32
_MASKED_ARGUMENTS = 96
_SURELY_LARGE = 200  # Characters per token that no real text reaches, to avoid counting megabytes.


class Shortener(NamedTuple):
    meter: Meter
    question: str
    """The question of the step's own turn, so that later questions do not change the excerpt."""
    current_turn: bool

    def mask(self, pieces: Sequence[Piece]) -> list[Piece]:
        """Keep the record of what was done, without the bulk of what was written or returned."""
        return [self._mask(piece) for piece in pieces]

    def fit(self, pieces: list[Piece], tokens: float) -> list[Piece]:
        """The step within `tokens`, or failing that as small as it can be made."""
        sizes = [self._size(piece.entry) for piece in pieces]
        if sum(sizes) <= tokens:
            return pieces
        pieces = self._shed(pieces, tokens)
        if len(pieces) != len(sizes) or pieces[0].fate == "excerpted":
            sizes = [self._size(piece.entry) for piece in pieces]
        frames = [self._size(_frame(piece.entry)) for piece in pieces]
        # Every call keeps a little of its arguments, so the calling message is given that much first.
        frames[0] = min(sizes[0], frames[0] + self._least_arguments(pieces[0].entry))
        level = fair_share(
            [size - frame for size, frame in zip(sizes, frames, strict=True)], tokens - sum(frames)
        )
        level = max(level, SMALLEST_EXCERPT)
        return [
            piece if size <= frame + level else self._excerpt(piece, frame + level)
            for piece, size, frame in zip(pieces, sizes, frames, strict=True)
        ]

    def _size(self, entry: Entry) -> float:
        return self.meter.entry(entry, current_turn=self.current_turn).upper

    def _least(self, text: str) -> float:
        return min(self.meter.measure(text[: SMALLEST_EXCERPT * _SURELY_LARGE]), SMALLEST_EXCERPT)

    def _least_arguments(self, entry: Entry) -> float:
        return sum(self._least(call.arguments) for call in entry.calls)

    def _mask(self, piece: Piece) -> Piece:
        entry = piece.entry
        if entry.role == "tool" and (
            entry.media or entry.opaque or self._least(entry.text) >= SMALLEST_EXCERPT
        ):
            entry = entry._replace(
                text=f"[result left out: stored message {piece.position}]", media=(), opaque=""
            )
            return Piece(piece.position, entry, "masked", "an old result, masked to make room", ())
        calls = tuple(self._call(call, _MASKED_ARGUMENTS) for call in entry.calls)
        if calls == entry.calls:
            return piece
        reason = "an old call's long arguments, shortened to make room"
        return piece._replace(entry=entry._replace(calls=calls), fate="excerpted", reason=reason)

    def _shed(self, pieces: list[Piece], tokens: float) -> list[Piece]:
        """Drop what cannot be excerpted, if the step cannot fit otherwise: reasoning, then the last calls."""
        first, *results = pieces
        entry = first.entry
        least = {
            result.entry.call_id: self._size(_frame(result.entry))
            + (
                SMALLEST_EXCERPT
                if result.entry.media or result.entry.opaque
                else self._least(result.entry.text)
            )
            for result in results
        }

        def fits(entry: Entry) -> bool:
            own = self._size(_frame(entry)) + self._least_arguments(entry) + SMALLEST_EXCERPT
            return own + sum(least[call.id] for call in entry.calls) <= tokens

        if entry.role == "user" or fits(entry):
            return pieces
        if entry.reasoning and not fits(entry._replace(calls=entry.calls[:1])):
            entry = entry._replace(reasoning=None)
        low, high = min(1, len(entry.calls)), len(entry.calls)
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (
                (middle, high) if fits(entry._replace(calls=entry.calls[:middle])) else (low, middle - 1)
            )
        if dropped := len(entry.calls) - low:
            text = f"[{dropped} more calls and their results left out]\n{entry.text}".rstrip()
            entry = entry._replace(text=text, calls=entry.calls[:low])
        if entry is first.entry:
            return pieces
        kept = {call.id for call in entry.calls}
        first = first._replace(
            entry=entry, fate="excerpted", reason="its reasoning or some calls did not fit"
        )
        return [first, *(result for result in results if result.entry.call_id in kept)]

    def _excerpt(self, piece: Piece, tokens: float) -> Piece:
        entry = piece.entry
        # An attachment cannot be cut, so it stays only if it leaves the text a share.
        limit = tokens - self._least(entry.text) - self._least_arguments(entry) - SMALLEST_EXCERPT / 2
        used = frame = self._size(_frame(entry))
        bare = self._size(Entry(entry.role))
        media = 0
        for item in entry.media:
            if used + (size := self._size(Entry(entry.role, media=(item,))) - bare) > limit:
                break
            used, media = used + size, media + 1
        opaque = (
            entry.opaque
            if entry.opaque
            and used - frame + self._size(_frame(entry)._replace(opaque=entry.opaque)) <= limit
            else ""
        )
        lost = len(entry.media) - media + (opaque != entry.opaque)
        marker = f"\n[{lost} attachment(s) left out]" if lost else ""
        entry = entry._replace(media=entry.media[:media], opaque=opaque)
        room = tokens - self._size(_frame(entry)._replace(text=marker, media=entry.media, opaque=opaque))
        sizes = [self.meter.measure(text) for text in (entry.text, *(call.arguments for call in entry.calls))]
        # Framing that depends on the content, such as a charge for each argument, can take a second try.
        for _ in range(4):
            level = fair_share(sizes, room)
            text, kept = entry.text, piece.kept
            if sizes[0] > level:
                text, kept = excerpt(
                    text, level, self.meter.measure, question=self.question, reference=piece.position
                )
            shortened = entry._replace(
                text=(text + marker).strip() if marker else text,
                calls=tuple(self._call(call, level) for call in entry.calls),
            )
            if (over := self._size(shortened) - tokens) <= 0:
                break
            room = min(room, sum(sizes)) - over - 2
        return Piece(piece.position, shortened, "excerpted", "too large to send whole", kept)

    def _call(self, call: Call, tokens: float) -> Call:
        """Arguments stay a JSON object, with their keys where there is room for them."""
        if len(call.arguments) < tokens * _SURELY_LARGE and self.meter.measure(call.arguments) <= tokens:
            return call
        whole = {"excerpt": call.arguments}
        try:
            parsed = json.loads(call.arguments)
        except (ValueError, RecursionError):
            parsed = None
        for fields in (parsed, whole) if isinstance(parsed, dict) else (whole,):
            room = tokens - self.meter.measure(to_json(dict.fromkeys(fields, "")))
            for share in (0.9, 0.6) if room > 0 else ():  # Escaping makes the text longer again.
                if self.meter.measure(arguments := self._object(fields, room * share)) <= tokens:
                    return call._replace(arguments=arguments)
        return call._replace(arguments='{"excerpt":"..."}')

    def _object(self, fields: dict[str, Any], tokens: float) -> str:
        texts = [
            value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for value in fields.values()
        ]
        sizes = list(map(self.meter.measure, texts))
        level = fair_share(sizes, tokens)
        return to_json(
            {
                key: value if size <= level else excerpt(text, level, self.meter.measure).text
                for (key, value), text, size in zip(fields.items(), texts, sizes, strict=True)
            }
        )


def _frame(entry: Entry) -> Entry:
    """What is left of a message when everything that can be excerpted is taken out."""
    calls = tuple(call._replace(arguments="{}") for call in entry.calls)
    return entry._replace(text="", calls=calls, media=(), opaque="")


def fair_share(sizes: Sequence[float], room: float) -> float:
    """The highest level at which items, each cut down to that level, fit in `room`."""
    for taken, size in enumerate(sorted(sizes)):
        if size > (level := room / (len(sizes) - taken)):
            return max(level, 0)
        room -= size
    return max(sizes, default=0)
