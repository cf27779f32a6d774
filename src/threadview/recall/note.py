"""The note that carries recalled passages."""

import re
from collections.abc import Sequence
from datetime import date
from functools import lru_cache

from threadview.recall.dates import MONTHS, moment
from threadview.thread.entry import Entry, Quote
from threadview.thread.labels import label

SHOWN_ARGUMENTS = 200
"""Characters of a call's arguments that are searched, and quoted with its result."""
_PURPOSE = "Use these earlier messages in your answer."
"""Without this after it, small models copy the note out instead of answering."""
_UNDATED = "Date unknown"
_NOT_IN_A_NAME = re.compile(r"[\s:()\[\]<>\"\x00-\x1f]+")
_QUOTE_MARKS = re.compile(r'"{3,}')


@lru_cache(maxsize=1024)
def _speaker(role: str, name: str) -> str:
    name = _NOT_IN_A_NAME.sub(" ", name[:64]).strip()
    if role == "tool":
        return f"tool {name}".strip()
    # A name is the user's to choose, and must not claim another role.
    claims_role = name.lower().partition(" ")[0] in ("system", "developer", "user", "assistant", "tool")
    return f"{role} named {name}" if claims_role and name.lower() != role else name or role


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
        text, speaker = entry.text, _speaker(entry.role, call.name if call else entry.name)
        if call and call.arguments not in ("", "{}"):
            arguments = " ".join(_QUOTE_MARKS.sub('""', call.arguments[:SHOWN_ARGUMENTS]).split())
            speaker += f" {arguments}{'...' * (len(call.arguments) > SHOWN_ARGUMENTS)}"
        if (day := _day(entry.timestamp)) != heading:
            parts.append(f"\n{day}")
            heading, open_line = day, ""
        if end - start < len(text):
            text = text[start:end].strip()
            speaker += f" (part of stored message {message})"
        elif entry.role == "tool":
            speaker += f" (stored message {message})"
        if text.splitlines() != [text] or '"""' in text:
            # Indenting would alter the text. In a fence that it cannot close, no line can pass for ours.
            fence = max(_QUOTE_MARKS.findall(text), key=len, default='""') + '"'
            parts.append(f"\n{speaker}: {fence}\n{text}\n{fence}")
            open_line = ""
        else:
            # In a chat of short messages, a name on each would take a fifth of the note.
            parts.append(f" | {text}" if speaker == open_line else f"\n{speaker}: {text}")
            open_line = speaker if entry.name and heading != _UNDATED else ""
    return f"{label('recalled_messages', ''.join(parts)[1:])}\n{_PURPOSE}"
