"""One question's ranking of the past: how likely each message is to be needed, and how much is."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from threadview.recall import weights
from threadview.recall.catalog import ROLES, Catalog
from threadview.recall.dating import Arrivals
from threadview.recall.language.question import Question
from threadview.recall.matching import Matches, Scores, match
from threadview.recall.measure import Measure
from threadview.recall.note import render
from threadview.recall.offers import Offers, Shown
from threadview.recall.packing import pack
from threadview.recall.shortlist import Shortlist, shortlist
from threadview.recall.signals import Signals, best_of, signals
from threadview.thread.entry import Entry, Quote

_CONFIDENCE = 0.75
"""Fitted odds are surer than a chat that they were not fitted on bears out, so they are flattened."""
_WEAK = 0.15
"""Of the best match. Less than this is a word that is everywhere, or a distant relative."""
_BEST_RESULT = 1.1
"""The odds of a tool result that has the best match of words, against the likeliest message by the signs."""
_GUESS = 0.2
"""The relevance of a question about the user that matches nothing."""
_ASKED_BEFORE = 0.22
"""The highest odds of a bare question, against the best statement's."""
_STATEMENT = 0.15
"""The demand of a turn that asks nothing, against a question's."""
_FOLLOW_UP = 0.5
"""A follow-up needs the turns just before it as much as the old ones."""


class Ranking:
    """What `entries[:before]` has for `question`. `meaning` is each passage's closeness by embeddings."""

    def __init__(
        self,
        catalog: Catalog,
        entries: Sequence[Entry],
        question: Question,
        before: int,
        *,
        arrivals: Arrivals,
        meaning: Scores | None,
        warning: str | None,
    ) -> None:
        self.warning = warning
        self.signals: Signals = {}
        """What the ranking was made from, for fitting its weights."""
        self._catalog, self._entries, self._question, self._arrivals = catalog, entries, question, arrivals
        self._relevance = 0.0
        self._shortlist: Shortlist | None = None
        self._offers: Offers | None = None
        if before and (question.stems or question.context or question.periods or question.looks_back):
            self._rank(before, meaning)

    @property
    def looks_back(self) -> bool:
        """Whether the question is plainly about the conversation itself."""
        return self._question.looks_back

    @property
    def asks(self) -> bool:
        """Whether it asks for something to be told, and is no instruction or statement."""
        return self._question.asks

    def demand(self, shown: Shown) -> float:
        """From 0 to 1: how much of the room for recall this question deserves, given what is shown."""
        question = self._question
        if question.assents or not (offers := self._offers_beside(shown)):
            return 0
        need = _ramp(offers.unseen(), *((0.02, 0.2) if question.looks_back and question.asks else (0.2, 0.6)))
        kind = _STATEMENT if not question.asks else _FOLLOW_UP if question.context else 1
        return self._relevance * need * kind

    def supply(self, shown: Shown) -> int:
        """About how many characters `select` could quote if it had all the room it liked."""
        offers = self._offers_beside(shown)
        return offers.characters() if offers else 0

    def select(self, shown: Shown, tokens: float, measure: Measure) -> tuple[Quote, ...]:
        """The best quotes that are not shown, oldest first, whose note takes at most `tokens`."""
        offers = self._offers_beside(shown) if tokens > 0 else None
        if not offers or not (quotes := offers.best_first(tokens)):
            return ()

        def size(quotes: Sequence[Quote]) -> float:
            return measure(self.note(quotes))

        # A little of the best passage is worth more than all of a worse one.
        while (length := quotes[0].end - quotes[0].start) > 40 and tokens < 3 * length + 100:
            if size(quotes[:1]) <= tokens:
                break
            quotes[0] = offers.narrowed(quotes[0])
        sample = "".join(self._entries[quote.message].text[:100] for quote in quotes[:8])
        return pack(quotes, self._catalog.messages["length"], tokens, size, sample)

    def note(self, quotes: Sequence[Quote]) -> str:
        return render(quotes, self._entries, self._arrivals)

    def _rank(self, before: int, meaning: Scores | None) -> None:
        catalog, question = self._catalog, self._question
        matches = match(catalog, question, before)
        self.signals = found = signals(catalog, question, matches, meaning, before)
        nearby = float(found["words nearby"].max())
        self._relevance = _relevance(question, matches, nearby, meaning)
        related = _related(catalog, question, found, nearby)
        if not self._relevance or not related.any():
            return
        fitted = weights.BY_WORDS if meaning is None else weights.WITH_EMBEDDINGS
        grid = np.array([*found.values()], np.float32)
        scores = np.einsum("s,sm->m", np.array([fitted[name] for name in found], np.float32), grid)
        odds = np.exp((scores - scores.max()) * np.float32(_CONFIDENCE)) * related
        # An earlier question matches this one best of all, yet holds no answer. It must not set the standard.
        only_asks = catalog.messages["only_asks"][:before]
        if best := float((odds * ~only_asks).max()):
            np.minimum(odds, best * _ASKED_BEFORE, out=odds, where=only_asks)
        fit = matches.words + matches.phrases / np.float32(2)
        if meaning is not None:
            fit += np.maximum(meaning, 0) * matches.surprise
        odds /= odds.max()
        if (results := related & (catalog.messages["role"][:before] == ROLES["tool"])).any():
            np.maximum(odds, _odds_by_words(catalog, matches, fit, before), out=odds, where=results)
            odds /= odds.max()
        self._shortlist = shortlist(catalog, self._entries, question, odds, fit)

    def _offers_beside(self, shown: Shown) -> Offers | None:
        if self._shortlist and not (self._offers and self._offers.shown == shown):
            self._offers = Offers(self._catalog, self._entries, self._question, self._shortlist, shown)
        return self._offers


def _odds_by_words(catalog: Catalog, matches: Matches, fit: Scores, before: int) -> Scores:
    """The odds of tool results. The fitted signs, such as first person, are those of people's talk."""
    full_match = max(float(fit.max()), float(matches.weights.sum()) / 2) + 1e-9
    odds: Scores = np.power(best_of(catalog, fit, before) / full_match, 3) * np.float32(_BEST_RESULT)
    return odds


def _is_about_us(question: Question) -> bool:
    """Such as "What did we decide?", which may share no word with its answer."""
    return question.asks and bool(question.looks_back or question.about) and not question.speakers


def _related(catalog: Catalog, question: Question, found: Signals, nearby: float) -> NDArray[np.bool_]:
    """Signs such as first person say which of the related messages is best, but do not make one related."""
    related: NDArray[np.bool_] = found["words nearby"] > nearby * _WEAK
    if _is_about_us(question):  # What told something new is the best guess.
        role = catalog.messages["role"][: len(related)]
        related |= (role == ROLES[question.about or "user"]) & (found["new words"] > 1)
    if question.speakers:
        related |= found["speaker"]
    if question.periods:
        related |= found["date"] > 0.05
    if "meaning" in found:
        related |= found["meaning"] > 0.5
    related &= catalog.messages["quotable"][: len(related)]
    return related


def _relevance(question: Question, matches: Matches, nearby: float, meaning: Scores | None) -> float:
    """From 0 to 1: how sure it is that the thread has anything on the question."""
    if question.speakers or (question.periods and question.looks_back):
        return 1
    # The best place in the thread must account for much of the question, or for rare words of it.
    matched = nearby * float(np.linalg.norm(matches.weights))
    coverage = matched / (min(float(matches.weights.sum()), 2 * matches.surprise) + 1e-9)
    personal = question.looks_back or question.about or (question.periods and question.asks)
    relevance = _ramp(coverage, *((0.05, 0.25) if personal else (0.3, 0.55)))
    if _is_about_us(question):
        relevance = max(relevance, _GUESS * (2 if question.looks_back else 1))
    if meaning is None:
        return relevance
    best_by_chance = np.sqrt(2 * np.log(len(meaning) + 1)) / 3
    return max(relevance, _ramp(float(meaning.max() / best_by_chance), 1, 1.25))


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0), 1)
