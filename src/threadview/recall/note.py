"""The note that carries recalled passages."""

import re
from collections.abc import Sequence
from datetime import date
from functools import lru_cache

from threadview.recall.dates import MONTHS, moment
from threadview.thread.entry import Entry, Quote
from threadview.thread.labels import label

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


@lru_cache(maxsize=1024)
def day(timestamp: str) -> str:
    """The heading for a message sent at `timestamp`. A month's name costs fewer tokens than its number."""
    if not (ordinal := int(moment(timestamp))):
        return "undated"
    when = date.fromordinal(ordinal)
    return f"{when.day} {MONTHS[when.month - 1].title()} {when.year}"


def line(quote: Quote, entry: Entry) -> str:
    text = entry.text[quote.start : quote.end].strip() if quote[1:] != (0, len(entry.text)) else entry.text
    speaker = _speaker(entry.role, entry.name)
    if quote.end - quote.start < len(entry.text):
        speaker += f" (part of stored message {quote.message})"
    elif entry.role == "tool":
        speaker += f" (stored message {quote.message})"
    if len(text.splitlines()) > 1 or text.lstrip().startswith('"""'):
        # Indenting would alter the text. A fence that it cannot close keeps its lines from passing for ours.
        fence = max(_QUOTE_MARKS.findall(text), key=len, default='""') + '"'
        return f"{speaker}: {fence}\n{text}\n{fence}"
    return f"{speaker}: {text}"


def render(quotes: Sequence[Quote], entries: Sequence[Entry]) -> str:
    """The whole note, for quotes that are in order."""
    lines, heading = ["Said earlier in this conversation:"], day("")
    for quote in quotes:
        entry = entries[quote.message]
        if day(entry.timestamp) != heading:
            lines.append(heading := day(entry.timestamp))
        lines.append(line(quote, entry))
    return label("recalled_messages", "\n".join(lines))
