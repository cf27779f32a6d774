"""How close each passage of a thread is to a question, by embeddings."""

import time
from collections.abc import Sequence

import numpy as np

from threadview.background import Steps
from threadview.recall import embedder as limits
from threadview.recall.catalog import Catalog
from threadview.recall.embedder import Embedder, Unavailable
from threadview.recall.matching import Scores
from threadview.recall.passages import quotable
from threadview.recall.table import Table
from threadview.thread.entry import Entry

_EMBEDDED_CHARACTERS = 50_000
"""Of each message. The rest of a huge tool result is found by its words alone, which costs nothing."""


class Meanings:
    def __init__(self, embedder: Embedder, width: int) -> None:
        self.embedder = embedder
        self._table = Table(passage=np.intp, vector=np.dtype((np.float32, (width,))))
        self._done = 0

    @property
    def size(self) -> int:
        return self._table.size

    def truncate(self, passages: int) -> None:
        self._done = min(self._done, passages)
        self._table.rows = int(self._table["passage"].searchsorted(passages))

    def catch_up(self, catalog: Catalog, entries: Sequence[Entry], passages: int) -> Steps[None]:
        deadline = time.monotonic() + limits.TURN_SECONDS
        message, start, end = (catalog.passages[name] for name in ("message", "start", "end"))
        todo = (start[self._done : passages] < _EMBEDDED_CHARACTERS).nonzero()[0] + self._done
        for offset in range(0, len(todo), limits.BATCH):
            if time.monotonic() > deadline:
                raise Unavailable(f"{len(todo) - offset:,} passages are still to be embedded")
            batch = todo[offset : offset + limits.BATCH].tolist()
            texts = {
                at: text
                for at in batch
                if (text := quotable(entries[message[at]])[start[at] : end[at]]).strip()
            }
            if vectors := (yield from self.embedder.passages(list(texts.values()))):
                self._table.extend(len(texts), passage=list(texts), vector=vectors)
            self._done = batch[-1] + 1

    def closeness(self, question: Scores, passages: int) -> Scores:
        """In units of three standard deviations, since each model's cosines have their own range."""
        rows = self._table["passage"].searchsorted(passages)
        scores = np.zeros(passages, np.float32)
        if rows:
            cosines = self._table["vector"][:rows] @ question
            scores[self._table["passage"][:rows]] = (cosines - cosines.mean()) / (3 * cosines.std() + 1e-4)
        return scores
