"""Looking for a person's words in messages."""

import json
import re
import unicodedata
from contextlib import suppress

from threadview.errors import InvalidInput
from threadview.thread.entry import Entry, to_json

_AROUND = 40
_UNITS = re.compile(r"\s+|\\+|.")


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


def composed(text: str) -> str:
    """`text` with each accent joined to its letter, as a keyboard types it."""
    return unicodedata.normalize("NFC", text)


def _spellings(unit: re.Match[str]) -> str:
    """A pattern for one character, or a run of spaces or backslashes, with or without JSON's escapes.

    `assets/search.js` does the same on the page.
    """
    text = unit[0]
    if text.isspace():
        return r"(?:\s|\\[nrt])+"
    if text[0] == "\\":
        return rf"\\{{{len(text)},{2 * len(text)}}}"
    if text in '"/':
        return rf"\\?{text}"
    if text.isascii():
        return re.escape(text)
    escaped = (re.escape(json.dumps(each)[1:-1]) for each in sorted({text, text.lower(), text.upper()}))
    return f"(?:{'|'.join([text, *escaped])})"


class Needle:
    """Text to find, whatever its case, its line breaks, the composition of its accents and JSON's escapes."""

    def __init__(self, text: str) -> None:
        if not text.strip():
            raise InvalidInput("The text to look for is empty. Give a few words of a message.")
        self.text = text
        self._pattern = re.compile(_UNITS.sub(_spellings, composed(text.strip())), re.IGNORECASE)
        self._seen: dict[Entry, bool] = {}

    def within(self, entry: Entry) -> bool:
        """Whether the message has the text. The answer is kept, because one message is in many calls."""
        if (found := self._seen.get(entry)) is None:
            found = self._seen[entry] = bool(self.found_in(entry))
        return found

    def found_in(self, entry: Entry) -> str:
        """The first match in a message, as `context` gives it."""
        return self.context(readable(entry))

    def context(self, text: str) -> str:
        """The first match in `text` with the words round it, or nothing."""
        text = " ".join(composed(text).split())
        if not (match := self._pattern.search(text)):
            return ""
        start, end = max(match.start() - _AROUND, 0), match.end() + _AROUND
        return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
