"""Shortening one long text."""

from collections.abc import Callable
from typing import NamedTuple

Measure = Callable[[str], float]


class Excerpt(NamedTuple):
    text: str
    kept: tuple[tuple[int, int], ...]


def excerpt(
    text: str, tokens: float, measure: Measure, *, question: str = "", reference: int | None = None
) -> Excerpt:
    title = "[Excerpt]" if reference is None else f"[Excerpt of message {reference}]"
    half = min(int(tokens * 2), len(text) // 2)
    while half > 0:
        marked = f"{title}\n{text[:half]}\n[...]\n{text[-half:]}"
        if measure(marked) <= tokens:
            return Excerpt(marked, ((0, half), (len(text) - half, len(text))))
        half = int(half * 0.85)
    return Excerpt(title, ())
