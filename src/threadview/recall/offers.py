"""From a shortlist of passages to the quotes that are worth their tokens, less what is already shown."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from threadview.recall.catalog import Catalog
from threadview.recall.language.question import Question, content
from threadview.recall.language.terms import FAULT_STEMS
from threadview.recall.matching import Scores
from threadview.recall.packing import LABEL_CHARACTERS, joined
from threadview.recall.passages import LONGEST, SHOWN_ARGUMENTS, quotable, spans
from threadview.recall.shortlist import LEAST_ODDS, Shortlist, likeliest
from threadview.thread.entry import Entry, Quote

_AMONG_BEST = 0.1
_MOST_OFFERS = 400
_SHORTEST_QUOTE = 8
"""Tokens, on average, in a chat of short messages."""
_CHARACTERS_PER_TOKEN = 6
"""More than any prose has."""
_SENTENCE_END = re.compile(r"[.?!] |[\n。]|},")
_WHOLE_MESSAGE = -1


class Shown(NamedTuple):
    """What the view holds already."""

    whole: Collection[int]
    """The positions of messages that are sent whole."""
    parts: Sequence[Quote]
    """The ranges that excerpts and earlier recall show."""


class Offers:
    """What a question's shortlist has to add to one view."""

    def __init__(
        self, catalog: Catalog, entries: Sequence[Entry], question: Question, listed: Shortlist, shown: Shown
    ) -> None:
        self.shown = shown
        self._lengths, self._entries, self._listed = catalog.messages["length"], entries, listed
        self._wanted, self._about_a_fault = {*question.stems, *question.context}, question.about_a_fault
        self._texts: dict[int, str] = {}
        self._rests: dict[int, list[Quote]] = {}
        """For each row of the shortlist that is shown in part, what is left of it."""
        self._odds = self._unshown_odds()
        """For each row, or 0 if it has nothing left to show."""

    def unseen(self) -> float:
        """The share of the odds that is not shown. They are squared, so a long tail counts for little."""
        message = self._listed.message
        firsts = np.concatenate([[True], message[1:] != message[:-1]]).nonzero()[0]
        hidden, every = (np.maximum.reduceat(odds, firsts) for odds in (self._odds, self._listed.odds))
        return float(hidden @ hidden / (every @ every + 1e-30))

    def characters(self) -> int:
        return int((self._listed.end - self._listed.start) @ (self._odds > 0))

    def best_first(self, tokens: float) -> list[Quote]:
        """Enough quotes to fill `tokens`, with some choice at the end."""
        offers: list[Quote] = []
        copies: dict[bytes, int] = {}
        # Texts that differ only in their numbers are one text, unless they are among the best.
        distinct = ((self._listed.message_odds > _AMONG_BEST) & (self._listed.fit > 0)).tolist()
        characters = _CHARACTERS_PER_TOKEN * tokens + 1000
        for row, message, start, end in self._in_order(int(min(tokens / _SHORTEST_QUOTE + 16, _MOST_OFFERS))):
            if row != _WHOLE_MESSAGE:
                call = self._entries[message].answers
                said = self._text(message)[start:end]
                text = (said + call.arguments[:SHOWN_ARGUMENTS] if call else said).encode(errors="replace")
                shape = text if distinct[row] else text.translate(None, b"0123456789")
                copies[shape] = count = copies.get(shape, 0) + 1
                if count > 2:  # Twice, because a decision that was changed and changed back is said twice.
                    continue
            if row in self._rests:
                offers += [self._in_sentences(rest, start, end) for rest in self._rests[row]]
            else:
                offers.append(Quote(message, start, end))
            if end - start <= LONGEST and (characters := characters - (end - start) - LABEL_CHARACTERS) < 0:
                break
        return offers

    def narrowed(self, quote: Quote) -> Quote:
        """The part of `quote` that matches best, which is at least a fifth shorter."""
        pieces = spans(self._text(quote.message), (quote.end - quote.start) * 4 // 5, quote.start, quote.end)
        return max((Quote(quote.message, *piece) for piece in pieces), key=self._overlap)

    def _in_order(self, most: int) -> Iterator[tuple[int, int, int, int]]:
        """The likeliest passage, then passages and whole messages by their worth for each character."""
        listed, rows = self._listed, likeliest(self._odds, most)[::-1]
        if not len(rows):
            return iter(())
        message, start, end = listed.message.take(rows), listed.start.take(rows), listed.end.take(rows)
        worth = listed.worth.take(rows) / (end - start + LABEL_CHARACTERS)
        worth[self._odds.take(rows).argmax()] = np.inf
        offers = list(zip(rows.tolist(), message.tolist(), start.tolist(), end.tolist(), strict=True))
        worths = worth.tolist()

        lengths, touched = self._lengths.take(message), {part.message for part in self.shown.parts}
        whole_worth = listed.message_odds.take(rows) / np.maximum(lengths, 1)
        for at in ((end - start < lengths) & (whole_worth > LEAST_ODDS / 100)).nonzero()[0].tolist():
            if (position := offers[at][1]) not in touched:
                touched.add(position)
                offers.append((_WHOLE_MESSAGE, position, 0, lengths.item(at)))
                worths.append(whole_worth.item(at))
        return map(offers.__getitem__, sorted(range(len(offers)), key=worths.__getitem__, reverse=True))

    def _unshown_odds(self) -> Scores:
        listed, whole = self._listed, set(self.shown.whole)
        messages = listed.message.tolist()
        odds, among = listed.odds.copy(), set(messages)
        parts = [part for part in self.shown.parts if part.message in among]
        whole.update([at for at, start, end in parts if end - start >= self._lengths.item(at)])
        for part in joined(part for part in parts if part.message not in whole):
            low, high = listed.message.searchsorted([part.message, part.message + 1]).tolist()
            first = low + int(listed.end[low:high].searchsorted(part.start, "right"))
            for row in range(first, low + int(listed.start[low:high].searchsorted(part.end))):
                odds[row] *= self._subtract(row, part)
        odds[[row for row, message in enumerate(messages) if message in whole]] = 0
        return odds

    def _subtract(self, row: int, part: Quote) -> bool:
        """Takes what `part` shows from a passage. The rest is worth quoting if it holds most of the match."""
        passage = Quote(part.message, self._listed.start.item(row), self._listed.end.item(row))
        pieces = [piece for rest in self._rests.get(row, [passage]) for piece in _without(rest, part)]
        least = self._overlap(passage) / 2 if pieces else 0
        self._rests[row] = [piece for piece in pieces if self._overlap(piece) > least]
        return bool(self._rests[row])

    def _text(self, message: int) -> str:
        entry = self._entries[message]
        if entry.calls and message not in self._texts:
            self._texts[message] = quotable(entry)
        return self._texts[message] if entry.calls else entry.text

    def _overlap(self, quote: Quote) -> int:
        said = content(self._text(quote.message)[quote.start : quote.end])
        # The line that failed outweighs the words that it shares with those that passed.
        fault = self._about_a_fault and not FAULT_STEMS.isdisjoint(said)
        return len(self._wanted.intersection(said)) + fault * len(self._wanted)

    def _in_sentences(self, rest: Quote, first: int, last: int) -> Quote:
        """What an excerpt left out may start mid-sentence, and mislead. So a few words are repeated."""
        text = self._text(rest.message)
        ends = [first, *(match.end() for match in _SENTENCE_END.finditer(text, first, last)), last]
        start = max(end for end in ends if end <= rest.start)
        return Quote(rest.message, start, min(end for end in ends if end >= rest.end))


def _without(quote: Quote, part: Quote) -> Iterator[Quote]:
    if quote.start < part.start:
        yield quote._replace(end=min(quote.end, part.start))
    if quote.end > part.end:
        yield quote._replace(start=max(quote.start, part.end))
