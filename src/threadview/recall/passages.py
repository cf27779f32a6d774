"""Where a long text is cut into the pieces that are ranked and quoted."""

from collections.abc import Iterator

LONGEST = 600
"""Characters. A message up to this long is one passage."""

_BREAKS = ("\n\n", "\n", "\\n", ". ", "。", "? ", "! ", "},", "; ", ", ", "，", " ", ",")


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
