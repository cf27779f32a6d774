"""Keep a summary within its size. Where something must go, it goes from the middle.

The start of a thread sets its purpose and the end is what the next turn builds on.
"""

from collections.abc import Iterable, Iterator, Sequence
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
    ListItem,
    Section,
    Summary,
    current,
)
from threadview.thread.entry import Entry
from threadview.thread.labels import label

T = TypeVar("T")

# Shares of the summary. The prose has whatever the lists leave.
_PREFERENCES_SHARE = 0.3
_TASKS_SHARE = 0.2
_DETAILS_SHARE = 0.3
_LARGEST_DETAILS_SHARE = 0.7
_NUMBERS_SHARE = 0.08
_SECTION_SHARE = 0.16

_START_SHARE = 0.4
"""Of the prose: its beginning, which later text cannot push out."""
_CONTEXT_SHARE = 0.35
"""Of a long list of details: kept for the words round the first and the last."""
_LONG_LIST = 40
_RETIRED_ITEMS_KEPT = 6

# In tokens.
_MOST_FOR_VALUES = 300
_SMALLEST_SECTION = 32
_SMALLEST_LIST = 36
_SMALLEST_START = 64


class Bounds(NamedTuple):
    """The size that a summary may have, and how to measure it."""

    tokens: float
    measure: Measure

    @property
    def section(self) -> float:
        """The tokens to ask the summariser for."""
        return max(self.tokens * _SECTION_SHARE, _SMALLEST_SECTION)

    def to_condense(self, summary: Summary) -> tuple[Section, ...]:
        """The last sections, to be rewritten with the next messages because there is no room for another."""
        room = self._room_after_lists(summary) - self._details_claim(summary)
        final = self._prose_size(each for each in summary.sections if each.round == LAST_ROUND)
        rest = [each for each in summary.sections if each.round < LAST_ROUND]
        if not rest or min(final, room * _START_SHARE) + self._prose_size(rest) + self.section <= room:
            return ()
        first = len(summary.sections)
        while first and summary.sections[first - 1].round <= max(rest[-1].round, 1):
            first -= 1
        return summary.sections[first:]

    def fit(self, summary: Summary) -> Summary:
        """`summary` within `tokens`. The lists get their room first, then the prose, then the details."""
        summary = summary._replace(
            preferences=self._fitted_list(summary.preferences, PREFERENCES, _PREFERENCES_SHARE),
            tasks=self._fitted_list(summary.tasks, TASKS, _TASKS_SHARE),
        )
        room = self._room_after_lists(summary)
        for _ in range(2):  # Thinning the prose can drop details, which then need room of their own.
            sections = self._thinned(summary.sections, room - self._details_claim(summary))
            summary = summary._replace(sections=sections)
        left = min(room - self._prose_size(summary.sections), self._body * _LARGEST_DETAILS_SHARE)
        return summary._replace(
            details=self._fitted_details(summary, left - self._size(_headings(summary.unmentioned_details())))
        )

    def quoted(self, summary: Summary, entries: Iterable[Entry]) -> list[str]:
        """The user's first words among `entries`, to stand in for a summary where there is room to spare."""
        spare = self._room_after_lists(summary) - self._details_claim(summary)
        spare -= self._prose_size(summary.sections)
        left = room = min(spare, max(self._body * _START_SHARE, 2 * _SMALLEST_START)) - self._size([QUOTED])
        lines: list[str] = []
        for line in self._opening_lines(entries, {item.text for item in summary.preferences}, room):
            if (left := left - self._size([line])) < 0:
                break
            lines.append(line)
        return [QUOTED, *lines] if lines else []

    def _opening_lines(self, entries: Iterable[Entry], said: set[str], room: float) -> Iterator[str]:
        """The first sentences of each user's message that are not `said` yet, up to a third of `room`."""
        for entry in entries:
            share = max(room / 3, _SMALLEST_SECTION)
            for line in own_sentences(entry.text) if entry.role == "user" else ():
                if share > 0 and line not in said and (line := clip(line, room / 2, self.measure)):
                    shown = f"{name}: {line}" if (name := name_of(entry)) else line
                    share -= self._size([shown])
                    said.add(line)
                    yield shown

    @property
    def _body(self) -> float:
        """The tokens that are left inside the summary's label."""
        return self.tokens - self.measure(label("earlier_summary", PREAMBLE))

    def _size(self, lines: Iterable[str]) -> float:
        return sum(self.measure(line) + 1 for line in lines)

    def _prose_size(self, sections: Iterable[Section]) -> float:
        return sum(self._size(section.lines) + bool(section.lines) for section in sections)

    def _room_after_lists(self, summary: Summary) -> float:
        lists = ((PREFERENCES, current(summary.preferences)), (TASKS, current(summary.tasks)))
        return self._body - sum(self._size([title, *items]) + len(items) for title, items in lists if items)

    def _details_claim(self, summary: Summary) -> float:
        """What the prose must leave to the details: more for their values than for the words round them."""
        wanted = [detail for detail in summary.unmentioned_details() if detail.rank > NUMBER][
            : int(self.tokens / 2)
        ]
        if not wanted:
            return 0
        phrases = self._size([*_headings(wanted), *(detail.phrase for detail in wanted)])
        values = self._size([*_headings(wanted), *(detail.value for detail in wanted if detail.rank > NAME)])
        most = min(
            self._body * _LARGEST_DETAILS_SHARE,
            _MOST_FOR_VALUES,
            self._room_after_lists(summary) - _SMALLEST_START,
        )
        return max(min(phrases, self._body * _DETAILS_SHARE), min(values, most))

    def _fitted_list(self, items: Sequence[ListItem], title: str, share: float) -> tuple[ListItem, ...]:
        """As many items as fit `share`: the summariser's before guessed ones, and of each the ends first."""
        room = max(self._body * share, min(_SMALLEST_LIST, self._body / 2)) - self._size([title])
        longest = max(room / 2, min(room - 2, 2 * _SMALLEST_LIST))
        live = {
            at: item._replace(text=text)
            for at, item in enumerate(items)
            if not item.until and (text := clip(item.text, longest, self.measure))
        }
        order = sorted(_ends_first(list(live)), key=lambda at: live[at].guessed)
        kept = {at for at in order if (room := room - self._size([live[at].line]) - 1) >= 0}
        kept.update([at for at, item in enumerate(items) if item.until][-_RETIRED_ITEMS_KEPT:])
        return tuple(live.get(at, items[at]) for at in sorted(kept))

    def _thinned(self, sections: Sequence[Section], room: float) -> tuple[Section, ...]:
        """`sections` within `room`. An empty one goes, unless it is the last."""
        if self._prose_size(sections) > room:
            sections = self._without_middle(sections, room)
        return (*(section for section in sections[:-1] if section.lines), *sections[-1:])

    def _without_middle(self, sections: Sequence[Section], room: float) -> list[Section]:
        section_of: dict[str, int] = {}  # A line that is repeated stays where it first stood.
        for number, section in enumerate(sections):
            for line in section.lines:
                section_of.setdefault(line, number)
        kept = self._first_and_last_lines(section_of, room)
        lines: list[list[str]] = [[] for _ in sections]
        for line, number in section_of.items():
            if line in kept:
                lines[number].append(kept[line])
        return [section._replace(lines=own) for section, own in zip(sections, lines, strict=True)]

    def _first_and_last_lines(self, section_of: dict[str, int], room: float) -> dict[str, str]:
        """The lines that fit, from the start and then back from the end, each with its text as it is kept."""
        kept: dict[str, str] = {}
        used = 0.0
        room_for_start = max(room * _START_SHARE, min(_SMALLEST_START, room * 0.9))
        for lines, limit in ((list(section_of), room_for_start), (list(reversed(section_of)), room)):
            for line in lines:
                if line in kept:
                    continue
                # A summary with no full stops is one long line, which is better cut than lost.
                may_be_cut = not kept or self.measure(line) > room / 2
                text = clip(line, limit - used - 2, self.measure) if may_be_cut else line
                opens_a_section = all(section_of[other] != section_of[line] for other in kept)
                size = self._size([text]) + opens_a_section
                if not text or used + size > limit:
                    break
                kept[line] = text
                used += size
        return kept

    def _fitted_details(self, summary: Summary, room: float) -> tuple[Detail, ...]:
        """The details that fit `room`, and those that take none because the summary mentions them."""
        unmentioned = summary.unmentioned_details()

        def ranked(rank: int) -> list[Detail]:
            return _ends_first([detail for detail in unmentioned if detail.rank == rank])

        wanted = (ranked(IDENTIFIER) + ranked(FIGURE) + ranked(NAME))[: max(int(room), 0)]
        kept, room = self._values_then_phrases(wanted, room)
        room = min(room, self._body * _NUMBERS_SHARE)
        for detail in ranked(NUMBER):  # A small number means nothing without its words.
            if (room := room - self._size([detail.phrase])) < 0:
                break
            kept[detail.value] = detail
        gone = {detail.value for detail in unmentioned} - kept.keys()
        return tuple(kept.get(each.value, each) for each in summary.details if each.value not in gone)

    def _values_then_phrases(self, wanted: list[Detail], room: float) -> tuple[dict[str, Detail], float]:
        """Keep as many values as fit, then the words round as many as fit. Also returns the room left."""
        kept: dict[str, Detail] = {}
        spare = room * _CONTEXT_SHARE if len(wanted) > _LONG_LIST else 0
        for detail in wanted:
            if (size := self._size([detail.value])) <= room - spare:
                kept[detail.value] = detail._replace(phrase=detail.value)
                room -= size
        for detail in wanted:
            if detail.value in kept:
                more = self.measure(detail.phrase) - self.measure(detail.value)
                if more <= room:
                    kept[detail.value] = detail
                    room -= more
        return kept, room


def _headings(details: Iterable[Detail]) -> set[str]:
    return {PASTED if detail.pasted else DETAILS for detail in details}


def _ends_first(items: list[T]) -> list[T]:
    """The first, the last, the second, the last but one, and so on."""
    return [items[-1 - n // 2] if n % 2 else items[n // 2] for n in range(len(items))]
