"""What is known about each message and passage before any question is asked."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from threadview.recall.dating import NO_ARRIVALS, Arrivals, periods
from threadview.recall.language.terms import analyse, hashed, phrases
from threadview.recall.passages import SHOWN_ARGUMENTS, passages_of, quotable
from threadview.recall.postings import Postings, keys_of
from threadview.recall.table import Table
from threadview.thread.entry import Entry

ROLES = {"system": 0, "user": 1, "assistant": 2, "tool": 3}

_BATCH = 1024
"""Passages analysed at once, which bounds the memory that a huge message takes on its way in."""
_PAUSE = 3 / 24
"""Days of silence after which a new sitting begins."""
_UNDATED_SITTING = 32
"""Messages that count as a sitting where there are no dates to tell."""
_INTRODUCTION = re.compile(r"(?:I['\u2019]m|I am|[Cc]all me) [A-Z][a-z]")


class _Passage(NamedTuple):
    message: int
    start: int
    end: int
    text: str


class Catalog:
    """A table of messages, a table of their passages, and the terms in each passage."""

    def __init__(self) -> None:
        self.postings = Postings()
        self.messages = Table(
            first=np.intp,  # Its first passage. Every message has one, if only an empty one.
            length=np.int32,
            role=np.int8,
            speaker=np.int32,
            quotable=bool,  # Whether it has text, or is a result and so shows its call.
            asks=bool,
            only_asks=bool,
        )
        self.times = Table(
            day=np.int32,
            moment=np.float64,
            sitting=np.intp,
            opening=np.float32,  # 1 for the first message after a pause, and less for each after it.
        )
        self.passages = Table(
            message=np.intp,
            start=np.int32,
            end=np.int32,
            terms=np.float32,
            debuts=np.float32,  # Terms that no earlier passage has.
            cues=np.uint8,
        )
        self.speakers: dict[str, int] = {}
        """Each name, with the position of its first message, which serves as its number."""
        self._arrivals = NO_ARRIVALS

    @property
    def size(self) -> int:
        return self.postings.size + self.messages.size + self.times.size + self.passages.size

    def passages_before(self, position: int) -> int:
        return int(self.messages["first"][position]) if position < self.messages.rows else self.passages.rows

    def held(self, stems: list[bytes], before: int) -> set[bytes]:
        """Those of `stems` that occur in the first `before` messages."""
        counts = self.postings.count(hashed(stems), self.passages_before(before))
        return {stem for stem, count in zip(stems, counts.tolist(), strict=True) if count}

    def truncate(self, length: int) -> None:
        self.times.rows = min(self.times.rows, length)
        if length < self.messages.rows:
            self.passages.rows = self.passages_before(length)
            self.messages.rows = length
            self.postings.truncate(self.passages.rows)
            self.speakers = {name: first for name, first in self.speakers.items() if first < length}

    def catch_up(self, entries: Sequence[Entry], length: int, arrivals: Arrivals) -> None:
        """Add the messages that follow those already held, until it holds `length`."""
        if arrivals != self._arrivals:  # About once a day.
            self._arrivals, self.times.rows = arrivals, 0
        if self.times.rows < length:
            self._add_times(entries, range(self.times.rows, length))
        if (known := self.messages.rows) < length:
            try:
                passages = self._add_messages(entries, range(known, length))
                for offset in range(0, len(passages), _BATCH):
                    self._add_passages(entries, passages[offset : offset + _BATCH])
            except BaseException:  # An interrupt must not leave messages without their passages.
                self.truncate(known)
                raise

    def _add_times(self, entries: Sequence[Entry], positions: range) -> None:
        moments = [(first + last) / 2 for first, last in periods(entries, positions, self._arrivals)]
        last, sitting, opening = -1.0, -1, 0.0
        if positions.start:
            last, sitting, opening = (self.times[name].item(-1) for name in ("moment", "sitting", "opening"))
        sittings, openings = [], []
        for position, moment in zip(positions, moments, strict=True):
            paused = moment - last > _PAUSE
            sitting += paused or not (moment or position % _UNDATED_SITTING)
            opening = 1 if paused else opening * 0.75 * (opening > 0.25)
            sittings.append(sitting)
            openings.append(opening)
            last = moment
        self.times.extend(len(moments), day=moments, moment=moments, sitting=sittings, opening=openings)

    def _add_messages(self, entries: Sequence[Entry], positions: range) -> list[_Passage]:
        """Returns their passages, which are still to be added."""
        added = entries[positions.start : positions.stop]
        texts = ["" if entry.role == "system" else quotable(entry) for entry in added]
        firsts, speakers = [], []
        passages: list[_Passage] = []
        for position, entry, text in zip(positions, added, texts, strict=True):
            firsts.append(self.passages.rows + len(passages))
            named = entry.name and entry.role != "tool"
            speakers.append(self.speakers.setdefault(entry.name, position) if named else -1)
            for start, end in passages_of(entry, text):
                passages.append(_Passage(position, start, end, text))
        self.messages.extend(
            len(added),
            first=firsts,
            length=list(map(len, texts)),
            role=[ROLES[entry.role] for entry in added],
            speaker=speakers,
            quotable=[bool(text or entry.answers) for entry, text in zip(added, texts, strict=True)],
            asks=["?" in text or "？" in text for text in texts],
            only_asks=list(map(_only_asks, texts)),
        )
        return passages

    def _add_passages(self, entries: Sequence[Entry], passages: list[_Passage]) -> None:
        first, count = self.passages.rows, len(passages)
        terms, source, cues, roots, root_source = analyse(
            [text[start:end] + ("" if start else _implied(entries[at])) for at, start, end, text in passages]
        )
        together = source[1:] == source[:-1]
        keys = keys_of(terms, source + first)
        messages, starts, ends, _ = zip(*passages, strict=True)
        self.passages.extend(
            count,
            message=messages,
            start=starts,
            end=ends,
            terms=np.bincount(source, minlength=count),
            debuts=np.bincount(self.postings.debuts(keys) - first, minlength=count),
            cues=cues,
        )
        others = keys_of(
            np.concatenate([phrases(terms)[together], roots]),
            np.concatenate([source[1:][together], root_source]) + first,
        )
        self.postings.add(first, np.concatenate([keys, others]))


def _only_asks(text: str) -> bool:
    return text.endswith(("?", "？")) and len(text) < 200 and ". " not in text


def _implied(entry: Entry) -> str:
    """Words that a message is about without saying them. A result means little without its call."""
    if entry.role == "user":
        return " name" if _INTRODUCTION.search(entry.text, 0, 60) else ""
    return f" {entry.answers.name} {entry.answers.arguments[:SHOWN_ARGUMENTS]}" if entry.answers else ""
