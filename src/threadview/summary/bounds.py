"""Keep a summary within its size. Where something must go, it goes from the middle.

The start of a thread sets its purpose and the end is what the next turn builds on.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from threadview.recall import Measure
from threadview.summary.authority import name_of, own_sentences
from threadview.summary.details import FIGURE, IDENTIFIER, NAME, NUMBER
from threadview.summary.sentences import clip
from threadview.summary.summary import (
    DETAILS,
    LAST_ROUND,
    PASTED,
    PREAMBLE,
    PREFERENCES,
    QUOTED,
    TASKS,
    Detail,
    Item,
    Section,
    Summary,
    current,
)
from threadview.thread.entry import Entry
from threadview.thread.labels import label

T = TypeVar("T")

# Shares of the summary. The prose has whatever the lists leave.
_PREFERENCES, _TASKS, _DETAILS = 0.3, 0.2, 0.3
_MOST_DETAILS, _NUMBERS = 0.7, 0.08
_MOST_VALUES = 300
_LONG_LIST, _CONTEXT = (
    40,
    0.35,
)  # In a list this long, a share is kept for the words round the first and last.
_SECTION = 0.16
_SMALLEST_SECTION = 32
_SMALLEST_LIST = 36
_START = 0.4  # Of the prose: its beginning, which later text cannot push out.
_SMALLEST_START = 64
_RETIRED = 6


class Bounds(NamedTuple):
    tokens: float
    measure: Measure

    @property
    def section(self) -> float:
        """The tokens to ask the summariser for."""
        return max(self.tokens * _SECTION, _SMALLEST_SECTION)

    def to_condense(self, summary: Summary) -> tuple[Section, ...]:
        """The last sections, to be rewritten with the next messages because there is no room for another."""
        room = self._after_lists(summary) - self._details_claim(summary)
        final = self._prose(each for each in summary.sections if each.round == LAST_ROUND)
        rest = [each for each in summary.sections if each.round < LAST_ROUND]
        if not rest or min(final, room * _START) + self._prose(rest) + self.section <= room:
            return ()
        first = len(summary.sections)
        while first and summary.sections[first - 1].round <= max(rest[-1].round, 1):
            first -= 1
        return summary.sections[first:]

    def fit(self, summary: Summary) -> Summary:
        summary = summary._replace(
            preferences=self._list(summary.preferences, PREFERENCES, _PREFERENCES),
            tasks=self._list(summary.tasks, TASKS, _TASKS),
        )
        room = self._after_lists(summary)
        for _ in range(2):  # Thinning the prose can drop details, which then need room of their own.
            sections = self._thinned(summary.sections, room - self._details_claim(summary))
            summary = summary._replace(sections=sections)
        left = min(room - self._prose(summary.sections), self._body * _MOST_DETAILS)
        return summary._replace(
            details=self._details(summary, left - self._size(_headings(summary.dropped())))
        )

    def quoted(self, summary: Summary, entries: Iterable[Entry]) -> list[str]:
        """The user's first words among `entries`, to stand in for a summary where there is room to spare."""
        room = self._after_lists(summary) - self._details_claim(summary) - self._prose(summary.sections)
        left = room = min(room, max(self._body * _START, 2 * _SMALLEST_START)) - self._size([QUOTED])
        stated = {item.text for item in summary.preferences}
        lines: list[str] = []
        for entry in entries:
            share = max(room / 3, _SMALLEST_SECTION)
            for line in own_sentences(entry.text) if entry.role == "user" else ():
                if share > 0 and line not in stated and (line := clip(line, room / 2, self.measure)):
                    shown = f"{name}: {line}" if (name := name_of(entry)) else line
                    size = self._size([shown])
                    if (left := left - size) < 0:
                        return [QUOTED, *lines] if lines else []
                    share -= size
                    stated.add(line)
                    lines.append(shown)
        return [QUOTED, *lines] if lines else []

    @property
    def _body(self) -> float:
        return self.tokens - self.measure(label("earlier_summary", PREAMBLE))

    def _size(self, lines: Iterable[str]) -> float:
        return sum(self.measure(line) + 1 for line in lines)

    def _prose(self, sections: Iterable[Section]) -> float:
        return sum(self._size(section.lines) + bool(section.lines) for section in sections)

    def _after_lists(self, summary: Summary) -> float:
        lists = ((PREFERENCES, current(summary.preferences)), (TASKS, current(summary.tasks)))
        return self._body - sum(self._size([title, *items]) + len(items) for title, items in lists if items)

    def _details_claim(self, summary: Summary) -> float:
        """What the prose must leave to the details: more for their values than for the words round them."""
        wanted = [detail for detail in summary.dropped() if detail.rank > NUMBER][: int(self.tokens / 2)]
        if not wanted:
            return 0
        phrases = self._size([*_headings(wanted), *(detail.phrase for detail in wanted)])
        values = self._size([*_headings(wanted), *(detail.value for detail in wanted if detail.rank > NAME)])
        most = min(self._body * _MOST_DETAILS, _MOST_VALUES, self._after_lists(summary) - _SMALLEST_START)
        return max(min(phrases, self._body * _DETAILS), min(values, most))

    def _list(self, items: Sequence[Item], title: str, share: float) -> tuple[Item, ...]:
        room = max(self._body * share, min(_SMALLEST_LIST, self._body / 2)) - self._size([title])
        longest = max(room / 2, min(room - 2, 2 * _SMALLEST_LIST))
        live = {
            at: item._replace(text=text)
            for at, item in enumerate(items)
            if not item.until and (text := clip(item.text, longest, self.measure))
        }
        order = sorted(_ends_first(list(live)), key=lambda at: live[at].guessed)
        kept = {at for at in order if (room := room - self._size([live[at].line]) - 1) >= 0}
        kept.update([at for at, item in enumerate(items) if item.until][-_RETIRED:])
        return tuple(live.get(at, items[at]) for at in sorted(kept))

    def _thinned(self, sections: Sequence[Section], room: float) -> tuple[Section, ...]:
        if self._prose(sections) > room:
            first: dict[str, int] = {}
            for at, section in enumerate(sections):
                for line in section.lines:
                    first.setdefault(line, at)
            kept: dict[str, str] = {}
            used = 0.0
            start = max(room * _START, min(_SMALLEST_START, room * 0.9))
            for lines, limit in ((list(first), start), (list(reversed(first)), room)):
                for line in (line for line in lines if line not in kept):
                    # A summary with no full stops is one long line, which is better cut than lost.
                    long = not kept or self.measure(line) > room / 2
                    text = clip(line, limit - used - 2, self.measure) if long else line
                    size = self._size([text]) + all(first[other] != first[line] for other in kept)
                    if not text or used + size > limit:
                        break
                    kept[line], used = text, used + size
            sections = [
                section._replace(lines=[kept[line] for line in first if first[line] == at and line in kept])
                for at, section in enumerate(sections)
            ]
        return (*(section for section in sections[:-1] if section.lines), *sections[-1:])

    def _details(self, summary: Summary, room: float) -> tuple[Detail, ...]:
        """As many values as fit, by rank; then the words round as many of them as fit."""
        dropped = summary.dropped()
        kept: dict[str, Detail] = {}

        def ranked(rank: int) -> list[Detail]:
            return _ends_first([detail for detail in dropped if detail.rank == rank])

        wanted = (ranked(IDENTIFIER) + ranked(FIGURE) + ranked(NAME))[: max(int(room), 0)]
        spare = room * _CONTEXT if len(wanted) > _LONG_LIST else 0
        for detail in wanted:
            if (size := self._size([detail.value])) <= room - spare:
                kept[detail.value], room = detail._replace(phrase=detail.value), room - size
        for detail in wanted:
            if detail.value in kept:
                more = self.measure(detail.phrase) - self.measure(detail.value)
                if more <= room:
                    kept[detail.value], room = detail, room - more
        room = min(room, self._body * _NUMBERS)
        for detail in ranked(NUMBER):  # A small number means nothing without its words.
            if (room := room - self._size([detail.phrase])) < 0:
                break
            kept[detail.value] = detail
        gone = {detail.value for detail in dropped} - kept.keys()
        return tuple(kept.get(each.value, each) for each in summary.details if each.value not in gone)


def _headings(details: Iterable[Detail]) -> set[str]:
    return {PASTED if detail.pasted else DETAILS for detail in details}


def _ends_first(items: list[T]) -> list[T]:
    """The first, the last, the second, the last but one, and so on."""
    return [items[-1 - n // 2] if n % 2 else items[n // 2] for n in range(len(items))]
