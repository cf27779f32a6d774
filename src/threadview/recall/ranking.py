"""Choosing among ranked passages."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from threadview.recall.excerpt import Measure
from threadview.recall.note import render
from threadview.thread.entry import Entry, Quote


class Shown(NamedTuple):
    whole: Collection[int]
    parts: Sequence[Quote]


class Ranking:
    warning: str | None = None

    def __init__(self, entries: Sequence[Entry], best: list[Quote]) -> None:
        self._entries, self._best = entries, best

    def _hidden(self, shown: Shown) -> list[Quote]:
        return [q for q in self._best if q.message not in shown.whole and q not in shown.parts]

    def demand(self, shown: Shown) -> float:
        return len(self._hidden(shown)) / max(len(self._best), 1)

    def select(self, shown: Shown, tokens: float, measure: Measure) -> tuple[Quote, ...]:
        chosen: list[Quote] = []
        for quote in self._hidden(shown):
            if measure(render(more := sorted([*chosen, quote]), self._entries)) <= tokens:
                chosen = more
        return tuple(chosen)
