"""One question's ranking of the past: how much of it is needed, and which passages."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from threadview.recall import weights
from threadview.recall.catalog import Catalog
from threadview.recall.excerpt import Measure
from threadview.recall.matching import Scores, match
from threadview.recall.note import render
from threadview.recall.packing import LABEL_CHARACTERS, joined, pack
from threadview.recall.passages import spans
from threadview.recall.question import Question, content
from threadview.recall.signals import best_of, signals
from threadview.thread.entry import Entry, Quote

_LEAST_ODDS = 1e-3
"""Against the best message. Anything less likely is left out, however much room there is."""
_PART = 0.3
"""What the best passage of a long message is worth, against all of it."""
_STATEMENT = 0.3
"""The demand of a turn that asks nothing, against a question's."""
_MOST_OFFERS = 400


class Shown(NamedTuple):
    """What the view holds already."""

    whole: Collection[int]
    """The positions of messages that are sent whole."""
    parts: Sequence[Quote]
    """The ranges that excerpts and earlier recall show."""


def _ramp(value: float, low: float, high: float) -> float:
    return min(max(float(value - low) / (high - low), 0), 1)


class Ranking:
    warning: str | None = None

    def __init__(
        self,
        catalog: Catalog,
        entries: Sequence[Entry],
        question: Question,
        meaning: Scores | None,
        before: int,
    ) -> None:
        self._catalog, self._entries, self._question, self._before = catalog, entries, question, before
        self._relevance = 0.0
        if not before or not (question.stems or question.context or question.periods or question.speakers):
            return
        matches = match(catalog, question, before)
        self.signals = found = signals(catalog, question, matches, meaning, before)
        fitted = weights.BY_WORDS if meaning is None else weights.WITH_EMBEDDINGS
        scores = np.array([fitted[name] for name in found], np.float32) @ np.array(
            [*found.values()], np.float32
        )

        # Signs such as the speaker say which of the related messages is best, but do not make one related.
        related = found["words nearby"] > 0
        if question.speakers:
            related |= found["speaker"]
        if question.periods:
            related |= found["date"] > 0.05
        if meaning is not None:
            related |= found["meaning"] > 0.5
        related &= catalog.messages["length"][:before] > 0
        if not related.any():
            return
        scores[~related] = -np.inf
        self._odds = np.exp(scores - scores.max())

        self._fit = matches.words + matches.phrases / 2
        if meaning is not None:
            self._fit += np.maximum(meaning, 0) * matches.surprise
        self._shares = self._share_of_message()

        # How much of the question the best place in the thread accounts for, or how many rare words of it.
        mass = float(found["words nearby"].max() * np.linalg.norm(matches.weights))
        self.coverage = max(mass / (matches.weights.sum() + 1e-9), mass / (2 * matches.surprise))
        personal = question.looks_back or question.about or (question.periods and question.asks)
        self._relevance = _ramp(self.coverage, *((0.05, 0.25) if personal else (0.25, 0.45)))
        if question.speakers or (question.periods and question.looks_back):
            self._relevance = 1
        if meaning is not None:
            by_chance = np.sqrt(2 * np.log(len(meaning) + 1)) / 3
            self._relevance = max(self._relevance, _ramp(meaning.max() / by_chance, 1, 1.25))

    def demand(self, shown: Shown) -> float:
        """From 0 to 1: how much of the room for recall this question deserves, given what is shown."""
        if not self._relevance:
            return 0
        hidden = self._odds * best_of(self._catalog, self._hidden(shown)[0], self._before)
        self.unseen = (hidden @ hidden) / (self._odds @ self._odds)
        need = _ramp(self.unseen, *((0.02, 0.2) if self._question.looks_back else (0.2, 0.6)))
        return self._relevance * need * (1 if self._question.asks else _STATEMENT)

    def select(self, shown: Shown, tokens: float, measure: Measure) -> tuple[Quote, ...]:
        """The best quotes that are not shown, oldest first, whose note takes at most `tokens`."""
        if not self._relevance or not (offers := self._offers(shown, tokens)):
            return ()
        offers[0] = self._narrowed(offers[0], tokens, measure)
        return pack(offers, self._entries, tokens, measure)

    def _share_of_message(self) -> Scores:
        """For each passage: 1 if it is the best of its message, and falling steeply from there."""
        if len(self._fit) == self._before:
            return np.ones(self._before, np.float32)
        passages = self._catalog.passages
        best = best_of(self._catalog, self._fit, self._before)[passages["message"][: len(self._fit)]]
        # Where nothing matches, as in the reply to a matching question, the opening stands for the message.
        opening = passages["start"][: len(best)] == 0
        return np.where(best > 0, np.square(np.square(self._fit / (best + 1e-9))), opening)

    def _hidden(self, shown: Shown) -> tuple[Scores, dict[int, list[Quote]]]:
        """The shares of passages with something left to show, and what is left of those shown in part."""
        messages, passages = self._catalog.messages, self._catalog.passages
        whole = [at for at in shown.whole if at < self._before]
        shares, rests = self._shares.copy(), dict[int, list[Quote]]()
        for part in joined(shown.parts):
            if part.message >= self._before:
                continue
            if part.end - part.start >= messages["length"][part.message]:
                whole.append(part.message)
                continue
            first, last = (self._catalog.passages_before(part.message + step) for step in (0, 1))
            low = first + int(passages["end"][first:last].searchsorted(part.start, "right"))
            high = first + int(passages["start"][first:last].searchsorted(part.end))
            for at in (shares[low:high].nonzero()[0] + low).tolist():
                passage = Quote(part.message, int(passages["start"][at]), int(passages["end"][at]))
                pieces = [piece for rest in rests.get(at, [passage]) for piece in _without(rest, part)]
                rests[at] = [piece for piece in pieces if self._overlap(piece)]
                shares[at] *= max(map(self._overlap, rests[at]), default=0) >= max(self._overlap(passage), 1)
        visible = np.zeros(self._before, bool)
        visible[whole] = True
        shares[visible[passages["message"][: len(shares)]]] = 0
        return shares, rests

    def _offers(self, shown: Shown, tokens: float) -> list[Quote]:
        """The likeliest passage, then passages and whole messages by their odds for each token."""
        shares, rests = self._hidden(shown)
        passages = self._catalog.passages
        odds = self._odds[passages["message"][: len(shares)]] * shares
        chosen = (odds >= _LEAST_ODDS).nonzero()[0]
        if not len(chosen):
            return []
        most = min(int(tokens / 10) + 16, _MOST_OFFERS)
        if len(chosen) > most:
            chosen = chosen[odds[chosen] >= np.partition(odds[chosen], -most)[-most]][-most:]
        chosen = chosen[::-1]  # Between equals, the newer is more likely to still hold.
        message, start, end = (passages[name][chosen] for name in ("message", "start", "end"))
        length = self._catalog.messages["length"][message]
        partial = end - start < length
        worth = odds[chosen] * np.where(partial, _PART, 1) / (end - start + LABEL_CHARACTERS)
        worth[odds[chosen].argmax()] = np.inf

        touched = {part.message for part in shown.parts}
        long = [at for at in dict.fromkeys(message[partial].tolist()) if at not in touched]
        lengths = self._catalog.messages["length"][long]
        whole_worth = self._odds[long] / lengths
        worth = np.concatenate([worth, np.where(whole_worth > _LEAST_ODDS / 100, whole_worth, 0)])
        found = [*zip(message.tolist(), start.tolist(), end.tolist(), strict=True)]
        found += [(at, 0, size) for at, size in zip(long, lengths.tolist(), strict=True)]
        numbers = chosen.tolist() + [-1] * len(long)

        offers: list[Quote] = []
        copies: dict[str, int] = {}
        for at in (-worth).argsort(kind="stable")[: np.count_nonzero(worth)].tolist():
            offer = Quote(*found[at])
            if numbers[at] >= 0:
                # Twice, because a decision that was changed and changed back is said twice.
                text = self._entries[offer.message].text[offer.start : offer.end]
                copies[text] = copies.get(text, 0) + 1
                if copies[text] > 2:
                    continue
            offers += rests.get(numbers[at], [offer])
        return offers

    def _overlap(self, quote: Quote) -> int:
        said = content(self._entries[quote.message].text[quote.start : quote.end])
        return len({*self._question.stems, *self._question.context}.intersection(said))

    def _narrowed(self, quote: Quote, tokens: float, measure: Measure) -> Quote:
        """A little of the best passage is worth more than all of a worse one."""
        text = self._entries[quote.message].text
        while (length := quote.end - quote.start) > 40 and measure(render([quote], self._entries)) > tokens:
            pieces = spans(text, length * 4 // 5, quote.start, quote.end)
            quote = max((Quote(quote.message, *piece) for piece in pieces), key=self._overlap)
        return quote


def _without(quote: Quote, part: Quote) -> Iterator[Quote]:
    if quote.start < part.start:
        yield quote._replace(end=min(quote.end, part.start))
    if quote.end > part.end:
        yield quote._replace(start=max(quote.start, part.end))
