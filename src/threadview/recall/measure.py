"""Sizes in tokens, and finding how much fits with few measurements, since each one reads the whole text."""

from collections.abc import Callable, Sequence

Measure = Callable[[str], float]
"""An upper bound on the tokens of a text."""


def tokens_per_character(text: str, measure: Measure) -> float:
    """Estimated from five places in `text`."""
    sample = "".join(text[start : start + 200] for start in range(0, len(text), len(text) // 5 + 200))
    return max(measure(sample) / (len(sample) or 1), 0.02)


def most_that_fit(count: int, tokens: float, size: Callable[[int], float]) -> tuple[int, float]:
    """How many of `count` things fit in `tokens`, and their size. `size(n)` measures the first n.

    Each guess is interpolated from the sizes seen so far, starting from all of them being half too many.
    """
    low, low_size, high, high_size = 0, 0.0, count + 1, 1.5 * tokens + 1
    while high - low > 1 and low_size < 0.97 * tokens:
        share = min(max((tokens - low_size) / (high_size - low_size), 0.1), 0.9)
        guess = low + max(int((high - low) * share), 1)
        if (used := size(guess)) <= tokens:
            low, low_size = guess, used
        else:
            high, high_size = guess, used
    return low, low_size


def equal_share(sizes: Sequence[float], room: float) -> float:
    """The most that each may have of `room`, when what the small ones do not need goes to the others."""
    for taken, size in enumerate(sorted(sizes)):
        if size > (share := room / (len(sizes) - taken)):
            return max(share, 0)
        room -= size
    return max(sizes, default=0)
