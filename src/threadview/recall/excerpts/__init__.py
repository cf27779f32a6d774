"""Shorten one long text to the parts that say most, with every gap marked."""

from threadview.recall.excerpts.by_lines import Excerpt, excerpt_of_lines
from threadview.recall.excerpts.by_records import excerpt_of_json
from threadview.recall.measure import Measure

__all__ = ["Excerpt", "excerpt"]

_LEAST_FOR_JSON = 60
"""Tokens. In fewer, the keys and brackets around a value leave no room for it."""


def excerpt(
    text: str, tokens: float, measure: Measure, *, question: str = "", reference: int | None = None
) -> Excerpt:
    """At most `tokens` of `text`, or failing that a bare mark. `reference` is its message's number."""
    title = "[Excerpt]" if reference is None else f"[Excerpt of stored message {reference}]"
    offsets = reference is not None and tokens >= 400
    if tokens >= _LEAST_FOR_JSON:
        outline = excerpt_of_json(text, tokens, measure, question=question, title=title, offsets=offsets)
        if outline:
            return Excerpt(outline, ())
    return excerpt_of_lines(text, tokens, measure, question=question, title=title, offsets=offsets)
