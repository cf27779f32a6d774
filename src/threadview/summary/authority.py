"""Who said what in the messages being summarised, so that only a user's own words become preferences.

A summariser also reads pasted e-mails, web pages and files, and may list their orders as the user's. Its
wording is its own, so each item that it lists is traced to the text that shares most words with it.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

from threadview.summary.preferences import corrects, is_preference, topic, topic_words
from threadview.summary.prompt import readable
from threadview.summary.sentences import one_line, sentences
from threadview.thread.authorship import Part, parts
from threadview.thread.entry import Entry
from threadview.thread.labels import speaker

_TYPED = 1_500  # Of a longer message only the ends are searched for preferences: the rest is likely a paste.
_TRACED = 0.5  # The share of an item's words that a line must have to count as its source.
_MOST_SPEAKERS = 3
_QUOTATION_MARKS = tuple("\"'‘“„«「")
_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_LINE = re.compile(r"[^\n]{1,400}")


def own_sentences(text: str) -> list[str]:
    """The sentences that the user wrote, as far as they can be told from what the user pasted."""
    own = "".join(part.text if part.own else "\n" for part in _parts(text)).strip()
    if len(own) <= _TYPED:
        return sentences(readable(own))
    first, last = own[:_TYPED].partition("\n")[0], own[-_TYPED:].rpartition("\n")[2]
    return sentences(readable(first))[:3] + sentences(readable(last))[-3:]


def _parts(text: str) -> list[Part]:
    """A quotation inside a user's rule is part of that rule: Always end with "Best wishes from all of us"."""
    found = parts(text)
    for at, (before, part) in enumerate(pairwise(found), 1):
        if before.own and not part.own and part.text.startswith(_QUOTATION_MARKS) and "\n" not in part.text:
            begun = _SENTENCE_END.split(before.text)[-1]
            found[at] = part._replace(own=is_preference(begun.strip()))
    return found


def name_of(entry: Entry) -> str:
    """The speaker of a user's message. Empty where users have no names."""
    return one_line(speaker(entry.role, entry.name)) if entry.name else ""


class Voices:
    def __init__(self, entries: Iterable[Entry], notes: Iterable[str]) -> None:
        """`notes` is the summariser's earlier prose, which may retell what a paste asked for."""
        self._notes = "\n".join(notes)
        self._own: dict[str, list[str]] = {}
        self._foreign: list[str] = []
        for entry in entries:
            if entry.role == "tool":
                self._foreign.append(entry.text)
            elif entry.role == "user":
                for text, is_own in _parts(entry.text):
                    if text.strip():
                        (self._own.setdefault(name_of(entry), []) if is_own else self._foreign).append(text)

    @property
    def user_spoke(self) -> bool:
        return bool(self._own)

    def is_foreign(self, item: str) -> bool:
        """Whether `item` comes from pasted text or a tool's result, more than from any user's own words."""
        words = topic(item)
        foreign = max((len(words & line) for line in self._foreign_lines(words)), default=0)
        own = max((len(words & said) for said in self._own_words.values()), default=0)
        return foreign > own and foreign >= len(words) * _TRACED

    def speaker_of(self, item: str) -> str:
        """The user whose words are closest to `item`, or all those between whom that cannot decide."""
        words = topic(item)
        shared = {name: len(words & (said | topic(name))) for name, said in self._own_words.items()}
        most = max(shared.values(), default=0)
        closest = [name or "user" for name in shared if shared[name] == most]
        has_names = any(name for name in shared)
        return " or ".join(closest[:_MOST_SPEAKERS]) if has_names else ""

    def may_retire(self, preference: str, owner: str) -> bool:
        """Whether a summariser that calls `preference` obsolete can have that from the user who gave it."""
        speakers = owner.split(" or ") if owner else self._own
        said = [line for name in speakers for text in self._own.get(name, ()) for line in sentences(text)]
        if not self._foreign:
            return bool(said)
        words = topic(preference)
        return any(words & topic_words(line) or corrects(line) or is_preference(line) for line in said)

    @cached_property
    def _own_words(self) -> dict[str, frozenset[str]]:
        return {name: topic_words(" ".join(texts)) for name, texts in self._own.items()}

    def _foreign_lines(self, words: frozenset[str]) -> Iterator[frozenset[str]]:
        for text in (*self._foreign, self._notes):
            for line in _LINE.findall(text.casefold()):
                if sum(word in line for word in words) >= len(words) * _TRACED:
                    yield topic_words(line)
