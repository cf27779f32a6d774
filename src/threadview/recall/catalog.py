"""What is known about each message and passage before any question is asked."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from threadview.recall.dates import moment
from threadview.recall.note import SHOWN_ARGUMENTS
from threadview.recall.passages import LONGEST, spans
from threadview.recall.postings import Postings, keys_of
from threadview.recall.terms import analyse, hashed, phrases
from threadview.thread.entry import Entry

ROLES = {"system": 0, "user": 1, "assistant": 2, "tool": 3}

_BATCH = 1024
"""Passages analysed at once, which bounds the memory that a huge message takes on its way in."""
_INTRODUCTION = re.compile(r"(?:I['\u2019]m|I am|[Cc]all me) [A-Z][a-z]")


class Table:
    """Columns of numbers that grow at the end in constant time."""

    def __init__(self, **columns: DTypeLike) -> None:
        self._columns = {name: np.zeros(0, kind) for name, kind in columns.items()}
        self.rows = 0

    @property
    def size(self) -> int:
        return sum(column.nbytes for column in self._columns.values())

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name][: self.rows]

    def extend(self, count: int, **values: Any) -> None:
        """Add `count` rows. Columns without values get zeros."""
        start, end = self.rows, self.rows + count
        for name, column in self._columns.items():
            if end > len(column):
                column = self._columns[name] = np.resize(column, (end + end // 4 + 16, *column.shape[1:]))
            column[start:end] = values.get(name, 0)
        self.rows = end


class Catalog:
    def __init__(self) -> None:
        self.postings = Postings()
        self.messages = Table(
            first=np.intp,
            length=np.int32,
            role=np.int8,
            speaker=np.int32,
            moment=np.float64,
            asks=bool,
            only_asks=bool,
        )
        """`first` is its first passage. Every message has one, if only an empty one."""
        self.passages = Table(
            message=np.intp, start=np.int32, end=np.int32, terms=np.float32, debuts=np.float32, cues=np.uint8
        )
        self.speakers: dict[str, int] = {}
        """Each name, with the position of its first message, which serves as its number."""

    @property
    def size(self) -> int:
        return self.postings.size + self.messages.size + self.passages.size

    def passages_before(self, position: int) -> int:
        return int(self.messages["first"][position]) if position < self.messages.rows else self.passages.rows

    def held(self, stems: list[bytes], before: int) -> set[bytes]:
        """Those of `stems` that occur in the first `before` messages."""
        which, _ = self.postings.find(hashed(stems), self.passages_before(before))
        return {stems[at] for at in np.bincount(which).nonzero()[0].tolist()}

    def truncate(self, length: int) -> None:
        if length < self.messages.rows:
            self.passages.rows = self.passages_before(length)
            self.messages.rows = length
            self.postings.truncate(self.passages.rows)
            self.speakers = {name: first for name, first in self.speakers.items() if first < length}

    def extend(self, thread: Sequence[Entry], length: int) -> None:
        """Add the messages that follow those already held, until it holds `length`."""
        known = self.messages.rows
        entries = thread[known:length]
        firsts: list[int] = []
        places: list[tuple[int, int, int]] = []
        texts = ["" if entry.role == "system" else entry.text for entry in entries]
        for at, text in enumerate(texts):
            firsts.append(self.passages.rows + len(places))
            if len(text) <= LONGEST:
                places.append((at, 0, len(text)))
            else:
                places += [(at, start, end) for start, end in spans(text)]
        self.messages.extend(
            len(entries),
            first=firsts,
            length=list(map(len, texts)),
            role=[ROLES[entry.role] for entry in entries],
            speaker=[
                self.speakers.setdefault(entry.name, at) if entry.name and entry.role != "tool" else -1
                for at, entry in enumerate(entries, known)
            ],
            moment=[moment(entry.timestamp) for entry in entries],
            asks=["?" in text for text in texts],
            only_asks=[text.endswith(("?", "？")) and len(text) < 200 and ". " not in text for text in texts],
        )
        try:
            for offset in range(0, len(places), _BATCH):
                self._add(thread, known, texts, places[offset : offset + _BATCH])
        except BaseException:  # An interrupt must not leave messages without their passages.
            self.truncate(known)
            raise

    def _add(
        self, thread: Sequence[Entry], known: int, texts: list[str], places: list[tuple[int, int, int]]
    ) -> None:
        first, count = self.passages.rows, len(places)
        terms, source, cues = analyse(
            [
                texts[at][start:end] + ("" if start else _implied(thread, known + at))
                for at, start, end in places
            ]
        )
        together = source[1:] == source[:-1]
        keys = keys_of(terms, source + first)
        positions, starts, ends = zip(*places, strict=True)
        self.passages.extend(
            count,
            message=np.add(positions, known),
            start=starts,
            end=ends,
            terms=np.bincount(source, minlength=count),
            debuts=np.bincount(self.postings.debuts(keys) - first, minlength=count),
            cues=cues,
        )
        pairs = keys_of(phrases(terms)[together], source[1:][together] + first)
        self.postings.add(first, np.concatenate([keys, pairs]))


def _implied(thread: Sequence[Entry], position: int) -> str:
    """Words that a message is about without saying them."""
    entry = thread[position]
    if entry.role == "user":
        return " name" if _INTRODUCTION.search(entry.text, 0, 60) else ""
    call = entry.answers  # "-3 C, snow" means nothing without the city that was asked about.
    return f" {call.name} {call.arguments[:SHOWN_ARGUMENTS]}" if call else ""
