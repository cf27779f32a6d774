"""The signs that a message holds what a question needs. `weights.py` says how much each counts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadview.recall.catalog import ROLES, Catalog
from threadview.recall.language.question import Question, Wish
from threadview.recall.language.terms import cued
from threadview.recall.matching import Matches, Scores

Signals = dict[str, NDArray[Any]]
"""By the name of a sign, its value for each message."""

_WIDE = np.ones(11, np.float32)  # numpy is several times slower with a longer kernel.
_NEAR = (0.7 ** np.abs(np.arange(-4, 5)) / 4).astype(np.float32)
_CUE_FOR = {Wish.TIME: "time", Wish.FIGURE: "figure", Wish.TASTES: "taste", Wish.PLANS: "intention"}


def signals(
    catalog: Catalog, question: Question, matches: Matches, meaning: Scores | None, before: int
) -> Signals:
    """Every sign that this question has, for the first `before` messages."""
    found = _by_words(catalog, matches, before) | _by_kind(catalog, question, before)
    role = catalog.messages["role"][:before]
    if question.periods:
        found["date"] = _near_dates(question, catalog.times["day"][:before])
    if question.speakers:
        found["speaker"] = np.equal.outer(question.speakers, catalog.messages["speaker"][:before]).any(0)
    elif question.about:
        # What a tool found is as much "my order" as "what you found".
        found["speaker"] = (role == ROLES[question.about]) | (role == ROLES["tool"])
    if meaning is not None:
        found["meaning"] = best_of(catalog, meaning, before)
        found["meaning nearby"] = _spread(found["meaning"], _NEAR)
    return found


def best_of(catalog: Catalog, scores: Scores, before: int) -> Scores:
    """For each message, the score of its best passage."""
    if len(scores) == before:
        return scores
    best = np.full(before, -np.inf, np.float32)
    np.maximum.at(best, catalog.passages["message"][: len(scores)], scores)
    return best


def _by_words(catalog: Catalog, matches: Matches, before: int) -> Signals:
    """How well each message, and the talk around it, matches the question's words."""
    weights, hits = matches.weights, matches.hits
    scale = np.float32(np.sqrt(weights @ weights) + 1e-9)
    words = best_of(catalog, matches.words, before) / scale

    sitting = catalog.times["sitting"][:before]
    by_sitting = hits.best(sitting.take(hits.message), len(weights), sitting.item(-1) + 1)

    role = catalog.messages["role"][:before]
    replies, commented_on = np.zeros((2, before), np.float32)
    commented_on[:-1] = words[1:]  # What follows a story often names its subject.
    replies[1:] = words[:-1] * (catalog.messages["asks"][: before - 1] & (role[1:] != role[:-1]))
    return {
        "words": words,
        "phrases": np.minimum(best_of(catalog, matches.phrases, before) / (1.5 * matches.surprise), 1.5),
        "topic": _relative(best_of(catalog, matches.topic, before)),
        "words nearby": np.einsum("w,wm->m", weights / scale, _around(matches.by_message)),
        "stretch": _relative(_spread(_spread(words, _WIDE), _WIDE)),
        "sitting": _relative(np.einsum("w,ws->s", weights, by_sitting)).take(sitting),
        "reply": replies,
        "words next": commented_on,
    }


def _by_kind(catalog: Catalog, question: Question, before: int) -> Signals:
    """What kind of message each is, whatever it is about."""
    messages = catalog.messages
    first, lengths = messages["first"][:before], messages["length"][:before]
    cues = catalog.passages["cues"].take(first)
    found: Signals = {
        "opens sitting": catalog.times["opening"][:before],
        "new words": np.log1p(np.minimum(catalog.passages["debuts"].take(first), 8)),
        # Capped, or nothing in a large tool result could ever be recalled.
        "long": np.log(np.minimum(np.maximum(lengths, 300), 3000).astype(np.float32) / 300),
        "first person": cued(cues, "first person"),
        "second person": cued(cues, "second person"),
    }
    if not question.speakers:
        found["rule"] = cued(cues, "rule") & (messages["role"][:before] == ROLES["user"]) & (lengths < 200)
    return found | {cue: cued(cues, cue) for wish, cue in _CUE_FOR.items() if wish in question.wishes}


def _relative(scores: Scores) -> Scores:
    return scores / (float(scores.max()) + 1e-9)


def _spread(scores: Scores, kernel: Scores) -> Scores:
    reach = len(kernel) // 2
    return np.convolve(scores, kernel)[reach:-reach]


def _around(grid: Scores) -> Scores:
    """Each word's best match within two messages: an answer seldom repeats the words of its question."""
    # One long row is much faster to shift than many. The padding keeps the words apart.
    padded = np.zeros((len(grid), grid.shape[1] + 4), np.float32)
    padded[:, 2:-2] = grid
    row = padded.reshape(-1)
    near = np.maximum(row[:-4], row[4:])
    near *= np.float32(0.85)
    np.maximum(near, row[1:-3], out=near)
    np.maximum(near, row[3:-1], out=near)
    near *= np.float32(0.75)
    np.maximum(row[2:-2], near, out=row[2:-2])
    return padded[:, 2:-2]


def _near_dates(question: Question, days: NDArray[np.int32]) -> Scores:
    """Nearness to a date in the question. Events are told soon after they happen, or just before."""
    near = np.zeros(len(days), np.float32)
    for first, last in question.periods[:8]:
        distance = np.maximum((first - days) / 1.5, (days - last) / 4).clip(0, 30)
        np.maximum(near, np.exp(-distance, dtype=np.float32), out=near)
    # A date says the more, the fewer messages are near it.
    return near * np.float32((np.log((len(near) + 1) / (near.sum() + 1)) + 1.5) / 4)
