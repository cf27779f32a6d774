"""Shorten a text to the lines that say most, word for word."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from threadview.recall.excerpts.lines import Lines, about, needles_of
from threadview.recall.measure import Measure, most_that_fit, tokens_per_character
from threadview.recall.passages import spans

Span = tuple[int, int]

_GAP_CHARACTERS = 24
_REPEATED = 30
"""A shape with this many lines is a log's routine. Fewer are more likely the rows of a table."""
_ROUTINE_LINES = 24
_BARE_LINK = re.compile(r"\W*(?:\w+\W{1,4})?(?:https?://|/)[^\s]+\s*")
"""A line that is only an address, perhaps after a key. The line before it says whose it is."""


class Excerpt(NamedTuple):
    text: str
    """What to send, marks included."""
    kept: tuple[Span, ...]
    """The ranges of the original that it shows word for word. None are claimed for JSON that is rewritten."""


def excerpt_of_lines(
    text: str, tokens: float, measure: Measure, *, question: str, title: str, offsets: bool
) -> Excerpt:
    """At most `tokens` of `text`, or else the bare title. With `offsets`, gaps say where they start."""
    lines = Lines(text)
    rate = tokens_per_character(text, measure)
    characters = int(max(tokens - measure(title), 0) / rate)

    def show(picks: list[Span]) -> Excerpt:
        kept = _joined(picks)
        return Excerpt(_marked(text, lines, kept, title, counts=tokens >= 80, offsets=offsets), kept)

    def size(picks: list[Span]) -> float:
        return measure(show(picks).text)

    def most(picks: list[Span]) -> tuple[int, float]:
        return most_that_fit(len(picks), tokens, lambda count: size(picks[:count]))

    for width in (characters // 3, characters // 8, 8):
        picks = _Picker(lines, question, max(width, 8)).pick(characters * 3 // 2 + 100)
        count, used = most(picks)
        if not count:
            continue
        # A paragraph that does not fit may leave much room, so some of it goes in, beside what it adjoins.
        if count < len(picks) and (spare := int((tokens - used) / rate * 0.8)) > max(characters / 10, 60):
            pieces = list(spans(text, spare, *picks[count]))
            piece = pieces[-1] if any(start == pieces[-1][1] for start, _ in picks[:count]) else pieces[0]
            if size(more := [*picks[:count], piece]) <= tokens:
                return show(more)
        return show(picks[:count])
    return Excerpt(title, ())


class _Picker:
    """Takes lines from several queues in turn, so that no kind of line can crowd out the others."""

    def __init__(self, lines: Lines, question: str, width: int) -> None:
        self.lines, self.width = lines, width
        self.order = range(len(lines.texts))
        edges = [at for at in (*self.order[:-4:-1], *self.order[:3]) if {"?", "？"} & set(lines.texts[at])]
        # A paste that comes with no question has its own, at one end.
        self.asking = [] if question else edges[:2]
        self.needles = needles_of(question or " ".join(lines.texts[at] for at in self.asking))
        self.taken: set[int] = set()
        self.shapes: Counter[bytes] = Counter()
        self.seen: set[str] = set()

    def pick(self, characters: int) -> list[Span]:
        """Ranges in order of worth, about `characters` in all."""
        lines = self.lines
        matching, failing, rare = lines.matching(self.needles), lines.failing(), lines.rare()
        queues = [
            (iter(self.asking), 8.0),
            (self._fresh(iter(matching), 8), 4.0),
            # Source code speaks of errors all the time, and is better read in long runs.
            (iter(failing), 3.0 if len(failing) < 30 else 1.0),
            (self._fresh(iter(rare), 4), 2.0),
            (self._fresh(iter(self.order), 2), 2.0),
            (self._fresh(reversed(self.order), 3), 1.5),
            (self._fresh(self._around(matching[:3] + failing[:2]), 6), 2.0),
        ]
        spent = dict.fromkeys(range(len(queues)), 0.0)
        rest = self._routine()
        picks: list[Span] = []
        while characters > 0:
            turn = min(spent, key=spent.__getitem__, default=None)
            at = next(
                (at for at in (rest if turn is None else queues[turn][0]) if at not in self.taken), None
            )
            if at is None:
                if turn is None:
                    break
                del spent[turn]
                continue
            start, end = self._with_link(at) or self._clipped(at)
            cost = end - start + _GAP_CHARACTERS * (at - 1 not in self.taken and at + 1 not in self.taken)
            self.taken.add(at)
            self.shapes[lines.shapes[at]] += 1
            self.seen.add(lines.texts[at])
            picks.append((start, end))
            characters -= cost
            if turn is not None:
                spent[turn] += cost / queues[turn][1]
        return picks

    def _fresh(self, positions: Iterator[int], most: int) -> Iterator[int]:
        """Folds repeats to `most` of a routine shape. Short lines stay, to keep code and prose whole."""
        lines, short = self.lines, 0
        for at in positions:
            shape, text = lines.shapes[at], lines.texts[at]
            if lines.copies[shape] >= _REPEATED and self.shapes[shape] >= most:
                repeat = True
            else:
                repeat = text in self.seen and lines.copies[shape] > 4
            if not repeat:
                short = 0
                yield at
            elif short < 3 and len(text.strip()) < 16 and (at - 1 in self.taken or at + 1 in self.taken):
                short += 1
                yield at

    def _around(self, centres: list[int]) -> Iterator[int]:
        for distance in range(1, 30):
            for centre in centres:
                yield from (at for at in (centre + distance, centre - distance) if at in self.order)

    def _routine(self) -> Iterator[int]:
        """With room to spare, more lines of the same shapes: all that fit if they are figures or links."""
        shown = 0
        for at, text in enumerate(self.lines.texts):
            if text not in self.seen:
                is_link = "://" in text or "](" in text
                shown += not is_link and sum(map(str.isalpha, text)) > len(text) / 4
                if shown > _ROUTINE_LINES:
                    return
                yield at

    def _with_link(self, at: int) -> Span | None:
        """A title and the link on the line below it, which are of use only together."""
        texts, offsets = self.lines.texts, self.lines.offsets
        for title in (at - 1, at):
            if title < 0 or title + 1 >= len(texts) or offsets[title + 2] - offsets[title] > self.width:
                continue
            if _BARE_LINK.fullmatch(texts[title + 1]) and not _BARE_LINK.fullmatch(texts[title]):
                self.taken.update((title, title + 1))
                return offsets[title], offsets[title + 2]
        return None

    def _clipped(self, at: int) -> Span:
        text, offset = self.lines.texts[at], self.lines.offsets[at]
        width = self.width if self.taken else 2 * self.width
        if len(text) <= width:
            return offset, offset + len(text)
        pieces = list(spans(text, width))
        if at and at == self.order[-1]:
            pieces.reverse()
        start, end = max(pieces, key=lambda piece: about(text[slice(*piece)], self.needles))
        return offset + start, offset + end


def _joined(picks: list[Span]) -> tuple[Span, ...]:
    kept: list[Span] = []
    for start, end in sorted(picks):
        # A gap shorter than its mark is not worth leaving.
        if kept and start - kept[-1][1] <= _GAP_CHARACTERS // 2:
            start, earlier_end = kept.pop()
            end = max(end, earlier_end)
        kept.append((start, end))
    return tuple(kept)


def _marked(
    text: str, lines: Lines, kept: tuple[Span, ...], title: str, *, counts: bool, offsets: bool
) -> str:
    def gap(start: int, end: int) -> str:
        if not counts:
            return "[...]"
        return f"[... {lines.amount(start, end)}{f' from character {start}' * offsets} left out]"

    parts, position = [title], 0
    for start, end in kept:
        if start > position:
            parts.append(gap(position, start))
        parts.append(text[start:end].removesuffix("\n"))
        position = end
    if position < len(text):
        parts.append(gap(position, len(text)))
    return "\n".join(parts)
