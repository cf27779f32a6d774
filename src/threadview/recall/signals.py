"""The signs that a message holds what a question needs. `weights.py` says how much each counts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadview.recall.catalog import ROLES, Catalog
from threadview.recall.matching import Matches, Scores
from threadview.recall.question import Question
from threadview.recall.terms import cued

_PAUSE = 3 / 24
"""Days of silence after which a new sitting begins."""
_UNDATED_SITTING = 32
_WIDE = np.ones(11, np.float32)  # numpy is several times slower with a longer kernel.
_NEAR = (0.7 ** np.abs(np.arange(-4, 5)) / 4).astype(np.float32)
_OPENING = np.array([0] * 5 + [0.75**step for step in range(6)], np.float32)


def _relative(scores: Scores) -> Scores:
    return scores / (float(scores.max()) + 1e-9)


def _spread(scores: Scores, kernel: Scores) -> Scores:
    reach = len(kernel) // 2
    return np.convolve(scores, kernel)[reach:-reach]


def _around(grid: Scores) -> Scores:
    """Each word's best match within two messages: an answer seldom repeats the words of its question."""
    wide, faded = grid.copy(), grid * np.float32(0.75)
    for step in (1, 2):
        np.maximum(wide[:, step:], faded[:, :-step], out=wide[:, step:])
        np.maximum(wide[:, :-step], faded[:, step:], out=wide[:, :-step])
        faded *= np.float32(0.85)
    return wide


def _dated(question: Question, moments: NDArray[np.float64]) -> Scores:
    """Nearness to a date in the question. Events are told soon after they happen, or just before."""
    near = np.zeros(len(moments), np.float32)
    for first, last in question.periods[:8]:
        days = moments.astype(np.int32)
        distance = np.maximum((first - days) / 1.5, (days - last) / 4).clip(0, 30)
        np.maximum(near, np.exp(-distance, dtype=np.float32), out=near)
    return near * np.float32((np.log((len(near) + 1) / (near.sum() + 1)) + 1.5) / 4)


def best_of(catalog: Catalog, scores: Scores, before: int) -> Scores:
    """For each message, the score of its best passage."""
    if len(scores) == before:
        return scores
    best = np.full(before, -np.inf, np.float32)
    np.maximum.at(best, catalog.passages["message"][: len(scores)], scores)
    return best


def signals(
    catalog: Catalog, question: Question, matches: Matches, meaning: Scores | None, before: int
) -> dict[str, NDArray[Any]]:
    """A value for each of the first `before` messages, by the name of each sign that this question has."""
    messages = catalog.messages
    first, role, moments = messages["first"][:before], messages["role"][:before], messages["moment"][:before]
    lengths = messages["length"][:before].astype(np.float32)
    cues = catalog.passages["cues"][first]
    scale = np.float32(np.sqrt(matches.weights @ matches.weights) + 1e-9)
    words = best_of(catalog, matches.words, before) / scale

    pauses = np.ones(before, bool)
    pauses[1:] = moments[1:] - moments[:-1] > _PAUSE
    opening = _spread(pauses.astype(np.float32), _OPENING)
    pauses[::_UNDATED_SITTING] |= moments[::_UNDATED_SITTING] == 0
    sittings = pauses.nonzero()[0]
    sitting_words = matches.weights @ np.maximum.reduceat(matches.by_message, sittings, axis=1)

    replies = np.zeros(before, np.float32)
    replies[1:] = (words * messages["asks"][:before])[:-1] * (role[1:] != role[:-1])

    found = {
        "words": words,
        "phrases": np.minimum(best_of(catalog, matches.phrases, before) / (1.5 * matches.surprise), 1.5),
        "topic": _relative(best_of(catalog, matches.topic, before)),
        "words nearby": np.einsum("w,wm->m", matches.weights, _around(matches.by_message)) / scale,
        "stretch": _relative(_spread(_spread(words, _WIDE), _WIDE)),
        "sitting": _relative(sitting_words)[pauses.cumsum() - 1],
        "reply": replies,
        "opens sitting": np.minimum(opening, 1),
        "new words": np.log1p(np.minimum(catalog.passages["debuts"][first], 8)),
        # Capped, or nothing in a large tool result could ever be recalled.
        "long": np.log((lengths / 300).clip(1, 10)),
        "first person": cued(cues, "first person"),
        "second person": cued(cues, "second person"),
        "rule": cued(cues, "rule") * (role == ROLES["user"]) * (lengths < 200) * (not question.speakers),
    }
    if question.wants_time:
        found["time"] = cued(cues, "time")
    if question.wants_figure:
        found["figure"] = cued(cues, "figure")
    if question.periods:
        found["date"] = _dated(question, moments)
    if question.speakers:
        found["speaker"] = np.equal.outer(question.speakers, messages["speaker"][:before]).any(0)
    elif question.about:
        # What a tool found is as much "my order" as "what you found".
        found["speaker"] = (role == ROLES[question.about]) | (role == ROLES["tool"])
    if meaning is not None:
        found["meaning"] = best_of(catalog, meaning, before)
        found["meaning nearby"] = _spread(found["meaning"], _NEAR)
    return found
