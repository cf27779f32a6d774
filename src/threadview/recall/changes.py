"""What may have changed a fact: "Scratch Tuesday, make it Friday" shares no word with "When is the meeting?".

But it shares one with the fact. People correct something by naming its old value or another detail of it, or
else they do so at once, as an assistant does too. An agent changes a file by naming its path. None of that
depends on the language.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadview.recall.catalog import ROLES, Catalog
from threadview.recall.language.question import Question
from threadview.recall.language.terms import ENGLISH, STOP_WORDS, cued, hashed, root, stems, words
from threadview.recall.matching import Positions
from threadview.recall.passages import SHOWN_ARGUMENTS, quotable
from threadview.thread.entry import Entry

Odds = dict[int, float]
"""By the number of a passage."""

FOLLOWED = 5
"""How many of the likeliest passages are taken as facts that may have changed."""
_LEAST_FOLLOWED = 0.3
_FOLLOWED_AGAIN = 0.4
"""A change with these odds may have been changed in its turn."""
_MOST_CHANGES = 10
_AT_ONCE = (0.3, 0.1, 0.05)
"""How likely each of the speaker's next statements is to be a correction, if it is brief."""
_NEW_FIGURE = 1.5
"""How many times likelier that is if both have a figure."""
_SOON = 8
"""Messages after a fact in which to look for those."""
_COMMON = 40
"""A word in more passages than this ties none of them to another."""
_STRENGTH = 4.0
"""Sharing a quarter of a fact's words, which no other passage has, is as sure as a change gets."""
_BRIEF = 9
"""Terms. The longer a passage is than this, the likelier that it shares a word by chance."""
_OTHER_SPEAKER = 0.3
SURE = 0.9
"""A sure change ranks just below the fact that it changes, and so comes back with it."""


class _Detail(NamedTuple):
    """Words of a fact that the question does not have, with their roots if they are not English."""

    message: int
    odds: float
    stems: list[bytes]


class Changes:
    """Follows facts forward through `entries[:before]`."""

    def __init__(self, catalog: Catalog, entries: Sequence[Entry], question: Question, before: int) -> None:
        self._catalog, self._entries, self._before = catalog, entries, before
        self._asked = set(question.stems)

    def of(self, facts: Odds) -> Odds:
        """The passages that may have changed `facts`, and those that may have changed these."""
        facts = {fact: odds for fact, odds in facts.items() if odds >= _LEAST_FOLLOWED}
        changes = self._sharing_words(facts)
        again = {
            fact: odds for fact, odds in changes.items() if odds >= _FOLLOWED_AGAIN and fact not in facts
        }
        further = list(self._sharing_words(again).items())
        for fact, odds in (facts | again).items():
            further += [(passage, odds * chance) for passage, chance in self._at_once(fact)]
        for passage, odds in further:
            changes[passage] = max(odds, changes.get(passage, 0))
        return changes

    def _at_once(self, fact: int) -> Iterator[tuple[int, float]]:
        """The speaker's next few statements, or the results that say whether a call worked, with chances."""
        catalog, entries = self._catalog, self._entries
        message = catalog.passages["message"].item(fact)
        said, soon = entries[message], range(message + 1, min(message + 1 + _SOON, self._before))
        if said.calls:
            yield from (
                (catalog.passages_before(at), SURE) for at in soon if entries[at].answers in said.calls
            )
        elif said.role != "tool":
            only_asks = catalog.messages["only_asks"]
            own = (at for at in soon if entries[at].role == said.role and entries[at].name == said.name)
            statements = (catalog.passages_before(at) for at in own if not only_asks.item(at))
            for passage, chance in zip(statements, _AT_ONCE, strict=False):
                yield passage, min(chance * self._like_a_correction(fact, passage), SURE)

    def _like_a_correction(self, fact: int, passage: int) -> float:
        """1 for a brief passage and less for a long one. More if it gives a figure, as the fact did."""
        terms, cues = self._catalog.passages["terms"].item(passage), self._catalog.passages["cues"]
        brevity: float = min(_BRIEF / terms, 1) ** 2 if terms else 0
        return brevity * _NEW_FIGURE if cued(cues.item(fact) & cues.item(passage), "figure") else brevity

    def _sharing_words(self, facts: Odds) -> Odds:
        """Later passages that share a fact's rare words. The fewer others do, the likelier each is."""
        details = [detail for fact, odds in facts.items() for detail in self._details(fact, odds)]
        if not details:
            return {}
        passages, postings = self._catalog.passages, self._catalog.postings
        sources = np.array([detail.message for detail in details])
        sizes = np.array([len(detail.stems) for detail in details])
        terms = hashed([stem for detail in details for stem in detail.stems])
        which, where = postings.find(terms, self._catalog.passages_before(self._before), most=_COMMON)
        others = np.bincount(which).take(which) - 1
        of_detail = np.arange(len(details)).repeat(sizes).take(which)
        later = (passages["message"].take(where) > sources.take(of_detail)).nonzero()[0]
        if not len(later):
            return {}

        # Each pair of a later passage and a detail that it shares words with, once.
        pairs, of_pair = np.unique((where * len(details) + of_detail).take(later), return_inverse=True)
        where, of_detail = np.divmod(pairs, len(details))
        shared = np.bincount(of_pair, 1 / np.maximum(others.take(later), 1)) / sizes.take(of_detail)
        chances = np.minimum(_STRENGTH * shared * self._manner(sources.take(of_detail), where), SURE)
        odds = chances * np.array([detail.odds for detail in details]).take(of_detail)
        best = odds.argsort(kind="stable")[-_MOST_CHANGES:]
        return dict(zip(where.take(best).tolist(), odds.take(best).tolist(), strict=True))

    def _manner(self, facts: Positions, passages: Positions) -> NDArray[np.floating]:
        """A person's correction is brief, and mostly of their own words. A change to a file need not be."""
        catalog = self._catalog
        roles = catalog.messages["role"].take(facts)
        own = catalog.messages["role"].take(catalog.passages["message"].take(passages)) == roles
        brevity = _BRIEF / np.maximum(catalog.passages["terms"].take(passages), _BRIEF)
        return np.where(roles == ROLES["tool"], 1, np.where(own, brevity, brevity * _OTHER_SPEAKER))

    def _details(self, fact: int, odds: float) -> Iterator[_Detail]:
        """Its text is one. What a result was called for, such as a path, is another."""
        message, start, end = (
            self._catalog.passages[name].item(fact) for name in ("message", "start", "end")
        )
        entry = self._entries[message]
        called_for = [entry.answers.arguments[:SHOWN_ARGUMENTS]] if entry.answers else []
        for text in (quotable(entry)[start:end], *called_for):
            said = set(words(text))
            added = set(stems(list(said - STOP_WORDS))) - self._asked
            if said.isdisjoint(ENGLISH) and not entry.answers:
                added |= set(map(root, added)) - {b""}
            if added:
                yield _Detail(message, odds, sorted(added))
