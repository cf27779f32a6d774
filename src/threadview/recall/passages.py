"""What can be quoted of a message, and where it is cut into the passages that are ranked."""

from collections.abc import Iterator
from itertools import pairwise

from threadview.thread.copies import page_text
from threadview.thread.entry import Call, Entry

LONGEST = 600
"""Characters. A message up to this long is one passage."""
SHOWN_ARGUMENTS = 200
"""Characters of a call's arguments that are searched and quoted with its result."""

_BREAKS = ("\n\n", "\n", "\\n", ". ", "。", "? ", "! ", "},", "; ", ", ", "，", " ", ",")


def quotable(entry: Entry) -> str:
    """The text that a quote's range counts in: the message's own, and then its calls if any is long.

    Short calls need no passages, since each is found and shown whole with its result.
    """
    if not entry.calls or all(len(call.arguments) <= SHOWN_ARGUMENTS for call in entry.calls):
        return entry.text
    return page_text(entry)


def call_ranges(entry: Entry) -> Iterator[tuple[Call, int, int]]:
    """Each call, and where its arguments start and end in `quotable(entry)`."""
    position = len(entry.text) + bool(entry.text)
    for call in entry.calls:
        start = position + len(call.name) + len("(")
        yield call, start, start + len(call.arguments)
        position = start + len(call.arguments) + len(")\n")


def passages_of(entry: Entry, text: str) -> list[tuple[int, int]]:
    """Ranges that cover `text`, which is `quotable(entry)`. None runs from one call into another."""
    if len(text) <= len(entry.text):
        return [(0, len(text))] if len(text) <= LONGEST else list(spans(text))
    between_calls = [end + len(")\n") for _, _, end in call_ranges(entry)][:-1]
    edges = sorted({0, len(entry.text), *between_calls, len(text)})
    return [span for start, end in pairwise(edges) for span in spans(text, LONGEST, start, end)]


def spans(
    text: str, longest: int = LONGEST, start: int = 0, stop: int | None = None
) -> Iterator[tuple[int, int]]:
    """Ranges that cover `text[start:stop]` with no gap, each ending at the strongest break within reach."""
    stop = len(text) if stop is None else stop
    while stop - start > longest:
        # Stopping short of `longest` keeps the last piece from being a scrap.
        low, end = start + longest // 3, start + longest * 5 // 6
        for mark in _BREAKS:
            if (found := text.rfind(mark, low, end)) >= 0:
                end = found + len(mark)
                break
        yield start, end
        start = end
    yield start, stop
