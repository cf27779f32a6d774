"""The searchable form of one thread."""

from collections.abc import Sequence
from functools import partial

from threadview.background import Steps
from threadview.recall.catalog import Catalog
from threadview.recall.dating import NO_ARRIVALS, Arrivals, periods
from threadview.recall.embedder import Embedder, Unavailable
from threadview.recall.language.question import ends, read
from threadview.recall.language.spelling import respelled
from threadview.recall.matching import Scores
from threadview.recall.meaning import Meanings
from threadview.recall.ranking import Ranking
from threadview.thread.entry import Entry


class Index:
    """Derived from a thread's entries and holding none of their text. For one call at a time."""

    def __init__(self) -> None:
        self._catalog = Catalog()
        self._meanings: Meanings | None = None

    @property
    def size(self) -> int:
        """About how many bytes it holds."""
        return self._catalog.size + (self._meanings.size if self._meanings else 0)

    def truncate(self, length: int) -> None:
        """Forget all but the first `length` entries, as after an edit, a deletion or a fork."""
        self._catalog.truncate(length)
        if self._meanings:
            self._meanings.truncate(self._catalog.passages.rows)

    def search(
        self,
        entries: Sequence[Entry],
        query: str,
        *,
        before: int,
        embedder: Embedder | None = None,
        arrivals: Arrivals = NO_ARRIVALS,
    ) -> Steps[Ranking]:
        """Rank the passages of `entries[:before]`. The ranking holds until the index is next truncated."""
        catalog = self._catalog
        catalog.catch_up(entries, before, arrivals)
        question = read(query, entries, before, catalog.speakers, _today(entries, before, arrivals))
        question = question._replace(
            stems=respelled(ends(query), question.stems, partial(catalog.held, before=before))
        )
        meaning, warning = None, None
        if embedder and before and (question.stems or question.context) and not question.assents:
            try:
                text = f"{question.follows}\n{ends(query)}".strip()
                meaning = yield from self._meaning(entries, text, before, embedder)
            except Unavailable as reason:
                warning = f"Recall went by words alone: {reason}."
        return Ranking(
            catalog, entries, question, before, arrivals=arrivals, meaning=meaning, warning=warning
        )

    def _meaning(self, entries: Sequence[Entry], text: str, before: int, embedder: Embedder) -> Steps[Scores]:
        vector = yield from embedder.question(text)
        if self._meanings is None or self._meanings.embedder is not embedder:
            self._meanings = Meanings(embedder, len(vector))
        passages = self._catalog.passages_before(before)
        yield from self._meanings.catch_up(self._catalog, entries, passages)
        return self._meanings.closeness(vector, passages)


def _today(entries: Sequence[Entry], before: int, arrivals: Arrivals) -> int:
    """The day of the question, or failing that of the turns just before it, or else 0."""
    recent = range(max(before - 20, 0), min(before + 1, len(entries)))
    return next((int(last) for _, last in reversed([*periods(entries, recent, arrivals)]) if last), 0)
