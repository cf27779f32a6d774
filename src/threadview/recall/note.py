"""The note that carries recalled passages. `thread/copies.py` reads it back from stored search answers."""

from collections import Counter
from collections.abc import Iterator, Sequence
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
    parts: list[str] = []
    last_period, heading, open_line = UNDATED, _NO_DATE, ""
    quoted_calls: tuple[Call, ...] = ()
    sent = periods(entries, [quote.message for quote in quotes], arrivals)
    for quote, period in zip(quotes, sent, strict=True):
        entry = entries[quote.message]
        if period != last_period and (day := _heading(last_period := period)) != heading:
            parts.append(f"\n{day}")
            heading, open_line = day, ""
        for who, text in _said(quote, entry, quoted_calls):
            if _needs_fence(text):
                # Indenting would alter the text. In a fence that it cannot close, no line can pass for ours.
                parts.append(f"\n{who}: {fenced(text)}")
                open_line = ""
            else:
                # In a chat of short messages, a name on each would take a fifth of the note.
                parts.append(f" | {text}" if who == open_line else f"\n{who}: {text}")
                open_line = who if entry.name and heading != _NO_DATE and not entry.calls else ""
        if entry.calls and quote.end > len(entry.text):
            quoted_calls = entry.calls
    return f"{label('recalled_messages', ''.join(parts)[1:])}\n{_PURPOSE}"


@lru_cache(maxsize=4096)
def _heading(period: Period) -> str:
    """A month's name costs fewer tokens than its number."""
    if period == UNDATED:
        return _NO_DATE
    days = (date.fromordinal(ordinal) for ordinal in sorted({int(period.first), int(period.last)}))
    return " to ".join(f"{day.day} {MONTHS[day.month - 1].title()} {day.year}" for day in days)


def _said(quote: Quote, entry: Entry, quoted_calls: tuple[Call, ...]) -> list[tuple[str, str]]:
    """Who said what: the part of the message's text that is quoted, and then any part of its calls."""
    message, start, end = quote
    text, answers = entry.text, entry.answers
    who = speaker(entry.role, answers.name if answers else entry.name)
    if not (start or answers or entry.media) and end == len(text) and entry.role != "tool":
        return [(who, text)]
    calls = list(_called(quote, entry, who)) if end > len(text) else []
    if calls and start >= len(text):
        return calls
    if answers and answers.arguments not in ("", "{}"):
        who += f" {_opening(answers, _CALL_OPENING if answers in quoted_calls else SHOWN_ARGUMENTS)}"
    if start or end < len(text):
        text = text[start:end].strip()
        who += f" (part of stored message {message})"
    elif entry.role == "tool":
        who += f" (stored message {message})"
    if entry.media:
        who += f" ({_attachments(entry)} attached, not shown)"
    return [(who, text), *calls]


def _called(quote: Quote, entry: Entry, who: str) -> Iterator[tuple[str, str]]:
    for call, first, last in call_ranges(entry):
        start, end = max(quote.start, first), min(quote.end, last)
        if start < end:
            name = speaker("tool", call.name)
            opening = f" {_opening(call, _CALL_OPENING)}" if start > first else ""
            part = "part of " if end - start < last - first else ""
            yield (
                f"{who} called {name}{opening} ({part}stored message {quote.message})",
                call.arguments[start - first : end - first],
            )


def _opening(call: Call, characters: int) -> str:
    return single_line(call.arguments[:characters]) + "..." * (len(call.arguments) > characters)


def _attachments(entry: Entry) -> str:
    kinds = Counter(media.kind for media in entry.media)
    return ", ".join(kind if count == 1 else f"{count} {kind}s" for kind, count in kinds.items())
