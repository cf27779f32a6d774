"""The note that carries recalled passages. `thread/copies.py` reads it back from stored search answers."""

from collections.abc import Sequence
from datetime import date
from functools import lru_cache

from threadview.recall.dates import MONTHS, moment
from threadview.thread.entry import Entry, Quote
from threadview.thread.labels import fenced, label, needs_fence, single_line, speaker

SHOWN_ARGUMENTS = 200
"""Characters of a call's arguments that are searched, and quoted with its result."""
_PURPOSE = "Use these earlier messages in your answer."
"""Without this after it, small models copy the note out instead of answering."""
_UNDATED = "Date unknown"


@lru_cache(maxsize=4096)
def _day(timestamp: str) -> str:
    """The heading for a message sent at `timestamp`. A month's name costs fewer tokens than its number."""
    if not (ordinal := int(moment(timestamp))):
        return _UNDATED
    when = date.fromordinal(ordinal)
    return f"{when.day} {MONTHS[when.month - 1].title()} {when.year}"


def render(quotes: Sequence[Quote], entries: Sequence[Entry]) -> str:
    """The whole note, for quotes that are in order."""
    parts: list[str] = []
    heading, open_line = _UNDATED, ""
    for message, start, end in quotes:
        entry = entries[message]
        call = entry.answers
        text, who = entry.text, speaker(entry.role, call.name if call else entry.name)
        if call and call.arguments not in ("", "{}"):
            arguments = single_line(call.arguments[:SHOWN_ARGUMENTS])
            who += f" {arguments}{'...' * (len(call.arguments) > SHOWN_ARGUMENTS)}"
        if (day := _day(entry.timestamp)) != heading:
            parts.append(f"\n{day}")
            heading, open_line = day, ""
        if end - start < len(text):
            text = text[start:end].strip()
            who += f" (part of stored message {message})"
        elif entry.role == "tool":
            who += f" (stored message {message})"
        if needs_fence(text):
            # Indenting would alter the text. In a fence that it cannot close, no line can pass for ours.
            parts.append(f"\n{who}: {fenced(text)}")
            open_line = ""
        else:
            # In a chat of short messages, a name on each would take a fifth of the note.
            parts.append(f" | {text}" if who == open_line else f"\n{who}: {text}")
            open_line = who if entry.name and heading != _UNDATED else ""
    return f"{label('recalled_messages', ''.join(parts)[1:])}\n{_PURPOSE}"
