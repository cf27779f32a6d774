"""An entry has one text, but its message may have several blocks. Share a changed text among them."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

_SHORTEST_PROBE = 12
"""Characters. A shorter piece of an excerpt, such as a closing brace, could be from anywhere."""
_GAP = "[...]"


class TextHolder(NamedTuple):
    """A block that holds some of an entry's text."""

    text: str
    is_document: bool
    """If so, what is added to the entry's text stays out of it, and gets a block of its own."""


class Shares(NamedTuple):
    opening: str
    """For a new block before all others."""
    texts: list[str]
    """For each block. One that gets nothing is left out."""
    closing: str
    """For a new block after the others."""


def share_text(blocks: Sequence[TextHolder], before: str, after: str) -> Shares:
    """Share `after` among `blocks`, whose texts together read as `before`."""
    texts = [block.text for block in blocks]
    if after == before:
        return Shares("", texts, "")
    filled = [at for at, text in enumerate(texts) if text.strip()]
    if not filled:
        return Shares("", texts, after)
    first, last = filled[0], filled[-1]
    opening, whole, closing = after.partition(before)
    if not whole:
        for at, text in zip(filled, _align([texts[at] for at in filled], before, after), strict=True):
            texts[at] = text
        return Shares("", texts, "")
    if not blocks[first].is_document:
        opening, texts[first] = "", opening + texts[first]
    if not blocks[last].is_document:
        closing, texts[last] = "", texts[last] + closing
    return Shares(opening.strip(), texts, closing.strip())


def _align(texts: list[str], before: str, after: str) -> list[str]:
    """Cut the excerpt `after` where it passes from one of `texts` to the next."""
    shares = [""] * len(texts)
    low, high = 0, len(texts) - 1
    while low < high and after.startswith(texts[low] + "\n"):
        shares[low], after = texts[low], after[len(texts[low]) + 1 :]
        low += 1
    while low < high and after.endswith("\n" + texts[high]):
        shares[high], after = texts[high], after[: -len(texts[high]) - 1]
        high -= 1
    if low == high:
        shares[low] = after
        return shares
    for at, lines in _lines_by_block(texts, before, after, low, high).items():
        shares[at] = "\n".join(lines)
    return shares


def _lines_by_block(texts: list[str], before: str, after: str, low: int, high: int) -> dict[int, list[str]]:
    """Give each line of `after` to the text that it was taken from, of those from `low` to `high`."""
    starts = [0, *accumulate(len(text) + 1 for text in texts)]
    lines: dict[int, list[str]] = {}
    block, cursor = low, starts[low]
    for line in after.split("\n"):
        # A line that is not found, such as the mark for a gap, stays with the line before it.
        probe = max(line.split(_GAP), key=len).strip()
        is_sure = len(probe) >= _SHORTEST_PROBE or before.startswith(probe, cursor + 1)
        if probe and is_sure and (found := before.find(probe, cursor, starts[high + 1])) >= 0:
            block, cursor = bisect_right(starts, found) - 1, found + len(probe)
        lines.setdefault(block, []).append(line)
    return lines
