"""Fill a number of tokens with the best quotes, measuring as little text as possible."""

from collections.abc import Iterable, Sequence

from threadview.recall.excerpt import Measure
from threadview.recall.note import line, render
from threadview.thread.entry import Entry, Quote

LABEL_CHARACTERS = 20
"""What a quote's speaker and its share of the dates cost, in characters of prose."""

_MOST_QUOTES = 150
_FRAME_TOKENS = 20
_DATE_TOKENS = 4
_TRIES = 12


def joined(quotes: Iterable[Quote]) -> list[Quote]:
    """In order, with those that touch or overlap made one."""
    merged: list[Quote] = []
    for quote in sorted(quotes):
        if merged and (last := merged[-1]).message == quote.message and quote.start <= last.end:
            merged[-1] = Quote(last.message, last.start, max(last.end, quote.end))
        else:
            merged.append(quote)
    return merged


def pack(offers: list[Quote], entries: Sequence[Entry], tokens: float, measure: Measure) -> tuple[Quote, ...]:
    """Take `offers` in order while they fit: first by their length, then by their measure near the limit."""
    sample = " ".join(entries[at].text[start : min(end, start + 120)] for at, start, end in offers[:5])
    rate = measure(sample) / (len(sample) or 1)
    taken: list[Quote] = []
    held: dict[int, int] = {}

    def characters(offer: Quote) -> int:
        """What it adds: a whole message takes in its passages, and nothing adds to a whole message."""
        rest = len(entries[offer.message].text) - held.get(offer.message, 0)
        return min(offer.end - offer.start, rest)

    def take(offer: Quote, count: int) -> None:
        taken.append(offer)
        held[offer.message] = held.get(offer.message, 0) + count

    def size(offer: Quote) -> float:
        return measure(line(offer, entries[offer.message])) + 1

    left, passed = tokens - _FRAME_TOKENS, []
    for offer in offers:
        if count := characters(offer):
            if (guess := (count + LABEL_CHARACTERS) * rate) <= left and len(taken) < _MOST_QUOTES:
                take(offer, count)
                left -= guess
            else:
                passed.append(offer)

    left = tokens - measure(render(joined(taken), entries))
    fitting, tries = len(taken) if left >= 0 else 0, _TRIES
    for offer in passed:
        if left < 2 * _DATE_TOKENS or not tries or len(taken) >= _MOST_QUOTES:
            break
        if (count := characters(offer)) and count * rate < 1.3 * left:
            if (cost := size(offer) + _DATE_TOKENS * bool(entries[offer.message].timestamp)) <= left:
                take(offer, count)
                left -= cost
            else:
                tries -= 1

    # Tokens do not add up exactly, so only a measure of the whole note settles it.
    while len(taken) > fitting:
        if left >= 0 and (left := tokens - measure(render(joined(taken), entries))) >= 0:
            break
        while left < 0 and len(taken) > fitting:
            left += size(taken.pop())
    return tuple(joined(taken))
