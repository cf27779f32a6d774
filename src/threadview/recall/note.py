"""The note that carries recalled passages. `thread/copies.py` reads it back from stored search answers."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from functools import lru_cache

from threadview.recall.dating import NO_ARRIVALS, UNDATED, Arrivals, Period, periods
from threadview.recall.language.calendars import MONTHS
from threadview.recall.passages import SHOWN_ARGUMENTS, call_ranges
from threadview.thread.caches import text_cache
from threadview.thread.entry import Call, Entry, Quote
from threadview.thread.labels import fenced, label, needs_fence, single_line, speaker

_PURPOSE = "Use these earlier messages in your answer."
"""Without this after it, small models copy the note out instead of answering."""
_NO_DATE = "Date unknown"
_CALL_OPENING = 80
"""Characters of a call's arguments that say which call is meant, where more of it is quoted."""

# A note is written two or three times while it is fitted, and later questions quote the same messages.
_needs_fence = text_cache(1024)(needs_fence)


def render(quotes: Sequence[Quote], entries: Sequence[Entry], arrivals: Arrivals = NO_ARRIVALS) -> str:
    """The whole note, for quotes that are in order."""
    note = _Note()
    sent = periods(entries, [quote.message for quote in quotes], arrivals)
    for quote, period in zip(quotes, sent, strict=True):
        note.add(quote, entries[quote.message], period)
    return f"{label('recalled_messages', ''.join(note.parts)[1:])}\n{_PURPOSE}"


class _Note:
    """Writes quotes in turn. `thread/copies.py` reads this form back, so a change goes there too."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self._period, self._heading = UNDATED, _NO_DATE
        self._open_line = ""
        """The speaker whose next message may go on the same line."""
        self._quoted_calls: tuple[Call, ...] = ()

    def add(self, quote: Quote, entry: Entry, period: Period) -> None:
        if period != self._period:
            self._date(period)
        message, start, end = quote
        text = entry.text
        if not start and end == len(text) and entry.role != "tool" and not entry.media:
            # In a chat of short messages, a name on each would take a fifth of the note.
            self._line(speaker(entry.role, entry.name), text, runs_on=bool(entry.name and period.first))
            return
        if start < len(text) or not entry.calls:
            whole = not start and end >= len(text)
            self._line(self._source(message, entry, whole=whole), text if whole else text[start:end].strip())
        if end > len(text):
            self._calls(quote, entry)

    def _date(self, period: Period) -> None:
        self._period = period
        if (heading := _heading(period)) != self._heading:
            self.parts.append(f"\n{heading}")
            self._heading, self._open_line = heading, ""

    def _source(self, message: int, entry: Entry, *, whole: bool) -> str:
        """Who said it, in answer to which call, and where to read the rest."""
        call = entry.answers
        who = speaker(entry.role, call.name if call else entry.name)
        if call and call.arguments not in ("", "{}"):
            who += f" {_opening(call, _CALL_OPENING if call in self._quoted_calls else SHOWN_ARGUMENTS)}"
        if not whole:
            who += f" (part of stored message {message})"
        elif entry.role == "tool":
            who += f" (stored message {message})"
        return f"{who} ({_attachments(entry)} attached, not shown)" if entry.media else who

    def _calls(self, quote: Quote, entry: Entry) -> None:
        self._quoted_calls = entry.calls
        for call, first, last in call_ranges(entry):
            start, end = max(quote.start, first), min(quote.end, last)
            if start < end:
                who = f"{speaker(entry.role, entry.name)} called {speaker('tool', call.name)}"
                opening = f" {_opening(call, _CALL_OPENING)}" if start > first else ""
                part = "part of " if end - start < last - first else ""
                arguments = call.arguments[start - first : end - first]
                self._line(f"{who}{opening} ({part}stored message {quote.message})", arguments)

    def _line(self, who: str, text: str, *, runs_on: bool = False) -> None:
        if _needs_fence(text):
            # Indenting would alter the text. In a fence that it cannot close, no line can pass for ours.
            self.parts.append(f"\n{who}: {fenced(text)}")
            self._open_line = ""
        else:
            self.parts.append(f" | {text}" if who == self._open_line else f"\n{who}: {text}")
            self._open_line = who if runs_on else ""


@lru_cache(maxsize=4096)
def _heading(period: Period) -> str:
    """A month's name costs fewer tokens than its number."""
    if period == UNDATED:
        return _NO_DATE
    days = (date.fromordinal(ordinal) for ordinal in sorted({int(period.first), int(period.last)}))
    return " to ".join(f"{day.day} {MONTHS[day.month - 1].title()} {day.year}" for day in days)


def _opening(call: Call, characters: int) -> str:
    return single_line(call.arguments[:characters]) + "..." * (len(call.arguments) > characters)


def _attachments(entry: Entry) -> str:
    kinds = Counter(media.kind for media in entry.media)
    return ", ".join(kind if count == 1 else f"{count} {kind}s" for kind, count in kinds.items())
