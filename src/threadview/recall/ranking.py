"""One question's ranking of the past: how likely each message is to be needed, and how much is."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadview.recall import weights
from threadview.recall.catalog import ROLES, Catalog
from threadview.recall.matching import Matches, Scores, match
from threadview.recall.measure import Measure
from threadview.recall.offers import Candidates, Shown
from threadview.recall.packing import pack
from threadview.recall.question import Question
from threadview.recall.signals import signals
from threadview.thread.entry import Entry, Quote

_WEAK = 0.15
"""Of the best match. Less than this is a word that is everywhere, or a distant relative."""
_GUESS = 0.2
"""The relevance of a question about the user that matches nothing."""
_ASKED_BEFORE = 1.5
"""The least that a bare question ranks below the best statement, in log-odds."""
_STATEMENT = 0.3
"""The demand of a turn that asks nothing, against a question's."""
_FOLLOW_UP = 0.5
"""A follow-up needs the turns just before it as much as the old ones."""


class Ranking:
    warning: str | None = None
    signals: dict[str, NDArray[Any]]
    """What the ranking was made from, for fitting its weights."""

    def __init__(
        self,
        catalog: Catalog,
        entries: Sequence[Entry],
        question: Question,
        meaning: Scores | None,
        before: int,
    ) -> None:
        self._entries, self._question = entries, question
        self._candidates: Candidates | None = None
        self.signals = {}
        if not before or not (question.stems or question.context or question.periods or question.looks_back):
            return
        matches = match(catalog, question, before)
        self.signals = found = signals(catalog, question, matches, meaning, before)
        nearby = float(found["words nearby"].max())
        self._relevance = _relevance(question, matches, nearby, meaning)

        # Signs such as first person say which of the related messages is best, but do not make one related.
        related = found["words nearby"] > nearby * _WEAK
        if question.asks and (question.looks_back or question.about) and not question.speakers:
            # "What did we decide?" shares no word with its answer. What told something new is the best guess.
            role = ROLES[question.about or "user"]
            related |= (catalog.messages["role"][:before] == role) & (found["new words"] > 1)
            self._relevance = max(self._relevance, _GUESS * (2 if question.looks_back else 1))
        if question.speakers:
            related |= found["speaker"]
        if question.periods:
            related |= found["date"] > 0.05
        if meaning is not None:
            related |= found["meaning"] > 0.5
        related &= catalog.messages["length"][:before] > 0
        if not self._relevance or not related.any():
            return
        fitted = weights.BY_WORDS if meaning is None else weights.WITH_EMBEDDINGS
        grid = np.array([*found.values()], np.float32)
        scores = np.einsum("s,sm->m", np.array([fitted[name] for name in found], np.float32), grid)
        # An earlier question matches this one best of all, yet holds no answer. It must not set the standard.
        only_asks = catalog.messages["only_asks"][:before]
        if (telling := related & ~only_asks).any():
            scores = np.minimum(scores, scores[telling].max() - only_asks * np.float32(_ASKED_BEFORE))
        scores -= scores[related].max()
        fit = matches.words + matches.phrases / np.float32(2)
        if meaning is not None:
            fit += np.maximum(meaning, 0) * matches.surprise
        self._candidates = Candidates(
            catalog, entries, question, np.exp(np.minimum(scores, 0)) * related, fit
        )

    @property
    def looks_back(self) -> bool:
        """Whether the question is plainly about the conversation itself."""
        return self._question.looks_back

    def demand(self, shown: Shown) -> float:
        """From 0 to 1: how much of the room for recall this question deserves, given what is shown."""
        question = self._question
        if self._candidates is None or question.assents:
            return 0
        need = _ramp(self._candidates.unseen(shown), *((0.02, 0.2) if question.looks_back else (0.2, 0.6)))
        kind = _STATEMENT if not question.asks else _FOLLOW_UP if question.context else 1
        return self._relevance * need * kind

    def supply(self, shown: Shown) -> int:
        """About how many characters `select` could quote if it had all the room it liked."""
        return self._candidates.characters(shown) if self._candidates else 0

    def select(self, shown: Shown, tokens: float, measure: Measure) -> tuple[Quote, ...]:
        """The best quotes that are not shown, oldest first, whose note takes at most `tokens`."""
        offers = self._candidates.offers(shown, tokens, measure) if self._candidates and tokens > 0 else []
        return pack(offers, self._entries, tokens, measure) if offers else ()


def _relevance(question: Question, matches: Matches, nearby: float, meaning: Scores | None) -> float:
    """From 0 to 1: how sure it is that the thread has anything on the question."""
    if question.speakers or (question.periods and question.looks_back):
        return 1
    # The best place in the thread must account for much of the question, or for rare words of it.
    matched = nearby * float(np.linalg.norm(matches.weights))
    coverage = matched / (min(float(matches.weights.sum()), 2 * matches.surprise) + 1e-9)
    personal = question.looks_back or question.about or (question.periods and question.asks)
    relevance = _ramp(coverage, *((0.05, 0.25) if personal else (0.3, 0.55)))
    if meaning is None:
        return relevance
    best_by_chance = np.sqrt(2 * np.log(len(meaning) + 1)) / 3
    return max(relevance, _ramp(float(meaning.max() / best_by_chance), 1, 1.25))


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0), 1)
