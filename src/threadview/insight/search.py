"""Looking for a person's words in messages."""

import json
import re
import unicodedata
from contextlib import suppress

from threadview.errors import InvalidInput
from threadview.insight.needs import searchable
from threadview.thread.entry import Entry, to_json

_AROUND = 40


def readable(entry: Entry) -> str:
    """All of a message that a person would read: its text, its calls and its attachments."""
    if not (entry.calls or entry.media or entry.opaque):
        return entry.text
    calls = [f"{call.name}({_unescaped(call.arguments)})" for call in entry.calls]
    media = [f"[{item.kind}]" for item in entry.media]
    return "\n".join(filter(None, [entry.text, *calls, *media, entry.opaque]))


def _unescaped(arguments: str) -> str:
    if "\\u" in arguments:
        with suppress(ValueError, RecursionError):
            return to_json(json.loads(arguments))
    return arguments


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


class Needle:
    """Text to find, whatever its case, its line breaks and the composition of its accents."""

    def __init__(self, text: str) -> None:
        if not text.strip():
            raise InvalidInput("The text to look for is empty. Give a few words of a message.")
        self.text = text
        self._pattern = re.compile(re.escape(_folded(text)), re.IGNORECASE)
        self._seen: dict[Entry, bool] = {}

    def within(self, entry: Entry) -> bool:
        """Remembered, because one message is in many calls."""
        if (found := self._seen.get(entry)) is None:
            found = self._seen[entry] = bool(self.found_in(entry))
        return found

    def found_in(self, entry: Entry) -> str:
        """The first match in a message, as `context` gives it. JSON's escapes are optional."""
        return self.context(readable(entry)) or (self.context(searchable(entry)) if entry.calls else "")

    def context(self, text: str) -> str:
        """The first match in `text` with the words round it, or nothing."""
        text = _folded(text)
        if not (match := self._pattern.search(text)):
            return ""
        start, end = max(match.start() - _AROUND, 0), match.end() + _AROUND
        return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
