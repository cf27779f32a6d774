"""A model of a provider's prompt cache: when it is warm, and what a call then costs."""

from collections.abc import Iterable, Sequence

from threadview.thread.entry import Entry
from threadview.thread.timestamps import unix_seconds

CACHE_READ, CACHE_WRITE = 0.1, 1.25
"""What a cached and a newly cached token cost, in ordinary input tokens."""
LIFETIME = 300
"""The seconds for which an unused prefix stays cached."""


def relative_cost(tokens: float, reused: float) -> float:
    """The cost of a request of `tokens` whose first `reused` are cached, in ordinary input tokens."""
    return reused * CACHE_READ + (tokens - reused) * CACHE_WRITE


def pauses(entries: Sequence[Entry], points: Iterable[int]) -> list[float]:
    """For the call before each of `points`, the seconds since the call before it, or 0 if unknown.

    A call is made as soon as the last message that it sees is there.
    """
    found, before = [], None
    for point in points:
        now = unix_seconds(entries[point - 1].timestamp)
        found.append(0.0 if now is None or before is None else max(now - before, 0.0))
        before = now
    return found
