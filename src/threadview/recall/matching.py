"""Where the words of a question, and words like them, occur."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadview.recall.catalog import Catalog
from threadview.recall.language.lexicon import Kin, kin
from threadview.recall.language.question import Question
from threadview.recall.language.terms import hashed, phrases

Scores = NDArray[np.float32]
Positions = NDArray[np.intp]

_MOST_WORDS = 20
_MOST_TERMS = 320
"""With their relatives. The more words a question has, the less it needs the distant ones."""
_CONTEXT_WEIGHT = 0.5


class Hits(NamedTuple):
    """Each place where one of the question's words, or a relative of it, occurs."""

    word: Positions
    message: Positions
    closeness: Scores
    """1 for the word itself."""

    def best(self, places: Positions, words: int, count: int) -> Scores:
        """A grid of `words` by `count` places, with the closest hit in each. Each hit is in `places`."""
        grid = np.zeros(words * count, np.float32)
        np.maximum.at(grid, self.word * count + places, self.closeness)
        return grid.reshape(words, count)


class Matches(NamedTuple):
    weights: Scores
    """What finding each word is worth."""
    hits: Hits
    by_message: Scores
    """Words by messages: 1 where the word occurs, less where only a relative does."""
    words: Scores
    """For each passage, the weights of the words that it matches."""
    topic: Scores
    """For each passage, how densely it uses the words and their relatives."""
    phrases: Scores
    """For each passage, the weights of the word pairs that it shares with the question."""
    surprise: float
    """The weight of a word that only one passage has."""


def match(catalog: Catalog, question: Question, before: int) -> Matches:
    passages = catalog.passages_before(before)

    def rarity(counts: NDArray[np.number]) -> Scores:
        rare: Scores = np.log((passages + 1) / (counts + 0.5), dtype=np.float32)
        return rare

    wanted = _rarest(catalog, list(dict.fromkeys(question.stems + question.context)), passages)
    each = _MOST_TERMS // max(len(wanted), 1)
    families = [Kin(terms[:each], closeness[:each], rare) for terms, closeness, rare in map(kin, wanted)]
    pairs = np.array(sorted(set(phrases(hashed(question.stems)).tolist())), np.uint64)

    terms = np.concatenate([pairs, *[family.terms for family in families]])
    which, where = catalog.postings.find(terms, passages)
    term_rarity = rarity(np.bincount(which, minlength=len(terms))).take(which)
    paired = which < len(pairs)
    phrase_scores = np.bincount(where[paired], term_rarity[paired], passages)
    single = (~paired).nonzero()[0]
    which, where, term_rarity = which.take(single) - len(pairs), where.take(single), term_rarity.take(single)
    hits = Hits(
        np.arange(len(families)).repeat([len(family.terms) for family in families]).take(which),
        catalog.passages["message"].take(where),
        np.concatenate([term_rarity[:0], *[family.closeness for family in families]]).take(which),
    )
    by_passage = hits.best(where, len(families), passages)
    # A short thread says little about which words are rare, so the language at large has a say too.
    at_large = [
        family.rarity**0.5 * (1 if stem in question.stems else _CONTEXT_WEIGHT)
        for stem, family in zip(wanted, families, strict=True)
    ]
    weights = rarity(np.einsum("wp,wp->w", by_passage, by_passage)) * np.array(at_large, np.float32)
    topic = np.bincount(where, weights.take(hits.word) * hits.closeness * term_rarity, passages)
    return Matches(
        weights,
        hits,
        by_passage if passages == before else hits.best(hits.message, len(families), before),
        np.einsum("w,wp->p", weights, by_passage),
        topic.astype(np.float32) / np.sqrt(catalog.passages["terms"][:passages] + 4),
        phrase_scores.astype(np.float32),
        float(np.log((passages + 1) / 1.5)) + 1e-3,
    )


def _rarest(catalog: Catalog, stems: list[bytes], passages: int) -> list[bytes]:
    """Of a long question's words, those that the fewest passages have, in their own order."""
    if len(stems) <= _MOST_WORDS:
        return stems
    counts = catalog.postings.count(hashed(stems), passages)
    rarest = np.where(counts, counts, passages + 1).argsort(kind="stable")[:_MOST_WORDS]
    return [stems[at] for at in sorted(rarest)]
