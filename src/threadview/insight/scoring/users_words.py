"""Finding which of a user's messages a view holds word for word."""

import functools
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from threadview.thread.entry import Entry

SHORTEST, LONGEST = 20, 1_000
"""In characters. A shorter user message says little, and a longer one is mostly something pasted."""


class UsersWords:
    """The user's distinct messages in one thread.

    A long chat has thousands, so each is filed under its rarest word and looked for only where that word is.
    """

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._first_said: dict[str, int] = {}
        for position, entry in enumerate(entries):
            if entry.role == "user" and SHORTEST <= len(entry.text) <= LONGEST:
                self._first_said.setdefault(entry.text.strip(), position)
        self._positions = list(self._first_said.values())
        # A quotation may have other characters against its first and last words.
        inner_words = {said: said.split()[1:-1] for said in self._first_said}
        uses = Counter(word for words in inner_words.values() for word in words)
        self._by_word: dict[str, list[str]] = defaultdict(list)
        for said, words in inner_words.items():
            self._by_word[min(words, key=uses.__getitem__, default="")].append(said)
        self._within = functools.lru_cache(maxsize=8_192)(self._find)

    def said(self, position: int) -> int:
        """How many came before `position`."""
        return bisect_left(self._positions, position)

    def kept(self, position: int, texts: Iterable[str]) -> int:
        """How many of those are in one of `texts`."""
        return len({at for text in texts for at in self._within(text) if at < position})

    def _find(self, text: str) -> list[int]:
        words = self._by_word.keys() & {"", *text.split()}
        return [self._first_said[said] for word in words for said in self._by_word[word] if said in text]
