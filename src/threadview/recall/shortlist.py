"""From the odds of each message to those of the few hundred passages that might be quoted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from threadview.recall.catalog import ROLES, Catalog
from threadview.recall.changes import FOLLOWED, SURE, Changes, Odds
from threadview.recall.language.question import Question
from threadview.recall.language.terms import cued
from threadview.recall.matching import Positions, Scores
from threadview.thread.entry import Entry

LEAST_ODDS = 3e-4
"""Against the best message. Anything less likely is left out, however much room there is."""

_MOST_MESSAGES = 400
_PART = 0.2
"""What the best passage of a long message is worth, against all of it."""
_ROUTINE = 4
"""Passages for each failing one, at least, in a text whose faults stand out."""
_FAULT = 0.7
"""What a log's failing passage is worth, at least, against its best match."""


class Shortlist(NamedTuple):
    """Passages in the order of the thread. Each field has a value for each."""

    message: Positions
    start: Positions
    end: Positions
    odds: Scores
    worth: Scores
    """Its odds, less if it is only a part of what is needed."""
    message_odds: Scores
    fit: Scores
    """How well its own words match."""


def shortlist(
    catalog: Catalog, entries: Sequence[Entry], question: Question, odds: Scores, fit: Scores
) -> Shortlist:
    """`odds` has a value for each message, and `fit` for each passage."""
    messages = likeliest(odds, _MOST_MESSAGES)
    passages, chances = messages, odds.take(messages)
    if len(fit) > len(odds):
        passages, chances = _passage_odds(catalog, question, messages, odds, fit)

    facts = _facts(catalog, passages, chances)
    changes = Changes(catalog, entries, question, len(odds)).of(facts)
    changes |= _rewrites(catalog, facts, changes, fit)

    merged, changing = np.zeros((2, len(fit)), np.float32)
    merged[passages] = chances
    changing[list(changes)] = list(changes.values())
    passages = (np.maximum(merged, changing, out=merged) >= LEAST_ODDS).nonzero()[0]
    message, start, end = (catalog.passages[name].take(passages) for name in ("message", "start", "end"))
    chances = merged.take(passages)
    partial = end - start < catalog.messages["length"].take(message)
    partial &= catalog.messages["role"].take(message) != ROLES["tool"]  # Of a result, a few lines will do.
    worth = np.maximum(np.where(partial, chances * _PART, chances), changing.take(passages))
    return Shortlist(message, start, end, chances, worth, odds.take(message), fit.take(passages))


def likeliest(odds: Scores, most: int) -> Positions:
    """The positions of the `most` highest odds, in order. Between equals, the newer is likelier to hold."""
    found = (odds >= LEAST_ODDS).nonzero()[0]
    if len(found) > most:
        likely = odds.take(found)
        cut = np.partition(likely, -most)[-most]
        kept = likely > cut
        kept[(likely == cut).nonzero()[0][np.count_nonzero(kept) - most :]] = True
        found = found[kept]
    return found


def _facts(catalog: Catalog, passages: Positions, odds: Scores) -> Odds:
    """The likeliest passages that are more than a question, likeliest first."""
    top = (-odds).argsort(kind="stable")[: 2 * FOLLOWED]
    asks = catalog.messages["only_asks"].take(catalog.passages["message"].take(passages.take(top)))
    top = top[~asks][:FOLLOWED]
    return dict(zip(passages.take(top).tolist(), odds.take(top).tolist(), strict=True))


def _rewrites(catalog: Catalog, facts: Odds, changes: Odds, fit: Scores) -> Odds:
    """With room for only one, a file as it was written goes before the file as it was once read."""
    best = next(iter(facts), None)
    if best is None or catalog.messages["role"][catalog.passages["message"][best]] != ROLES["tool"]:
        return {}
    sure = sorted(passage for passage, odds in changes.items() if odds >= 0.99 * SURE * facts[best])
    matching = [passage for passage in sure if fit[passage] >= SURE * fit[best] > 0]
    return {matching[-1]: facts[best] / SURE} if matching else {}


def _passage_odds(
    catalog: Catalog, question: Question, messages: Positions, odds: Scores, fit: Scores
) -> tuple[Positions, Scores]:
    """The passages of `messages`, each with a share of its message's odds."""
    first = catalog.messages["first"].take(messages)
    counts = catalog.passages["message"].searchsorted(messages, "right") - first
    offsets = counts.cumsum() - counts
    passages = (first - offsets).repeat(counts) + np.arange(counts.sum())
    fit, odds = fit.take(passages), odds.take(messages)
    best = np.maximum.reduceat(fit, offsets).repeat(counts)
    # Where nothing matches, as in the reply to a matching question, the opening stands for the rest.
    shares = np.where(best > 0, np.square(np.square(fit / (best + 1e-9))), passages == first.repeat(counts))
    plain = odds.repeat(counts) * shares

    failing = cued(catalog.passages["cues"].take(passages), "fault")
    faults = np.add.reduceat(failing, offsets, dtype=np.intp)
    logs = (faults > 0) & (counts >= _ROUTINE * faults)
    logs &= catalog.messages["role"].take(messages) != ROLES["assistant"]
    if not logs.any():
        return passages, plain
    # A log is kept for its few failing lines. They share the question's words with all those that passed.
    spread = np.maximum(np.add.reduceat(shares * ~failing, offsets) / 2, 1).repeat(counts)
    in_log = odds.repeat(counts) * np.where(failing, np.maximum(shares, _FAULT), shares / spread)
    if question.about_a_fault:
        # The signs favour short messages in the first person, so by them alone a log would lose to chatter.
        latest = np.flatnonzero(logs & (odds >= odds[logs].max() * _FAULT))[-1]
        wanted = failing & (np.arange(len(messages)) == latest).repeat(counts)
        in_log[wanted] = 1 + shares[wanted] / 10
    return passages, np.where(logs.repeat(counts), in_log, plain).astype(np.float32)
