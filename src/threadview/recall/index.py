"""The searchable form of one thread."""

import re
from collections.abc import Sequence

from threadview.background import Steps
from threadview.recall.embedder import Embedder
from threadview.recall.ranking import Ranking
from threadview.thread.entry import Entry, Quote

_WORD = re.compile(r"\w{3,}")


class Index:
    def __init__(self) -> None:
        self._words: list[set[str]] = []

    @property
    def size(self) -> int:
        return 1000 * len(self._words)

    def truncate(self, length: int) -> None:
        del self._words[length:]

    def search(
        self, entries: Sequence[Entry], query: str, *, before: int, embedder: Embedder | None = None
    ) -> Steps[Ranking]:
        yield from ()
        self._words += [set(_WORD.findall(e.text.lower())) for e in entries[len(self._words) : before]]
        asked = set(_WORD.findall(query.lower()))
        hits = sorted(
            (len(asked & self._words[at]), at) for at in range(before) if entries[at].role != "system"
        )
        return Ranking(entries, [Quote(at, 0, len(entries[at].text)) for n, at in hits[:-21:-1] if n])
