"""Where the words of a question, and words like them, occur."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadview.recall.catalog import Catalog
from threadview.recall.lexicon import Kin, kin
from threadview.recall.question import Question
from threadview.recall.terms import hashed, phrases

Scores = NDArray[np.float32]

_MOST_WORDS = 20
_MOST_TERMS = 320
"""With their relatives. The more words a question has, the less it needs the distant ones."""
_CONTEXT_WEIGHT = 0.5


class Matches(NamedTuple):
    weights: Scores
    """What finding each word is worth."""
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

    def rarity(counts: NDArray[np.floating]) -> Scores:
        return np.log((passages + 1) / (counts + 0.5)).astype(np.float32)

    wanted = list(dict.fromkeys(question.stems + question.context))
    if len(wanted) > _MOST_WORDS:
        which, _ = catalog.postings.find(hashed(wanted), passages)
        counts = np.bincount(which, minlength=len(wanted))
        rarest = np.where(counts, counts, passages + 1).argsort(kind="stable")[:_MOST_WORDS]
        wanted = [wanted[at] for at in sorted(rarest)]
    each = _MOST_TERMS // max(len(wanted), 1)
    families = [Kin(terms[:each], closeness[:each], rare) for terms, closeness, rare in map(kin, wanted)]
    pairs = np.array(sorted(set(phrases(hashed(question.stems)).tolist())), np.uint64)

    terms = np.concatenate([pairs, *(family.terms for family in families)])
    which, where = catalog.postings.find(terms, passages)
    term_rarity = rarity(np.bincount(which, minlength=len(terms)).astype(np.float32))
    paired = which < len(pairs)
    phrase_scores = np.bincount(where[paired], term_rarity[which[paired]], passages)
    which, where = which[~paired], where[~paired]
    sizes = [len(pairs), *(len(family.terms) for family in families)]
    word = np.arange(-1, len(families)).repeat(sizes)[which]
    closeness = np.concatenate([np.zeros(len(pairs), np.float32), *(f.closeness for f in families)])[which]

    def best(places: NDArray[np.intp], count: int) -> Scores:
        grid = np.zeros(len(families) * count, np.float32)
        np.maximum.at(grid, word * count + places, closeness)
        return grid.reshape(len(families), count)

    by_passage = best(where, passages)
    by_message = by_passage if passages == before else best(catalog.passages["message"][where], before)
    # A short thread says little about which words are rare, so the language at large has a say too.
    weights = rarity(np.einsum("wp,wp->w", by_passage, by_passage)) * np.array(
        [
            family.rarity**0.5 * (1 if stem in question.stems else _CONTEXT_WEIGHT)
            for stem, family in zip(wanted, families, strict=True)
        ],
        np.float32,
    )
    topic = np.bincount(where, weights[word] * closeness * term_rarity[which], passages)
    return Matches(
        weights,
        by_message,
        np.einsum("w,wp->p", weights, by_passage),
        topic.astype(np.float32) / np.sqrt(catalog.passages["terms"][:passages] + 4),
        phrase_scores.astype(np.float32),
        float(np.log((passages + 1) / 1.5)) + 1e-3,
    )
