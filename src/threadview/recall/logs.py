"""A log is kept for its few failing lines, which share the question's words with all those that passed."""

import numpy as np

from threadview.recall.catalog import ROLES, Catalog
from threadview.recall.matching import Scores
from threadview.recall.terms import cued

_ROUTINE = 4
"""Passages for each failing one, at least, in a text whose faults stand out."""
_FAULT = 0.7
"""What a log's failing passage is worth, at least, against its best match."""


def passage_odds(catalog: Catalog, odds: Scores, shares: Scores, *, mending: bool) -> Scores:
    """From each message's odds and each passage's share of them. `mending`: the question is about a fault."""
    count, message = len(odds), catalog.passages["message"][: len(shares)]
    plain: Scores = odds[message] * shares
    failing = cued(catalog.passages["cues"][: len(shares)], "fault")
    faults = np.bincount(message, failing, count)
    logs = (faults > 0) & (np.bincount(message, minlength=count) >= _ROUTINE * faults) & (odds > 0)
    logs &= catalog.messages["role"][:count] != ROLES["assistant"]
    if not logs.any():
        return plain
    # A word that is on every line singles out none.
    spread = np.maximum(np.bincount(message, shares * ~failing, count) / 2, 1)
    found = odds[message] * np.where(failing, np.maximum(shares, _FAULT), shares / spread[message])
    if mending:
        # The signs favour short messages in the first person, so by them alone a log would lose to chatter.
        best = failing & (message == np.flatnonzero(logs & (odds >= odds[logs].max() * _FAULT))[-1])
        found[best] = 1 + shares[best] / 10
    return np.where(logs[message], found, plain).astype(np.float32)
