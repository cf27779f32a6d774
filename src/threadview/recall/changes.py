"""What may have changed a fact: "Scratch Tuesday, make it Friday" shares no word with "When is the meeting?".

But it shares one with the fact. People correct something by naming its old value or another detail of it, or
else they do so at once. An agent changes a file by naming its path. None of that depends on the language.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from threadview.recall.catalog import ROLES, Catalog
from threadview.recall.language.question import Question
from threadview.recall.language.terms import STOP_WORDS, hashed, stems, words
from threadview.recall.passages import SHOWN_ARGUMENTS, quotable
from threadview.thread.entry import Entry

Odds = dict[int, float]
"""By the number of a passage, likeliest first."""

FOLLOWED = 5
"""How many of the likeliest passages are taken as facts that may have changed."""
_LEAST_FOLLOWED = 0.15
_FOLLOWED_AGAIN = 0.4
"""A change with these odds may have been changed in its turn."""
_MOST_CHANGES = 10
_AT_ONCE = (0.3, 0.1, 0.05)
"""How likely each of the speaker's next messages is to be a correction."""
_COMMON = 40
"""A word in more passages than this ties none of them to another."""
_STRENGTH = 4.0
_BRIEF = 6
"""Terms. The longer a passage is than this, the likelier that it shares a word by chance."""
_OTHER_SPEAKER = 0.3
_SURE = 0.9
"""A change ranks just below the fact that it changes, and so comes back with it."""


class Changes:
    """Follows facts forward through `entries[:before]`."""

    def __init__(self, catalog: Catalog, entries: Sequence[Entry], question: Question, before: int) -> None:
        self._catalog, self._entries, self._before = catalog, entries, before
        self._ignored = set(question.stems)

    def of(self, facts: Odds) -> Odds:
        """The passages that may have changed `facts`, and those that may have changed these."""
        facts = {passage: odds for passage, odds in facts.items() if odds >= _LEAST_FOLLOWED}
        first = self._sharing_words(facts)
        again = {
            passage: odds
            for passage, odds in first.items()
            if odds >= _FOLLOWED_AGAIN and passage not in facts
        }
        changes: Odds = {}
        for passage, odds in (
            *first.items(),
            *self._sharing_words(again).items(),
            *self._at_once(facts | again),
        ):
            changes[passage] = max(odds, changes.get(passage, 0))
        return changes

    def _at_once(self, facts: Odds) -> Iterator[tuple[int, float]]:
        """A user's next few messages, and the results that say whether a call worked."""
        for fact, odds in facts.items():
            message = self._catalog.passages["message"].item(fact)
            said, after = self._entries[message], range(message + 1, min(message + 9, self._before))
            if said.role == "user":
                own = (
                    at
                    for at in after
                    if self._entries[at].role == "user" and self._entries[at].name == said.name
                )
                for at, chance in zip(own, _AT_ONCE, strict=False):
                    passage = self._catalog.passages_before(at)
                    terms = self._catalog.passages["terms"].item(passage)
                    yield passage, odds * chance * min(_BRIEF / terms, 1) ** 2 if terms else 0
            elif said.calls:
                for at in (at for at in after if self._entries[at].answers in said.calls):
                    yield self._catalog.passages_before(at), odds * _SURE

    def _sharing_words(self, facts: Odds) -> Odds:
        """Later passages that share a fact's rare words, the more likely the fewer others do."""
        catalog = self._catalog
        details = [(passage, found) for passage in facts for found in self._details(passage) if found]
        if not details:
            return {}
        sizes = [len(found) for _, found in details]
        terms = hashed([stem for _, found in details for stem in found])
        which, where = catalog.postings.find(terms, catalog.passages_before(self._before), most=_COMMON)
        others = np.bincount(which).take(which) - 1
        detail = np.arange(len(details)).repeat(sizes).take(which)
        source = catalog.passages["message"].take([passage for passage, _ in details])
        later = (catalog.passages["message"].take(where) > source.take(detail)).nonzero()[0]
        # Each pair of a later passage and the fact that it shares words with, once.
        pairs, pair = np.unique((where * len(details) + detail).take(later), return_inverse=True)
        where, detail = np.divmod(pairs, len(details))
        shared = np.bincount(pair, 1 / np.maximum(others.take(later), 1)) / np.take(sizes, detail)

        role, message = catalog.messages["role"], catalog.passages["message"].take(where)
        brevity = _BRIEF / np.maximum(catalog.passages["terms"].take(where), _BRIEF)
        by_people = role.take(source).take(detail) != ROLES["tool"]
        same = role.take(message) == role.take(source).take(detail)
        likeness = np.where(by_people, brevity * np.where(same, 1, _OTHER_SPEAKER), 1)
        odds = np.minimum(_STRENGTH * shared * likeness, _SURE) * np.take(
            [facts[p] for p, _ in details], detail
        )
        best = odds.argsort(kind="stable")[-_MOST_CHANGES:]
        return dict(zip(where.take(best).tolist(), odds.take(best).tolist(), strict=True))

    def _details(self, passage: int) -> Iterator[list[bytes]]:
        """The stems that a passage adds to the question. What a result was called for is a detail apart."""
        passages = self._catalog.passages
        entry = self._entries[passages["message"].item(passage)]
        text = quotable(entry)[passages["start"].item(passage) : passages["end"].item(passage)]
        for each in (text, entry.answers.arguments[:SHOWN_ARGUMENTS]) if entry.answers else (text,):
            said = stems([word for word in dict.fromkeys(words(each)) if word not in STOP_WORDS])
            yield [stem for stem in dict.fromkeys(said) if stem not in self._ignored]
