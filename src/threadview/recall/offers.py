"""From the odds of each message to the quotes that are worth their tokens, less what is already shown."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from threadview.recall.catalog import Catalog
from threadview.recall.logs import passage_odds
from threadview.recall.matching import Scores
from threadview.recall.measure import Measure
from threadview.recall.note import render
from threadview.recall.packing import LABEL_CHARACTERS, joined
from threadview.recall.passages import LONGEST, spans
from threadview.recall.question import Question, content
from threadview.recall.signals import best_of
from threadview.recall.terms import FAULT_STEMS, MENDING_STEMS
from threadview.thread.entry import Entry, Quote

_LEAST_ODDS = 3e-4
"""Against the best message. Anything less likely is left out, however much room there is."""
_PART = 0.2
"""What the best passage of a long message is worth, against all of it."""
_AMONG_BEST = 0.1
_MOST_OFFERS = 400
_SENTENCE_END = re.compile(r"[.?!] |[\n。]|},")


class Shown(NamedTuple):
    """What the view holds already."""

    whole: Collection[int]
    """The positions of messages that are sent whole."""
    parts: Sequence[Quote]
    """The ranges that excerpts and earlier recall show."""


class _Hidden(NamedTuple):
    odds: Scores
    """Of each passage, or 0 if it has nothing left to show."""
    rests: dict[int, list[Quote]]
    """What is left of each passage that is shown in part."""


class Candidates:
    def __init__(
        self, catalog: Catalog, entries: Sequence[Entry], question: Question, odds: Scores, fit: Scores
    ) -> None:
        """`odds` are for messages. `fit` says how well each passage matches."""
        self._catalog, self._entries, self._odds, self._fit = catalog, entries, odds, fit
        self._wanted = {*question.stems, *question.context}
        self._mending = not self._wanted.isdisjoint(FAULT_STEMS | MENDING_STEMS)
        self._message, self._start, self._end = (
            catalog.passages[name][: len(fit)] for name in ("message", "start", "end")
        )
        self._passage_odds = odds
        if len(fit) > len(odds):
            best = best_of(catalog, fit, len(odds))[self._message]
            # Where nothing matches, as in the reply to a matching question, the opening stands for the rest.
            shares = np.where(best > 0, np.square(np.square(fit / (best + 1e-9))), self._start == 0)
            self._passage_odds = passage_odds(catalog, odds, shares, mending=self._mending)
        self._last: tuple[Shown, _Hidden] | None = None

    def unseen(self, shown: Shown) -> float:
        """The share of the odds that is not shown. They are squared, so a long tail counts for little."""
        hidden = best_of(self._catalog, self._hidden(shown).odds, len(self._odds))
        return float(np.square(hidden).sum() / (np.square(self._odds).sum() + 1e-30))

    def characters(self, shown: Shown) -> int:
        likely = (self._hidden(shown).odds >= _LEAST_ODDS).nonzero()[0]
        return int((self._end[likely] - self._start[likely]).sum())

    def offers(self, shown: Shown, tokens: float, measure: Measure) -> list[Quote]:
        """The likeliest passage, then passages and whole messages by their odds for each character."""
        odds, rests = self._hidden(shown)
        chosen = (odds >= _LEAST_ODDS).nonzero()[0][::-1]  # Between equals, the newer is likelier to hold.
        if not len(chosen):
            return []
        odds = odds[chosen]
        if len(chosen) > (most := int(min(tokens / 12 + 16, _MOST_OFFERS))):
            cut = np.partition(odds, -most)[-most]
            best = np.concatenate([(odds > cut).nonzero()[0], (odds == cut).nonzero()[0]])[:most]
            chosen, odds = chosen[best], odds[best]
        message, start, end = self._message[chosen], self._start[chosen], self._end[chosen]
        lengths = self._catalog.messages["length"]
        partial = end - start < lengths[message]
        worth = odds * np.where(partial, _PART, 1) / (end - start + LABEL_CHARACTERS)
        worth[odds.argmax()] = np.inf

        touched = {part.message for part in shown.parts}
        long = np.array(sorted(set(message[partial].tolist()) - touched), np.intp)
        long = long[self._odds[long] / lengths[long] > _LEAST_ODDS / 100]
        order = (-np.concatenate([worth, self._odds[long] / lengths[long]])).argsort(kind="stable")
        columns = ((chosen, -1 - long), (message, long), (start, 0 * long), (end, lengths[long]))

        offers: list[Quote] = []
        copies: dict[bytes, int] = {}
        wanted = 8 * tokens + 1000  # Characters: enough to fill the note, with some choice at the end.
        for number, at, first, last in zip(
            *(np.concatenate(pair)[order].tolist() for pair in columns), strict=True
        ):
            if number >= 0:
                text = self._entries[at].text[first:last].encode(errors="replace")
                # Texts that differ only in their numbers are one text, unless they are among the best.
                best_match = self._odds[at] > _AMONG_BEST and self._fit[number]
                shape = text if best_match else text.translate(None, b"0123456789")
                copies[shape] = count = copies.get(shape, 0) + 1
                if count > 2:  # Twice, because a decision that was changed and changed back is said twice.
                    continue
            if number in rests:
                offers += [self._in_sentences(rest, first, last) for rest in rests[number]]
            else:
                offers.append(Quote(at, first, last))
            if last - first <= LONGEST and (wanted := wanted - (last - first) - LABEL_CHARACTERS) < 0:
                break
        return [self._narrowed(offers[0], tokens, measure), *offers[1:]]

    def _hidden(self, shown: Shown) -> _Hidden:
        if self._last and self._last[0] is shown:
            return self._last[1]
        before, odds = len(self._odds), self._passage_odds.copy()
        visible = [at for at in shown.whole if at < before]
        rests: dict[int, list[Quote]] = {}
        for part in joined(part for part in shown.parts if part.message < before):
            if part.end - part.start >= len(self._entries[part.message].text):
                visible.append(part.message)
                continue
            first, last = (self._catalog.passages_before(part.message + step) for step in (0, 1))
            low = first + int(self._end[first:last].searchsorted(part.start, "right"))
            high = first + int(self._start[first:last].searchsorted(part.end))
            for at in (odds[low:high].nonzero()[0] + low).tolist():
                passage = Quote(part.message, int(self._start[at]), int(self._end[at]))
                pieces = [piece for rest in rests.get(at, [passage]) for piece in _without(rest, part)]
                # The rest is worth quoting only if it holds most of what the passage matched.
                least = self._overlap(passage) / 2 if pieces else 0
                rests[at] = [piece for piece in pieces if self._overlap(piece) > least]
                odds[at] *= bool(rests[at])
        covered = np.zeros(before, bool)
        covered[visible] = True
        odds[covered[self._message]] = 0
        self._last = shown, _Hidden(odds, rests)
        return self._last[1]

    def _overlap(self, quote: Quote) -> int:
        said = content(self._entries[quote.message].text[slice(*quote[1:])])
        # The line that failed outweighs the words that it shares with those that passed.
        fault = self._mending and not FAULT_STEMS.isdisjoint(said)
        return len(self._wanted.intersection(said)) + fault * len(self._wanted)

    def _in_sentences(self, rest: Quote, first: int, last: int) -> Quote:
        """What an excerpt left out may start mid-sentence, and mislead. So a few words are repeated."""
        text = self._entries[rest.message].text
        ends = [first, *(match.end() for match in _SENTENCE_END.finditer(text, first, last)), last]
        start = max(end for end in ends if end <= rest.start)
        return Quote(rest.message, start, min(end for end in ends if end >= rest.end))

    def _narrowed(self, quote: Quote, tokens: float, measure: Measure) -> Quote:
        """A little of the best passage is worth more than all of a worse one."""
        while (length := quote.end - quote.start) > 40 and tokens < 3 * length + 100:
            if measure(render([quote], self._entries)) <= tokens:
                break
            pieces = spans(self._entries[quote.message].text, length * 4 // 5, quote.start, quote.end)
            quote = max((Quote(quote.message, *piece) for piece in pieces), key=self._overlap)
        return quote


def _without(quote: Quote, part: Quote) -> Iterator[Quote]:
    if quote.start < part.start:
        yield quote._replace(end=min(quote.end, part.start))
    if quote.end > part.end:
        yield quote._replace(start=max(quote.start, part.end))
