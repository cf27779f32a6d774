"""Fill a number of tokens with the best quotes, measuring as little text as possible."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from threadview.thread.entry import Quote

LABEL_CHARACTERS = 16
"""What a quote's speaker and its share of the dates cost, in characters of prose."""

_MOST_QUOTES = 250
"""The state holds a number for each."""
_FRAME_CHARACTERS = 85
"""The label around a note, and the sentence after it."""
_BYTES_PER_TOKEN = 4.2
"""A first guess. It holds better across scripts than any number of characters does."""
_FULL = 0.975
"""A first try that fills this share of the room is not improved on."""


def joined(quotes: Iterable[Quote]) -> list[Quote]:
    """In order, with those that touch or overlap made one."""
    merged: list[Quote] = []
    for quote in sorted(quotes):
        if merged and (last := merged[-1]).message == quote.message and quote.start <= last.end:
            merged[-1] = Quote(last.message, last.start, max(last.end, quote.end))
        else:
            merged.append(quote)
    return merged


def pack(
    offers: list[Quote],
    lengths: NDArray[np.int32],
    tokens: float,
    measure: Callable[[Sequence[Quote]], float],
    sample: str,
) -> tuple[Quote, ...]:
    """Take `offers` in order while they fit. Each measure corrects the guess of how many characters do.

    `lengths` has the length of each message, and `sample` is some of the text on offer.
    """
    bytes_per_character = len(sample.encode(errors="replace")) / len(sample) if sample else 1
    characters, margin = _BYTES_PER_TOKEN * tokens / bytes_per_character, 0.005
    best: list[Quote] = []
    for attempt in range(10):
        taken, used, exhausted = _fill(offers, lengths, characters)
        quotes = joined(taken)
        if (size := measure(quotes)) <= tokens:
            best = quotes
            if exhausted or attempt or size >= _FULL * tokens:
                break
        elif len(taken) == 1:
            break
        characters = used * tokens / size * (1 - margin)
        margin *= 2.2
    return tuple(best)


def _fill(
    offers: list[Quote], lengths: NDArray[np.int32], characters: float
) -> tuple[list[Quote], int, bool]:
    """The first offer and all others that fit, their characters, and whether more room would add nothing."""
    taken: list[Quote] = []
    held: dict[int, int] = {}
    used, exhausted = _FRAME_CHARACTERS, True
    for offer in offers:
        message, start, end = offer
        count = end - start
        if message in held:  # A whole message takes in its passages, and nothing adds to a whole message.
            count = min(count, lengths.item(message) - held[message])
        if taken and used + count + LABEL_CHARACTERS > characters:
            exhausted = False
        elif count or message not in held:  # A result that is empty still shows its call.
            taken.append(offer)
            held[message] = held.get(message, 0) + count
            used += count + LABEL_CHARACTERS
            if len(taken) == _MOST_QUOTES:
                return taken, used, True
    return taken, used, exhausted
